//go:build linux

package soak

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A fault is injected and then undone. It reports whether it struck anything.
type fault struct {
	name   string
	inject func(*site, context.Context, *rand.Rand) bool
}

// The faults of one lane follow each other. Those of different lanes overlap.
var lanes = []struct {
	runsBetween int64
	faults      []fault
}{
	{20, []fault{
		{"kill -9 of the outcome stream's leader", killLeader(events.OutcomeStream)},
		{"kill -9 of the install stream's leader", killLeader(events.InstallStream)},
		{"leaf link reset", cutLink(true)},
		{"leaf link gone silent", cutLink(false)},
	}},
	{5, []fault{
		{"kill -9 of an actuator", func(s *site, _ context.Context, r *rand.Rand) bool { return s.crash(pick(r, s.actuators), r) }},
		{"kill -9 of an actuator in a start call", (*site).crashInCall},
		{"SIGSTOP of an actuator between intent and call", (*site).freeze},
	}},
	{10, []fault{
		{"kill -9 of a tailer", func(s *site, _ context.Context, r *rand.Rand) bool { return s.crash(pick(r, s.tailers), r) }},
	}},
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit)))
}

// injectFaults injects a lane's faults, in shuffled rounds, until ctx ends.
func (s *site) injectFaults(ctx context.Context, r *rand.Rand, runsBetween int64, faults []fault) {
	for {
		for _, i := range r.Perm(len(faults)) {
			due := s.settled.Load() + runsBetween
			s.Await("runs to settle", func() bool { return ctx.Err() != nil || s.settled.Load() >= due })
			if ctx.Err() != nil {
				return
			}
			began := time.Now()
			if faults[i].inject(s, ctx, r) {
				s.tally.count(faults[i].name)
				s.t.Logf("%s for %.1f s: %s", began.UTC().Format("15:04:05.000"), time.Since(began).Seconds(), faults[i].name)
			}
		}
	}
}

func (s *site) everyFaultStruck() bool {
	for _, lane := range lanes {
		for _, f := range lane.faults {
			if s.tally.counted(f.name) == 0 {
				return false
			}
		}
	}
	return true
}

// killLeader leaves the server down until work has resumed without it.
func killLeader(stream string) func(*site, context.Context, *rand.Rand) bool {
	return func(s *site, ctx context.Context, _ *rand.Rand) bool {
		leader := s.cluster.leader(stream, 2)
		s.cluster.kill(leader)
		killed := time.Now()
		s.cluster.leader(stream, 0)
		s.awaitResumed(ctx, killed, time.Now())
		s.cluster.start(leader)
		s.cluster.leader(events.InstallStream, 2)
		s.cluster.leader(events.OutcomeStream, 2)
		return true
	}
}

// awaitResumed waits until every gate has stored an outcome at each of its targets since
// an election, and so since the kill, or until the runs are over.
func (s *site) awaitResumed(ctx context.Context, killed, elected time.Time) {
	var first, last time.Time
	s.Await("every gate to resume", func() bool {
		resumed := map[string]bool{}
		for _, o := range s.Outcomes() {
			if at := o.Message.Time; at.After(elected) && !resumed[o.Source()] {
				resumed[o.Source()], first, last = true, cmp.Or(first, at), at
			}
		}
		return len(resumed) == len(regions)*len(regions)*len(habits)+plainGates || ctx.Err() != nil
	})
	if ctx.Err() == nil {
		s.tally.time("from a leader's kill to a new leader", elected.Sub(killed))
		s.tally.time("from a leader's kill to the next outcome", first.Sub(killed))
		s.tally.time("from a leader's kill until every gate has moved at each target", last.Sub(killed))
	}
}

func cutLink(reset bool) func(*site, context.Context, *rand.Rand) bool {
	return func(s *site, _ context.Context, r *rand.Rand) bool {
		struck := s.cluster.link.cut(reset)
		time.Sleep(time.Second + upTo(r, 7*time.Second))
		s.cluster.link.restore()
		return struck
	}
}

// crash kills a service, and starts it again as a slow supervisor would.
func (s *site) crash(v *service, r *rand.Rand) bool {
	s.kill(v)
	time.Sleep(upTo(r, 4*time.Second))
	v.process = s.Start(v.words...)
	return true
}

// A call is an actuator's start of a held Replicat, kept waiting on its way. The
// actuator has stored its intent, and GoldenGate has not received the call.
type call struct {
	actuator *service
	body     string
	deliver  func()
}

// catchCall returns the next start call in a region, unless ctx ends first.
func (s *site) catchCall(ctx context.Context, region events.Deployment) (call, bool) {
	ctx, deliver := context.WithCancel(ctx)
	caught := make(chan sim.Request, 1)
	defer s.Region(region).Deployment.Inject(sim.Fault{
		Match: sim.Request.Changes, Body: `"start"`,
		Before: func(r sim.Request) {
			caught <- r
			<-ctx.Done()
		},
	})()
	select {
	case r := <-caught:
		for _, v := range s.actuators {
			if v.name == r.User {
				return call{v, r.Body, deliver}, true
			}
		}
	case <-ctx.Done():
	}
	deliver()
	return call{}, false
}

// crashInCall kills an actuator whose call then takes effect all the same.
func (s *site) crashInCall(ctx context.Context, r *rand.Rand) bool {
	c, caught := s.catchCall(ctx, pick(r, regions))
	if !caught {
		return false
	}
	s.kill(c.actuator)
	c.deliver()
	return s.crash(c.actuator, r)
}

// freeze stops an actuator until the standby has applied the run, and a little
// longer. Its call then arrives late, often in a later run.
func (s *site) freeze(ctx context.Context, r *rand.Rand) bool {
	region := pick(r, regions)
	c, caught := s.catchCall(ctx, region)
	if !caught {
		return false
	}
	defer c.deliver()
	c.actuator.process.Signal(syscall.SIGSTOP)
	defer c.actuator.process.Signal(syscall.SIGCONT)
	for _, g := range s.gates {
		if strings.Contains(c.body, `"`+g.Path.Targets[0].Replicat.Name+`"`) {
			run := g.State(region).Run().ID
			// If it was stopped in a transaction on the target, nothing there converges until it wakes.
			s.Await("the standby to apply "+string(run), func() bool {
				now := g.State(region)
				return now.Run().ID != run || run == "" || now.Stage() == gate.Converging
			})
			time.Sleep(upTo(r, 3*time.Second))
			return ctx.Err() == nil // or the call has been let through early
		}
	}
	s.t.Errorf("no gate has the Replicat in %s", c.body)
	return false
}
