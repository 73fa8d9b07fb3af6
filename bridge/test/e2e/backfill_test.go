package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
)

// busyAirline is served, has as many bookings as a backfill changes, and is open for sales.
func busyAirline(t *testing.T, l layout) (*airline, *application) {
	t.Helper()
	t.Parallel()
	l.bookings = sized(2000, 100_000)
	a := servedAirline(t, l)
	return a, a.openSales()
}

// install is a backfill whose rows the application then works on, while they are held.
func (app *application) install(run *rig.Run) *rig.Run {
	app.airline.t.Helper()
	app.airline.backfill(run)
	app.carryOn()
	app.airline.wantHeld(run)
	return run
}

// closeAndJudge lets the application work on what was released, and then compares.
func (app *application) closeAndJudge(causes ...events.Cause) {
	app.airline.t.Helper()
	app.carryOn()
	app.Stop()
	app.airline.wantAgreement()
	app.airline.wantNoTroubleBut(causes...)
}

func blockSays(s gate.State, words string) bool { return strings.Contains(s.Block().Reason, words) }

func TestABackfillUnderTraffic(t *testing.T) {
	a, app := busyAirline(t, layout{env: []string{"EBRGATE_LOG_LEVEL=debug"}})
	run := app.install(a.hold("BACKFILL"))
	held := a.Deployment.Process("EBRINSR")
	held.PauseAfter(2 * edge)
	run.Complete()
	a.Await("a part of the release", func() bool { return a.stampedRows(here, run) != "0" })
	app.carryOn()
	held.Resume()

	released := a.awaitVerified(run)
	app.closeAndJudge()
	testkit.Equal(t, released.Repaired > 0, true, "the paths have collided")
}

func TestABackfillReachesARemoteTarget(t *testing.T) {
	a, app := busyAirline(t, layout{targets: []events.Deployment{"south"}})
	a.Region("south").DB.AdvanceSCN(1 << 40)
	a.appReplicat("south").SetLag(100 * time.Millisecond) // so that the counter is never seen equal
	a.awaitVerified(app.install(a.hold("BACKFILL")).Complete())
	app.closeAndJudge()
}

func TestABackfillFansOut(t *testing.T) {
	a, app := busyAirline(t, layout{targets: []events.Deployment{"south", "west"}})
	run := app.install(a.hold("BACKFILL"))
	a.actuators["west"].Terminate()
	testkit.Equal(t, run.Complete().Await(events.Released, "south").Verified, true)
	app.carryOn()
	testkit.Equal(t, a.stampedRows("west", run), "0", "rows in the west")
	actuatorOf(a.Rig, "west")
	a.awaitVerified(run)
	app.closeAndJudge()
}

func TestTwoGatesBackfillOneTable(t *testing.T) {
	a, app := busyAirline(t, layout{twoGates: true, env: []string{quickWatch}})
	other := a.Gate("other").Begin("OTHER")
	other.Await(events.Held)
	first := app.install(a.hold("FIRST"))
	app.install(other)

	released := first.Complete().Await(events.Released)
	testkit.Equal(t, released.Owed > 0 && !released.Verified, true, "rows wait for the other gate")
	app.carryOn()
	a.wantHeld(other)
	a.awaitVerified(other.Complete())
	a.awaitAlertEnded(events.OwedRows)
	app.closeAndJudge(events.OwedRows)
}

func TestABackfillIsReleasedWhileTheNextRunIsOpen(t *testing.T) {
	a, app := busyAirline(t, layout{})
	first := app.install(a.hold("FIRST"))
	a.actuators[here].Terminate()
	first.Complete()
	next := app.install(a.gate.Begin("NEXT"))
	actuatorOf(a.Rig, here)

	released := first.Await(events.Released)
	testkit.Equal(t, released.Owed > 0 && !released.Verified, true, "rows wait for the next run")
	next.Await(events.Held)
	a.wantHeld(next)
	a.awaitVerified(next.Complete())
	app.closeAndJudge(events.OwedRows)
}

func TestAResumedBackfillFailsToo(t *testing.T) {
	a, app := busyAirline(t, layout{})
	first := a.hold("FIRST")
	a.reshape(first)
	a.fill(first, 1, a.bookings/3)
	app.carryOn()
	testkit.Equal(t, first.Rollback().Await(events.Discarded).Leftovers > 0, true, "there are leftovers")

	second := a.resume("SECOND", first)
	a.fill(second, a.bookings/3+1, 2*a.bookings/3)
	app.carryOn()
	second.Rollback().Await(events.Discarded)
	a.Start("mark", "start", "--run", "THIRD").Exits(3, "--resume SECOND")

	third := a.resume("THIRD", second)
	a.fill(third, 2*a.bookings/3+1, a.bookings)
	app.carryOn()
	a.wantHeld(first, second, third)
	a.awaitVerified(third.Complete())
	app.closeAndJudge(events.ParkedChanges) // a change can outlive its tie to a leftover
}

func TestABackfillWaitsForARecorderThatIsStopped(t *testing.T) {
	a, app := busyAirline(t, layout{env: []string{quickWatch}})
	run := a.hold("BACKFILL")
	a.OK(a.recorder(here).Stop())
	app.install(run).Complete()
	a.awaitCause(events.Blocked, events.RecorderDown)
	app.carryOn()
	testkit.Equal(t, run.Has(events.Released, here), false, "released with no recorder")

	a.OK(a.recorder(here).Start())
	a.awaitVerified(run)
	app.closeAndJudge(events.RecorderDown)
}

// The source has values of the next run, which a repair would carry, well before the recorder knows of them.
func TestABackfillWaitsForARecorderThatIsFarBehind(t *testing.T) {
	a, app := busyAirline(t, layout{})
	first := a.hold("FIRST")
	a.recorder(here).Pause()
	app.install(first).Complete()
	a.awaitStage(here, gate.Converging)
	a.recorder(here).SetLag(300 * time.Millisecond)
	next := a.gate.Begin("NEXT")
	a.recorder(here).Resume()
	app.install(next)

	first.Await(events.Released)
	a.wantHeld(next)
	a.awaitVerified(next.Complete())
	app.closeAndJudge(events.OwedRows)
}
