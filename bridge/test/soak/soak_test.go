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

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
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
	s, began := startSite(t, runs), time.Now()

	// The DBAs and the judge stay until the last run is settled.
	ctx, stop := context.WithCancel(t.Context())
	watching, stopWatching := context.WithCancel(t.Context())
	var players, watchers sync.WaitGroup
	defer watchers.Wait()
	defer stopWatching()
	watchers.Go(func() { s.judge.watchSeats(watching) })
	watchers.Go(func() { s.judge.watchOutcomes(watching) })
	play := func(part func(*rand.Rand)) {
		r := random()
		players.Go(func() {
			defer stop() // whether the runs are enough or the part has failed
			part(r)
		})
	}
	enough := func() bool { return ctx.Err() != nil || t.Failed() || s.begun.Load() >= runs && s.everyFaultStruck() }
	discarded := make([][]*install, len(s.gates))
	for i, g := range s.gates {
		play(func(r *rand.Rand) { discarded[i] = s.install(g, r, enough) })
		if s.cabinOf(g) != nil {
			watchers.Go(func() { s.operate(watching, g) })
		}
	}
	for _, source := range s.Config().Sources {
		play(func(r *rand.Rand) { s.application(ctx, source, r) })
	}
	for _, region := range regions {
		play(func(r *rand.Rand) { s.cabins[region].sell(ctx, r) })
	}
	spacing := min(1+runs/500, 3) // a long soak would spend most of its time in elections
	for _, lane := range lanes {
		play(func(r *rand.Rand) { s.injectFaults(ctx, r, spacing*lane.runsBetween, lane.faults) })
	}
	players.Wait()
	if t.Failed() {
		t.Fatal(s.summary())
	}
	s.finish(discarded)
	stopWatching()
	watchers.Wait()

	s.judge.lookAtEverything()
	verdict, harms := s.Judge(), s.judge.take()
	t.Logf("seed %d: %d runs through %d gates in %s\n%s\nverdict: %+v, harms: %v",
		seed, s.begun.Load(), len(s.gates), time.Since(began).Round(time.Second), s.summary(), verdict, harms)
	if verdict != (rig.Verdict{}) || len(harms) > 0 || t.Failed() {
		t.Fatal("the soak failed")
	}
	s.sabotage()
}

// application inserts orders until ctx ends. Their keys are negative, and the installers' are not.
func (s *site) application(ctx context.Context, source config.Source, r *rand.Rand) {
	session := s.Region(source.App.Deployment).DB.Session(sim.AppUser)
	for key := int64(-1); ctx.Err() == nil; key-- {
		s.OK(session.Exec("INSERT INTO "+source.App.Tables[0].String()+" (ORDER_ID, STATUS_CODE) VALUES (:1, 'N')", key))
		s.tally.count("orders that the applications wrote")
		time.Sleep(upTo(r, 400*time.Millisecond))
	}
}

// finish releases two more runs through each gate. The first resumes what was discarded last, and would
// bring along anything left behind. With the second, nothing stands in the way of an owed row.
func (s *site) finish(discarded [][]*install) {
	for _, c := range s.cabins {
		c.reissue(true)
	}
	for _, name := range []events.Gate{"/closing", "/last"} {
		var runs []*install
		for i, g := range s.gates {
			run := s.begin(g, events.RunID(g.Name+name), discarded[i])
			run.Await(events.Held)
			run.writeOrders(1)
			s.complete(run)
			runs, discarded[i] = append(runs, run), nil
		}
		for _, run := range runs {
			run.Await(events.Released)
		}
	}
	for _, g := range s.gates {
		for _, at := range g.Deployments() {
			s.Await(fmt.Sprint("gate ", g.Name, " to owe nothing at ", at), func() bool { return g.State(at).Backlog().Owed == 0 })
		}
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

func (s *site) summary() string {
	for _, o := range s.Outcomes() {
		if !o.Ended {
			s.tally.count(strings.TrimSpace(fmt.Sprint("outcomes: ", o.Kind, " ", o.Cause)))
		}
		if o.Kind == events.Released && o.Verified {
			s.tally.count("outcomes: released and verified")
		}
		if o.Kind == events.Released && o.Repaired > 0 {
			s.tally.count("outcomes: released after a repair")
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
