// Package soak holds the soak test: real ebrgate and NATS processes, three sites
// and ten gates, under faults. It runs only when asked, on Linux:
//
//	.ci/checks/soak [RUNS [SEED]]
package soak
