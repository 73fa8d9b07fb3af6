//go:build linux

package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestMain(m *testing.M) { rig.Main(m) }

func number(t *testing.T, variable string) uint64 {
	n, err := strconv.ParseUint(os.Getenv(variable), 10, 31)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", variable, err)
	}
	return n
}

// The seed fixes each gate's runs and each lane's faults. How they interleave is up to the machine.
func TestSoak(t *testing.T) {
	if os.Getenv("EBRGATE_TEST_SOAK_RUNS") == "" {
		t.Skip("run .ci/checks/soak")
	}
	runs, seed := int64(number(t, "EBRGATE_TEST_SOAK_RUNS")), number(t, "EBRGATE_TEST_SOAK_SEED")
	var streams uint64
	random := func() *rand.Rand {
		streams++
		return rand.New(rand.NewPCG(seed, streams))
	}
	s, began := startSite(t), time.Now()

	ctx, stop := context.WithCancel(t.Context())
	var players sync.WaitGroup
	play := func(part func(*rand.Rand)) {
		r := random()
		players.Go(func() {
			defer stop() // whether the runs are enough or the part has failed
			part(r)
		})
	}
	enough := func() bool { return ctx.Err() != nil || t.Failed() || s.begun.Load() >= runs && s.everyFaultStruck() }
	for _, g := range s.gates {
		play(func(r *rand.Rand) { s.install(g, r, enough) })
	}
	for _, region := range regions {
		play(func(r *rand.Rand) { s.application(ctx, region, r) })
	}
	for _, lane := range lanes {
		play(func(r *rand.Rand) { s.injectFaults(ctx, r, lane.runsBetween, lane.faults) })
	}
	players.Wait()
	if !t.Failed() {
		s.finish()
	}

	verdict, missing := s.Judge(), s.applicationRowsLost()
	t.Logf("seed %d: %d runs through %d gates in %s\n%s\nverdict: %+v, application rows lost: %d",
		seed, s.begun.Load(), len(s.gates), time.Since(began).Round(time.Second), s.summary(), verdict, missing)
	if verdict != (rig.Verdict{}) || missing > 0 || t.Failed() {
		t.Fatal("the soak failed")
	}
	s.sabotage()
}

// install plays a gate's installer. Like a real one on a fenced gate, it does not always wait.
func (s *site) install(g *rig.Gate, r *rand.Rand, enough func() bool) {
	var unsettled []func()
	for n := 1; !enough(); n++ {
		s.begun.Add(1)
		run := g.Begin(events.RunID(fmt.Sprint(g.Name, "/", n)))
		if r.IntN(2) == 0 {
			run.Await(events.Held)
		}
		for range r.IntN(5) {
			run.Write(1)
			time.Sleep(upTo(r, 400*time.Millisecond))
		}
		final, end := events.Released, run.Complete
		if r.IntN(5) < 2 {
			final, end = events.Discarded, run.Rollback
		}
		s.ended.Store(run.ID, time.Now())
		end()
		unsettled = append(unsettled, func() {
			run.Await(final)
			s.settled.Add(1)
		})
		for ahead := r.IntN(3); len(unsettled) > ahead; unsettled = unsettled[1:] {
			unsettled[0]()
		}
		time.Sleep(upTo(r, 2*time.Second))
	}
	for _, settle := range unsettled {
		settle()
	}
}

const applicationRows = "rows that the applications wrote"

// application inserts orders until ctx ends. Their keys are negative, and the installers' are not.
func (s *site) application(ctx context.Context, region events.Deployment, r *rand.Rand) {
	session := s.Region(region).DB.Session(sim.AppUser)
	for key := -1 - slices.Index(regions, region); ctx.Err() == nil; key -= len(regions) {
		s.OK(session.Exec("INSERT INTO "+sim.SourceTable+" (ORDER_ID, STATUS_CODE) VALUES (:1, 'N')", int64(key)))
		s.tally.count(applicationRows)
		time.Sleep(upTo(r, 200*time.Millisecond))
	}
}

func (s *site) applicationRowsLost() (missing int) {
	for _, region := range regions {
		rows, err := s.Region(region).DB.Session(sim.DBA).Query("SELECT ORDER_ID FROM " + sim.TargetTable + " WHERE ORDER_ID < 0")
		s.OK(err)
		missing += s.tally.counted(applicationRows) - len(rows)
	}
	return missing
}

// finish releases one more run through each gate, which would bring along anything left behind.
func (s *site) finish() {
	var last []*rig.Run
	for _, g := range s.gates {
		s.begun.Add(1)
		last = append(last, g.Begin(events.RunID(g.Name+"/last")).Write(1).Complete())
	}
	for _, run := range last {
		run.Await(events.Released)
	}
	for _, v := range slices.Concat(s.tailers, s.actuators) {
		if !v.process.Running() {
			s.kill(v)
		}
	}

	// The judge read each outcome as it came. None may have been lost with a leader since.
	seen := s.Outcomes()
	var kept []uint64
	s.OK(journal.Changes(s.t.Context(), s.Bus, journal.Query{}, func(c journal.Change) error {
		kept = append(kept, c.Seq)
		return c.Err
	}))
	if !slices.EqualFunc(seen, kept[:min(len(seen), len(kept))], func(o rig.Outcome, seq uint64) bool { return o.Message.Sequence == seq }) {
		s.t.Errorf("the stream no longer holds the %d outcomes that were read from it", len(seen))
	}
}

// sabotage leaks rows, loses some and repeats an outcome, to show that the judge counts each.
func (s *site) sabotage() {
	g, south := s.gates[0], s.Region("south")
	lost := g.Hold("LOST").Complete()
	released := lost.Await(events.Released)
	leaked := g.Hold("LEAKED").Rollback()
	discarded := leaked.Await(events.Discarded)
	for _, v := range s.actuators {
		s.kill(v)
	}

	s.OK(south.Deployment.Process(g.Path.Targets[0].Replicat.Name).StartAfter(sim.SCN(discarded.StartSCN)))
	s.Await("the leak", func() bool { return leaked.Arrived("south") == 2 })
	s.OK(south.DB.Exec("DELETE FROM " + sim.TargetTable + " WHERE INSTALL_RUN_ID = 'LOST' OR ORDER_ID = -1"))
	_, err := s.JetStream.Publish(s.t.Context(), released.Subject(), released.Message.Data)
	s.OK(err)

	verdict, missing := s.Judge(), s.applicationRowsLost()
	s.t.Logf("after sabotage: %+v, application rows lost: %d", verdict, missing)
	if verdict != (rig.Verdict{Leaked: 2, Lost: 2, SettledTwice: 1}) || missing != 1 {
		s.t.Error("the judge missed it")
	}
}

func (s *site) summary() string {
	for _, o := range s.Outcomes() {
		if !o.Ended {
			s.tally.count(strings.TrimSpace(fmt.Sprint("outcomes: ", o.Kind, " ", o.Cause)))
		}
		if ended, ok := s.ended.Load(o.Run); ok && o.Kind.Final() {
			s.tally.time("from a run's end to a final outcome", o.Message.Time.Sub(ended.(time.Time)))
		}
	}
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(s.tally.counts)) {
		lines = append(lines, fmt.Sprintf("%6d  %s", s.tally.counts[what], what))
	}
	for _, what := range slices.Sorted(maps.Keys(s.tally.times)) {
		times := slices.Sorted(slices.Values(s.tally.times[what]))
		lines = append(lines, fmt.Sprintf("%s: median %.1f s, longest %.1f s, of %d", what, times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times)))
	}
	return strings.Join(lines, "\n")
}
