// Package simulation holds only tests. They play seeded histories of runs and
// faults through the real actuator, the real GoldenGate client and the simulator,
// on a clock of their own, and judge the guarantees by the target's rows. A
// converging gate also has the real ledger and compare engine.
//
//	go test ./bridge/test/simulation -v -histories 100000 -timeout 0
//	go test ./bridge/test/simulation -v -run Replay -script FILE
//
// A history is a script with one move on each line. A failure is shrunk to the
// moves that it needs, and printed. Scripts in testdata once found a fault.
package simulation
