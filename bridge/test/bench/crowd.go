package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/sim"
)

const goldenGateLatency = 20 * time.Millisecond

func measureCrowd(size sizes) []row {
	s := newStage(size.crowd, config.Stop)
	defer s.close()
	o := s.ours()
	calls := o.callsOfRelease()
	bridge := startBridge(o)
	s.settle(o, s.gates, 0) // so that every Replicat has an earlier report to read
	us := s.settle(o, s.gates, goldenGateLatency)
	bridge.stop()

	rate := func(gates []gate, durables []string) float64 {
		t := s.theirs(watermill, peer.Settings{Poll: ourPoll, CrashSafe: true, Durables: durables, Calls: calls})
		defer startBridge(t).stop()
		return s.settle(t, gates, goldenGateLatency)
	}
	var names []string
	for _, g := range s.gates {
		names = append(names, g.name())
	}
	serial, parallel := rate(s.gates[:size.serialCrowd], nil), rate(s.gates, names)

	allowed := gg.DefaultMaxInFlight / goldenGateLatency.Seconds() / float64(len(calls))
	figure := fmt.Sprintf("%.0f runs/s", us)
	return []row{{
		fmt.Sprintf("%d gates settling at once, GoldenGate answering in %s", size.crowd, brief(goldenGateLatency)), figure,
		fmt.Sprintf("crash-safe Watermill %.1f runs/s", serial), fmt.Sprintf("2×: is %.0f×", us/serial), us >= 2*serial,
	}, {
		"… against a durable per gate", figure,
		fmt.Sprintf("crash-safe Watermill %.0f runs/s", parallel), fmt.Sprintf("2×: is %.2f×", us/parallel), us >= 2*parallel,
	}, {
		fmt.Sprintf("… against what %d calls a run and %d in flight allow", len(calls), gg.DefaultMaxInFlight), figure,
		fmt.Sprintf("the ceiling is %.0f runs/s", allowed), fmt.Sprintf("70%%: is %.0f%%", 100*us/allowed), us >= 0.7*allowed,
	}}
}

// settle completes a run at every gate in one commit, and returns runs a second until the last outcome.
func (s *stage) settle(c contender, gates []gate, latency time.Duration) float64 {
	runs := c.prepare(gates...)
	defer s.slowGoldenGate(latency)()
	committed := c.complete(runs...)
	return float64(len(runs)) / c.await("released", runs...).Sub(committed).Seconds()
}

func (s *stage) slowGoldenGate(latency time.Duration) (undo func()) {
	s.Deployment.Set(func(w *sim.Switches) { w.Latency = latency })
	return func() { s.slowGoldenGate(0) }
}

// callsOfRelease records what ebrgate asks of GoldenGate to release a run that is not its gate's first.
func (o *ours) callsOfRelease() (calls []peer.Call) {
	const g = gate(0)
	file := o.gatesFile(g)
	defer o.startPoller().stop()
	defer start(o.ebrgate("actuator", "--config", file)).stop() // no other gate's calls get in between
	o.settle(o, []gate{g}, 0)

	runs := o.prepare(g)
	before := len(o.Deployment.Requests())
	defer o.slowGoldenGate(goldenGateLatency)()
	o.complete(runs...)
	o.await("released", runs...)
	open := strings.NewReplacer("R"+g.number(), "R"+peer.Number, "X"+g.number(), "X"+peer.Number,
		strconv.FormatInt(runs[0].scns[sim.Start], 10), peer.After).Replace
	for _, r := range o.Deployment.Requests()[before:] {
		calls = append(calls, peer.Call{Method: r.Method, Path: open(r.Path), Body: open(r.Body)})
	}
	return calls
}
