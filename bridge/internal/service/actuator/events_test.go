package actuator_test

import (
	"fmt"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestABadEventIsRejectedAndStopsNothing(t *testing.T) {
	inBothModes(t, func(r *fixture) {
		r.hold("A", 1)
		elsewhere := r.event(events.Completed, "A")
		elsewhere.Gate = "crew"
		r.sendRaw([]byte("{"))
		r.send(elsewhere)
		r.expect("rejected malformed", "rejected wrong-gate A")
		r.target("- - -")
		r.mark(events.Completed, "A")
		r.expect("released A")
	})
}

func TestAFencedGateTakesOnlyTheTailersEvents(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.hold("A", 1)
	forged := r.event(events.Completed, "A")
	r.send(forged)
	forged.Marker = &events.Marker{Seq: 2, Number: 2, SCN: 1}
	r.send(forged)
	r.expect("rejected not-marker A", "rejected not-marker A")
	r.mark(events.RolledBack, "A")
	r.expect("discarded A")
	r.target("- - -")
}

func TestOldEventsSentAgainChangeNothing(t *testing.T) {
	inBothModes(t, func(r *fixture) {
		old := []events.Install{r.mark(events.Started, "A")}
		r.expect("held A")
		old = append(old, r.mark(events.Completed, "A"))
		r.expect("released A")
		r.hold("B", 2)
		for _, e := range old {
			if e.Marker != nil {
				r.tail(e)
			} else {
				r.send(e)
			}
		}
		r.expect()
		r.target("- - -")
	})
}

func TestAPlainRunHasOneVerdict(t *testing.T) {
	r := newFixture(t, gate.Plain)
	r.hold("A", 1)
	r.mark(events.RolledBack, "A")
	r.mark(events.Completed, "A")
	r.mark(events.RolledBack, "A")
	r.mark(events.Started, "A")
	r.expect("discarded A", "rejected wrong-state A", "rejected wrong-state A")
	r.install("B", 2, "- B -")
}

func TestARepeatOfARejectedCompleteDoesNotReleaseItsRunLater(t *testing.T) {
	r := newFixture(t, gate.Plain)
	early := r.mark(events.Completed, "A")
	r.expect("rejected wrong-state A")
	r.hold("A", 1)
	r.send(early)
	r.expect()
	r.target("- - -")
}

func TestARollbackOfNothingStopsNothing(t *testing.T) {
	r := newFixture(t, gate.Plain)
	r.install("A", 1, "A - -")
	r.mark(events.RolledBack, "X")
	r.expect("rejected wrong-state X")
	r.install("B", 2, "A B -")
}

func TestOutcomesCarryTheWindowAndThePublishersTrace(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	start := r.commit(events.Started, "A")
	start.User, start.Edition, start.Trace.Parent = "INSTALLER", "V2", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	r.tail(start)
	end := r.mark(events.Completed, "A")
	r.expect("held A", "released A")
	got := r.outcomes[1]
	if got.User != "INSTALLER" || got.Edition != "V2" || got.StartSCN != start.Marker.SCN || got.EndSCN != end.Marker.SCN ||
		got.Causation != end.ID || got.Trace != start.Trace || got.ID == r.outcomes[0].ID {
		t.Errorf("released: %+v", got)
	}
}

func TestOutcomesPlaceADebeziumChangeInItsRun(t *testing.T) {
	inBothModes(t, func(r *fixture) {
		ledger := testkit.Must(events.NewLedger("default", map[events.Gate]string{"default": sim.InstallUser}))
		classify := func(scn sim.SCN, want events.Class) {
			r.t.Helper()
			for _, o := range r.outcomes {
				ledger.Record(o.Outcome)
			}
			if got := ledger.Classify(events.Change{User: sim.InstallUser, CommitSCN: fmt.Sprint(scn)}); got.Class != want {
				r.t.Errorf("the change at %d is %+v, want %s", scn, got, want)
			}
		}
		r.hold("A", 1)
		a := r.DB.SCN()
		classify(a, events.ClassHeld)
		r.mark(events.RolledBack, "A")
		r.expect("discarded A")
		classify(a, events.ClassDiscarded)
		r.hold("B", 2)
		b := r.DB.SCN()
		r.mark(events.Completed, "B")
		r.expect("released B")
		classify(b, events.ClassReleased)
		classify(a, events.ClassDiscarded)
		classify(r.DB.SCN()+1, events.ClassUnknown)
	})
}
