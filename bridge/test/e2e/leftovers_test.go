package e2e

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// wantKept checks that the first bookings lack their tier on each target, and that nothing else differs.
func (a *airline) wantKept(bookings int) {
	a.t.Helper()
	a.awaitAppPath()
	for _, at := range a.targets {
		testkit.Equal(a.t, a.askTarget(at, "SELECT COUNT(TIER) FROM @.BOOKING WHERE REF <= :1", bookingRef(bookings)), "0", "kept rows at", string(at))
		testkit.Equal(a.t, len(a.differences(at)), 2*bookings, "rows that only one side has")
	}
}

// failAfter is a run that is discarded, and leaves some bookings changed.
func (a *airline) failAfter(id events.RunID, bookings int) *rig.Run {
	a.t.Helper()
	run := a.hold(id)
	a.fill(run, 1, bookings)
	run.Rollback()
	for _, at := range a.targets {
		testkit.Equal(a.t, run.Await(events.Discarded, at).Leftovers, int64(bookings), "leftovers at", string(at))
	}
	return run
}

func TestAWriteOutsideAnyRunIsALeftover(t *testing.T) {
	t.Parallel()
	stray := func(a *airline) {
		a.as(sim.InstallUser, "UPDATE @.BOOKING SET TIER = 'pax_stray' WHERE REF = :1", bookingRef(1))
	}
	noticed := func(a *airline) {
		stray(a)
		a.awaitCause(events.Alert, events.StrayChanges)
		a.Start("mark", "start", "--run", "NEXT").Exits(3, "outside any run")
	}
	for name, test := range map[string]struct {
		env    []string
		before func(*airline)
	}{
		"before the first run": {[]string{quickWatch}, noticed},
		"after a discard": {[]string{quickWatch}, func(a *airline) {
			a.hold("EMPTY").Rollback().Await(events.Discarded)
			noticed(a)
		}},
		"just before a start": {nil, func(a *airline) {
			a.awaitVerified(a.hold("EARLIER").Complete())
			stray(a)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := servedAirline(t, layout{env: test.env})
			test.before(a)
			run := a.hold("NEXT")
			a.fill(run, 2, 5)
			testkit.Equal(t, run.Complete().Await(events.Blocked).Cause, events.LeftoverRows)
			a.wantHeld(run)
			testkit.Equal(t, a.askTarget(here, "SELECT COUNT(TIER) FROM @.BOOKING"), "0")

			a.resolve("resume")
			a.awaitVerified(run)
			a.wantAgreement()
			a.awaitCause(events.Alert, events.StrayChanges)
		})
	}
}

func TestOneDecisionOnLeftoversServesEveryDeployment(t *testing.T) {
	t.Parallel()
	for action, want := range map[string]func(*airline){
		"keep":   func(a *airline) { a.wantKept(3) },
		"resume": (*airline).wantAgreement,
	} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			a := servedAirline(t, layout{targets: []events.Deployment{"south", "west"}})
			failed := a.hold("FAILED")
			a.actuators["west"].Terminate() // so that the decision comes before the west has counted
			a.fill(failed, 1, 3)
			failed.Rollback().Await(events.Discarded, "south")
			next := a.gate.Begin("NEXT")
			a.fill(next, 10, 20)
			testkit.Equal(t, next.Complete().Await(events.Blocked, "south").Cause, events.LeftoverRows)
			a.wantHeld(failed, next)

			a.resolve(action)
			actuatorOf(a.Rig, "west")
			a.awaitVerified(next)
			want(a)
			a.Must("mark", "start", "--run", "LAST", "--wait")
			a.awaitVerified(a.gate.Run("LAST").Complete())
			want(a)
		})
	}
}

func TestKeepCanBeTheStandingAnswer(t *testing.T) {
	t.Parallel()
	a := servedAirline(t, layout{env: []string{"EBRGATE_LEFTOVERS=keep"}})
	failed := a.failAfter("FAILED", 3)
	a.Must("mark", "start", "--run", "NEXT", "--wait")
	next := a.gate.Run("NEXT")
	a.fill(next, 10, 20)
	a.as(sim.AppUser, "UPDATE @.BOOKING SET STATUS = 'pax_flown'")
	a.awaitVerified(next.Complete())
	a.wantHeld(failed)
	a.wantKept(3)
	a.wantNoTroubleBut()
}

func TestLeftoversThatWereCleanedUpNeedNoDecision(t *testing.T) {
	t.Parallel()
	a := servedAirline(t, layout{})
	failed := a.hold("FAILED")
	a.as(sim.InstallUser, "UPDATE @.BOOKING SET TIER = :1; INSERT INTO @.FARE VALUES (:1, 1)", stamp(failed))
	a.as(sim.InstallUser, "UPDATE @.BOOKING SET TIER = NULL; DELETE FROM @.FARE WHERE CODE = :1", stamp(failed))
	testkit.Equal(t, failed.Rollback().Await(events.Discarded).Leftovers, 0)
	a.script(a.gate.Run("NEXT"), 21, "0").Exits(0)
	a.wantAgreement()
	a.wantNoTroubleBut()
}

func TestOwedRowsArePaidOnceNothingUnreleasedIsInTheirWay(t *testing.T) {
	t.Parallel()
	a := servedAirline(t, layout{twoGates: true, env: []string{quickWatch}})
	run, other := a.hold("FIRST"), a.Gate("other").Begin("OTHER")
	a.fill(run, 1, 20)
	a.as(sim.AppUser, "UPDATE @.BOOKING SET STATUS = 'pax_flown' WHERE REF <= :1", bookingRef(5))
	a.as(other.Gate.User, "UPDATE @.BOOKING SET REMARKS = :1 WHERE REF <= :2", stamp(other), bookingRef(2))

	released := run.Complete().Await(events.Released)
	testkit.Equal(t, []int64{released.Repaired, released.Owed}, []int64{3, 2}, "repaired and owed")
	testkit.Equal(t, released.Verified, false)
	testkit.Contains(t, a.awaitCause(events.Alert, events.OwedRows).Reason, "2 rows")
	a.wantHeld(other)

	a.as(other.Gate.User, "UPDATE @.BOOKING SET REMARKS = NULL WHERE REF <= :1", bookingRef(2))
	other.Rollback().Await(events.Discarded)
	a.wantHeld(other)
	a.resolve("resume", "--gate", "other")
	a.awaitVerified(other.Gate.Begin("AGAIN").Complete())
	a.awaitAlertEnded(events.OwedRows)
	a.wantAgreement()
	a.wantNoTroubleBut(events.OwedRows)
}

// diverge ends a run one of whose rows the target refuses, because of a unique index that only it has.
func diverge(t *testing.T) (*airline, *rig.Run) {
	t.Helper()
	t.Parallel()
	a := servedAirline(t, layout{})
	a.behindTheBack("CREATE UNIQUE INDEX @.ONE_PRICE ON FARE (PRICE)")
	run := a.hold("FARES")
	a.as(sim.InstallUser, "INSERT INTO @.FARE VALUES (:1, 100)", stamp(run))
	a.fill(run, 1, 20)
	blocked := run.Complete().Await(events.Blocked)
	testkit.Equal(t, blocked.Cause, events.Diverged)
	testkit.Contains(t, blocked.Reason, "1 row")
	testkit.Equal(t, a.gate.State(here).Stage(), gate.Converging)
	return a, run
}

func TestADivergedRunIsVerifiedOnceTheCauseIsRemoved(t *testing.T) {
	a, run := diverge(t)
	a.behindTheBack("DROP INDEX @.ONE_PRICE")
	a.resolve("retry")
	a.awaitVerified(run)
	a.wantAgreement()
}

func TestADivergedRunCanBeReleasedUnverified(t *testing.T) {
	a, run := diverge(t)
	a.resolve("release")
	released := run.Await(events.Released)
	testkit.Equal(t, released.Verified, false)
	testkit.Contains(t, released.Reason, "an operator released it with 1 row")
	testkit.Equal(t, len(a.differences(here)), 1)

	next := a.hold("NEXT")
	a.fill(next, 1, 20)
	next.Complete().Await(events.Released)
	testkit.Equal(t, len(a.differences(here)), 1)
}

func TestAChangeToARowWhoseLeftoverWasKeptBlocks(t *testing.T) {
	t.Parallel()
	a := servedAirline(t, layout{})
	failed := a.failAfter("FAILED", 3)
	a.resolve("keep")
	next := a.hold("NEXT")
	a.as(sim.InstallUser, "UPDATE @.BOOKING SET TIER = :1", stamp(next))
	testkit.Equal(t, next.Complete().Await(events.Blocked).Cause, events.Diverged)
	a.wantHeld(failed)
	a.wantKept(3)
}
