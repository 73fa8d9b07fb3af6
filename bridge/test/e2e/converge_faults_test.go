package e2e

import (
	"bytes"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/trap"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// What an actuator sends to the databases at some points of converging.
var pointsOfConverging = map[string]string{
	"as it stores its progress": "insert into ebrgate_target.progress",
	"as it locks rows":          "for update",
	"in a repair":               "set repaired = repaired",
	"before its outcome":        "set converged = 1",
}

// An interruption is a run that one actuator converges, with a standby beside it.
type interruption struct {
	*airline
	app            *application
	run            *rig.Run
	owner, standby *rig.Process
}

// interruptAt sends the owner a signal just as it sends a statement, which then reaches the database.
func interruptAt(t *testing.T, statement string, signal syscall.Signal) interruption {
	t.Helper()
	a, tap := newAirline(t, layout{bookings: 300}), &trap.Trap{}
	a.Must("setup")
	a.Start("tailer")
	tapped := testkit.TempFile(t, "gates.yaml", strings.ReplaceAll(a.gatesFile, a.DSN, tap.TapDatabase(t, a.DSN)))
	i := interruption{airline: a, owner: a.Start("EBRGATE_CONFIG="+tapped, "actuator"), app: a.openSales()}
	i.run = i.app.install(a.hold("BACKFILL"))
	a.recorder(here).Pause()
	i.run.Complete()
	a.awaitStage(here, gate.Converging)
	i.standby = a.Start("actuator").AwaitLog("serving")

	var sent atomic.Bool
	tap.SetFunc(func(_ trap.Step, message []byte) trap.Failure {
		text := bytes.ToLower(message)
		if bytes.Contains(text, []byte(statement)) && !bytes.Contains(text, []byte(".leases")) && !sent.Swap(true) {
			i.owner.Signal(signal)
		}
		return ""
	})
	a.recorder(here).Resume()
	a.Await("the actuator to send "+statement, sent.Load)
	return i
}

func (i interruption) awaitTakeover() {
	i.t.Helper()
	i.Await("the standby to take over", func() bool { return owns(i.standby, i.gate.State(here)) })
}

func TestAStandbyFinishesConvergingAfterKill9(t *testing.T) {
	t.Parallel()
	for name, statement := range pointsOfConverging {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := interruptAt(t, statement, syscall.SIGKILL)
			i.awaitVerified(i.run)
			i.app.closeAndJudge()
		})
	}
}

// An actuator that is stopped in a transaction keeps its locks, so its successor cannot verify before it wakes.
func TestAnActuatorThatWakesAfterItWasDeposedDoesNoHarm(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"as it locks rows", "in a repair"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := interruptAt(t, pointsOfConverging[name], syscall.SIGSTOP)
			i.awaitTakeover()
			i.app.carryOn()
			i.owner.Signal(syscall.SIGCONT)
			i.awaitVerified(i.run)
			i.app.closeAndJudge()
		})
	}
}

func TestAnActuatorThatWakesAfterItsSuccessorHasVerifiedWritesNothing(t *testing.T) {
	t.Parallel()
	i := interruptAt(t, "from ebrgate_target.progress", syscall.SIGSTOP)
	i.awaitVerified(i.run)
	next := i.app.install(i.hold("NEXT"))
	i.owner.Signal(syscall.SIGCONT)
	i.app.carryOn()
	i.standby.Terminate()
	i.wantHeld(next)
	i.awaitVerified(next.Complete())
	i.app.closeAndJudge()
}

func TestAnActuatorWithAWrongDatabasePasswordHandsOverToOneThatWorks(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"ORACLE_PASSWORD", "EBRGATE_TARGET_PASSWORD"} {
		t.Run(password, func(t *testing.T) {
			t.Parallel()
			a := newAirline(t, layout{bookings: 300})
			a.Must("setup")
			a.Start("tailer")
			impaired := a.Start(password+"="+private+"old", "actuator")
			app := a.openSales()
			first := app.install(a.gate.Begin("FIRST")).Complete()
			a.Await("the run to be taken", func() bool { return a.gate.State(here).Open() })
			a.Start("actuator")
			a.awaitVerified(first)

			// Now it is the standby, and gets its share of the events.
			for _, id := range []events.RunID{"SECOND", "THIRD"} {
				a.awaitVerified(app.install(a.hold(id)).Complete())
			}
			app.closeAndJudge()
			testkit.Contains(t, impaired.Log(), "ORA-01017")
		})
	}
}

func TestConvergingGoesOnWhenTheTargetIsBack(t *testing.T) {
	t.Parallel()
	a := servedAirline(t, layout{bookings: 300, targets: []events.Deployment{"south"}, env: []string{quickWatch}})
	app, target := a.openSales(), a.Region("south").DB
	run := app.install(a.hold("BACKFILL"))
	a.recorder("south").Pause()
	run.Complete()
	a.awaitStage("south", gate.Converging)

	target.SetDown(true)
	a.recorder("south").Resume()
	app.carryOn()
	app.Stop()
	a.awaitCause(events.Blocked, events.DatabaseFailed)
	testkit.Equal(t, run.Has(events.Released, "south"), false, "released with no target")
	target.SetDown(false)
	a.restartReplicats("south")
	app = a.openSales()
	a.awaitVerified(run)
	app.closeAndJudge(events.RecorderDown, events.AppPathDown, events.CannotConverge, events.DatabaseFailed)
}

// restartReplicats is the DBA's part, for those that should always run.
func (a *airline) restartReplicats(at events.Deployment) {
	a.t.Helper()
	for _, p := range []*sim.Process{a.appReplicat(at), a.recorder(at)} {
		_ = p.Stop() // it may be down already
		a.OK(p.Start())
	}
	a.restarts = len(a.appReplicat(at).Snapshot().Reports) - 1
}
