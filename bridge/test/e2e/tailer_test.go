package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/trap"
	"github.com/ebrgate/ebrgate/events"
)

// A backlog is what a tailer finds when it starts. It writes the markers, and returns the wait for their outcome.
type backlog func() (await func())

// sweepTailer goes round some backlogs, with a new tailer for each. The first round
// counts the tailer's steps, and each later one kills it at one of them.
func (s *site) sweepTailer(backlogs ...backlog) {
	var tailerTrap trap.Trap
	words := []string{
		"NATS_URL=" + tailerTrap.TapNATS(s.t, s.NATS(), true), "ORACLE_DSN=" + tailerTrap.TapDatabase(s.t, s.DSN), "tailer",
	}
	try := func(e backlog, m trap.Fault) ([]trap.Step, bool) {
		await := e()
		tailerTrap.Set(m)
		defer s.supervise(&tailerTrap, words...)()
		await()
		return tailerTrap.Disarm()
	}

	faults := make([][]trap.Fault, len(backlogs))
	rounds, fired := 0, 0
	for i, e := range backlogs {
		steps, _ := try(e, trap.Fault{})
		for !steps[len(steps)-1].Changes { // it has gone back to polling
			steps = steps[:len(steps)-1]
		}
		for _, step := range steps {
			for _, failure := range kills(step) {
				faults[i] = append(faults[i], trap.Fault{Failure: failure, Step: step})
			}
		}
		s.t.Logf("backlog %d takes %d steps", i+1, len(steps))
		rounds = max(rounds, len(faults[i]))
	}
	for round := range rounds {
		for i, e := range backlogs {
			var m trap.Fault
			if round < len(faults[i]) {
				m = faults[i][round]
			}
			if _, hit := try(e, m); hit {
				fired++
			} else if m.Changes {
				s.t.Fatalf("backlog %d did not meet %s", i+1, m)
			}
		}
	}
	wantMostFired(s.t, fired, len(slices.Concat(faults...)))
	s.Check()
	s.wantOnlyHeldReplicatDown()
	s.wantNoTrouble()
}

func TestAFencedGateSurvivesKill9OfTheTailerAtEveryStep(t *testing.T) {
	t.Parallel()
	s := setUpSite(t, gate.Fenced, "EBRGATE_WATCH_INTERVAL=1h")
	s.Start("actuator")
	var n int
	var open *rig.Run
	s.sweepTailer(
		func() func() { // one marker
			n++
			open = s.gate.Begin(events.RunID(fmt.Sprint("BAD_", n))).Write(2)
			return func() { open.Await(events.Held) }
		},
		func() func() { // a batch
			open.Rollback()
			good := s.gate.Begin(events.RunID(fmt.Sprint("GOOD_", n))).Write(2).Complete()
			return func() { good.Await(events.Released) }
		})
	testkit.Equal(t, s.installCount(), 4*n, "markers on the bus")
}

func TestThePublishedMarkerRowsSurviveKill9OfTheTailerAtEveryStep(t *testing.T) {
	t.Parallel()
	s := withMarkerRows(setUpSite(t, gate.Plain, "EBRGATE_WATCH_INTERVAL=1h"))
	s.tailer.Kill()
	var open *rig.Run
	s.sweepTailer(
		func() func() {
			s.merge(startRow)
			return func() { open = s.gate.Run(s.next(events.Held)) }
		},
		func() func() {
			open.Write(2).Expect(events.Released)
			s.merge(completeRow)
			return func() { open.Await(events.Released) }
		},
		func() func() {
			aborted := s.gate.Run("").Write(2).Expect(events.Discarded)
			s.merge(rollbackRow)
			return func() { aborted.ID = s.next(events.Discarded) }
		})
}
