package e2e

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A wrongAssumption is a GoldenGate that is not as ebrgate takes it to be.
type wrongAssumption struct {
	sim.Switches
	do, undo string // on the target, for a switch that needs something to act on
}

// backfillUnder throws the switches after setup, which might refuse them, and returns a run's release or its first block.
func backfillUnder(t *testing.T, wrong wrongAssumption) (*application, *rig.Run, rig.Outcome) {
	t.Helper()
	t.Parallel()
	a := newAirline(t, layout{bookings: 60, env: []string{quickWatch}})
	a.Must("setup")
	a.behindTheBack(wrong.do)
	a.Deployment.Set(func(s *sim.Switches) { *s = wrong.Switches })
	a.restartReplicats(here)
	a.serve()

	app, run := a.openSales(), a.gate.Begin("BACKFILL")
	a.backfill(run)
	app.carryOn()
	testkit.Equal(t, a.stampedRows(here, run), "0", "rows of the run")
	run.Complete()
	return app, run, a.AwaitOutcome("a release or a block", func(o rig.Outcome) bool { return o.Kind == events.Released || o.Kind == events.Blocked })
}

// NoOpUpdatesAbend has its test with the column that the target lacks.
func TestWrongAssumptionsThatDoNoHarm(t *testing.T) {
	t.Parallel()
	for name, switches := range map[string]sim.Switches{
		"OneUpdateType":             {OneUpdateType: true},
		"BeforeOnInsertIsNewValue":  {BeforeOnInsertIsNewValue: true},
		"CompactUpdatesSkipped":     {CompactUpdatesSkipped: true},
		"ColmapImpliesDefaults":     {ColmapImpliesDefaults: true},
		"DuplicateMapsAbend":        {DuplicateMapsAbend: true},
		"NegativeErrorNumbers":      {NegativeErrorNumbers: true},
		"MapHidesGlobalReperror":    {MapHidesGlobalReperror: true},
		"UnmappedExceptionsIgnored": {UnmappedExceptionsIgnored: true},
		"ExceptionSkipsLaterMaps":   {ExceptionSkipsLaterMaps: true},
		"ExceptionsAlsoDiscarded":   {ExceptionsAlsoDiscarded: true},
		"IgnoredConflictsNotMapped": {IgnoredConflictsNotMapped: true},
		"SameValuesNotLogged":       {SameValuesNotLogged: true},
	} {
		t.Run(name, func(t *testing.T) {
			app, run, _ := backfillUnder(t, wrongAssumption{Switches: switches})
			app.airline.awaitVerified(run)
			app.closeAndJudge()
		})
	}
}

// That nothing was lost shows when the run ends right on a GoldenGate that has been mended.
func TestWrongAssumptionsThatBlockLoseNothing(t *testing.T) {
	t.Parallel()
	for name, wrong := range map[string]wrongAssumption{
		"BeforeOnInsertAbends":    {Switches: sim.Switches{BeforeOnInsertAbends: true}},
		"NarrowUpdatesAbend":      {Switches: sim.Switches{NarrowUpdatesAbend: true}},
		"InsertsNeedKeyColumns":   {Switches: sim.Switches{InsertsNeedKeyColumns: true}},
		"IgnoreResolutionRefused": {Switches: sim.Switches{IgnoreResolutionRefused: true}},
		"TargetOnlyColumnsCompared": {
			sim.Switches{TargetOnlyColumnsCompared: true},
			"ALTER TABLE @.SEGMENT ADD COLUMN LOADED TEXT", "ALTER TABLE @.SEGMENT DROP COLUMN LOADED",
		},
		"TriggersFire": {
			sim.Switches{TriggersFire: true},
			"CREATE TRIGGER @.MEDDLE AFTER UPDATE OF TIER ON BOOKING BEGIN UPDATE BOOKING SET REMARKS = NULL WHERE REF = NEW.REF; END", "DROP TRIGGER @.MEDDLE",
		},
	} {
		t.Run(name, func(t *testing.T) {
			app, run, end := backfillUnder(t, wrong)
			testkit.Equal(t, end.Kind, events.Blocked)

			a := app.airline
			a.Deployment.Set(func(s *sim.Switches) { *s = sim.Switches{} })
			a.behindTheBack(wrong.undo)
			a.restartReplicats(here)
			if a.gate.State(here).NeedsOperator() {
				a.resolve("retry")
			}
			a.awaitVerified(run)
			app.Stop()
			a.wantAgreement()
		})
	}
}

func TestARecorderThatPassesOverUpdatesVerifiesNothing(t *testing.T) {
	app, run, end := backfillUnder(t, wrongAssumption{Switches: sim.Switches{NarrowUpdatesSkipped: true}})
	testkit.Equal(t, end.Cause, events.CannotConverge)
	app.carryOn()
	app.airline.awaitAppPath()
	testkit.Equal(t, run.Has(events.Released, here), false, "released")
}
