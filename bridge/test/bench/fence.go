package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/gg/sim"
)

const (
	shortRelease = time.Second     // at most
	longAfter    = 5 * time.Second // a release counts as long from here
	fenceGates   = 10
)

func measureFence(size sizes) []row {
	s := newStage(fenceGates+1, config.Stop)
	defer s.close()
	o := s.ours()
	defer startBridge(o).stop()

	var running sync.WaitGroup
	byGate := make([]samples, fenceGates)
	for g := range gate(fenceGates) {
		running.Go(func() {
			for range size.samples / fenceGates {
				_, late := o.releaseTaking(g, rand.N(shortRelease))
				byGate[g] = append(byGate[g], late)
			}
		})
	}
	started, _ := o.releaseTaking(fenceGates, size.longRelease)
	running.Wait()
	late := slices.Concat(byGate...)

	var looks []time.Time
	for _, r := range s.Deployment.Requests() {
		if age := r.Time.Sub(started); age > longAfter && age < size.longRelease && strings.Contains(r.Path, gate(fenceGates).replicat()) {
			looks = append(looks, r.Time)
		}
	}
	rate := float64(len(looks)) / (size.longRelease - longAfter).Seconds()
	return []row{
		{"Replicat stops at the fence → `released` reaches a subscriber, p50 / p99", late.String(), "", "p99 under 250 ms", late.p99() < 250*time.Millisecond},
		{"… and status calls in a long release", fmt.Sprintf("%.2f a second", rate), "", "at most 1 a second", rate <= 1},
	}
}

// releaseTaking keeps the Replicat at work for a while. It returns when that
// began, and how long after its end the outcome came.
func (o *ours) releaseTaking(g gate, work time.Duration) (started time.Time, late time.Duration) {
	runs, replicat := o.prepare(g), o.Deployment.Process(g.replicat())
	replicat.Pause()
	o.complete(runs...)
	await(g.replicat()+" to start", func() bool { return replicat.State() == sim.Running })
	started = time.Now()
	time.Sleep(work)
	resumed := time.Now() // it reaches the fence within a millisecond, which is charged to ebrgate
	replicat.Resume()
	return started, o.await("released", runs...).Sub(resumed)
}
