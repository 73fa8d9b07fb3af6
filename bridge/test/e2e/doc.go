// Package e2e holds the tests in which tailer, actuator and commands are separate
// processes. Package rig is their harness.
package e2e
