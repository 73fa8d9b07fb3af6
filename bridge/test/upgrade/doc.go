// Package upgrade tests that this version takes over from the first release.
// That release's own binary brings a simulated site to some stage and is killed,
// and this version goes on with the same streams.
//
// The tests are skipped unless EBRGATE_TEST_FIRST_RELEASE names that binary.
// .ci/checks/upgrade builds it and runs them.
package upgrade
