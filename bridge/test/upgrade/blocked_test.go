package upgrade

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestBlockThatEndsByItself(t *testing.T) {
	playAll(t, []scenario{
		{"app path down", bothModes, func(u *upgrade) {
			app := u.blockOnAppPath()
			u.upgradeAt("releasing", "blocked app-path-down")
			u.staysBlocked()
			testkit.OK(u.t, app.Start())
		}},
		{"not capturing", bothModes, func(u *upgrade) {
			extract := u.stopProcess("EBRINSX")
			run := u.begin("OLD")
			u.upgradeAt("starting", "blocked not-capturing")
			u.staysBlocked()
			testkit.OK(u.t, extract.Start())
			run.Await(events.Held)
			u.complete(run.Write(2))
		}},
		{"denied", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			mend := u.Deployment.Inject(sim.Fault{Answer: sim.Unauthorized, Times: sim.Always})
			u.complete(run)
			u.stopAt("releasing", "blocked denied")
			mend()
			u.startServices()
		}},
	})
}

// A decision is a block that needs an operator, and one way out of it.
type decision struct {
	name  string
	modes []gate.Mode
	// block brings the first release to the block. It returns what the DBA does before resolving.
	block  func(*upgrade) (mend func())
	traits []string
	action []string
}

var decisions = []decision{
	{"abend then retry", bothModes, func(u *upgrade) func() {
		u.abendInRelease()
		return u.removeCollision
	}, []string{"releasing", "blocked abended", "needs an operator"}, []string{"retry"}},

	{"abend then skip", bothModes, func(u *upgrade) func() {
		u.abendInRelease()
		return nothing
	}, []string{"releasing", "blocked abended", "needs an operator"}, []string{"skip"}},

	{"abend then settled", fencedOnly, func(u *upgrade) func() {
		u.abendInRelease()
		return func() {
			u.insert(sim.DBA, sim.TargetTable, 2, "BY_HAND")
			u.wantRows[2] = "BY_HAND"
		}
	}, []string{"releasing", "blocked abended", "needs an operator"}, []string{"settled"}},

	{"abend then settled", plainOnly, func(u *upgrade) func() {
		u.abendInRelease()
		return u.removeCollision // what is left in the trail comes with the next release
	}, []string{"releasing", "blocked abended", "needs an operator"}, []string{"settled"}},

	{"app path down then release", bothModes, func(u *upgrade) func() {
		u.afterRuns = u.blockOnAppPath().Start
		u.wantTroubles = []string{"alert app-path-down"}
		return nothing
	}, []string{"releasing", "blocked app-path-down"}, []string{"release"}},

	{"app path down then skip", bothModes, func(u *upgrade) func() {
		run := u.begin("OLD")
		run.Await(events.Held)
		u.insert(sim.InstallUser, sim.SourceTable, 1, "OLD")
		u.afterRuns = u.stopProcess("EBRAPPR").Start
		u.wantTroubles = []string{"alert app-path-down"}
		u.complete(run)
		return nothing
	}, []string{"releasing", "blocked app-path-down"}, []string{"skip"}},

	{"mixed runs in a release", plainOnly, func(u *upgrade) func() { return u.mixRuns((*rig.Run).Complete) },
		[]string{"releasing", "blocked mixed-runs", "needs an operator"}, []string{"retry"}},

	{"mixed runs in a discard", plainOnly, func(u *upgrade) func() { return u.mixRuns((*rig.Run).Rollback) },
		[]string{"discarding", "blocked mixed-runs", "needs an operator"}, []string{"retry"}},

	{"start inside a held run", plainOnly, func(u *upgrade) func() {
		run := u.hold("OLD")
		u.gate.Begin("HASTY").Write(2).Await(events.Rejected)
		u.rollBack(run)
		return nothing
	}, []string{"discarding", "blocked mixed-runs", "needs an operator"}, []string{"retry"}},

	{"missing marker", fencedOnly, func(u *upgrade) func() {
		u.loseRollbackMarker()
		return nothing
	}, []string{"held", "blocked missing-marker", "needs an operator"}, []string{"settled", "--as", "discarded"}},

	{"replicat moved", bothModes, func(u *upgrade) func() {
		u.rollBack(u.leakInHold())
		return u.deleteFirstOrder
	}, []string{"discarding", "blocked replicat-moved", "needs an operator"}, []string{"retry"}},

	{"rebuild refused", plainOnly, func(u *upgrade) func() {
		u.Deployment.Set(func(s *sim.Switches) { s.KeepRegistration = true })
		u.rollBack(u.hold("OLD"))
		return func() { u.DB.SetRegistered("EBRINSX", false) }
	}, []string{"rebuilding", "blocked call-refused", "needs an operator"}, []string{"retry"}},

	{"orphan rollback", plainOnly, func(u *upgrade) func() {
		run := u.beginAfterOrphan()
		u.wantRows[1] = "ORPHAN" // the operator keeps it
		u.complete(run)
		return nothing
	}, []string{"releasing", "orphan", "blocked stray-changes"}, []string{"retry"}},
}

func nothing() {}

func playDecisions(t *testing.T, decide func(u *upgrade, d decision, mend func())) {
	var scenarios []scenario
	for _, d := range decisions {
		scenarios = append(scenarios, scenario{d.name, d.modes, func(u *upgrade) {
			decide(u, d, d.block(u))
			u.checkResolution(d.action[0])
		}})
	}
	playAll(t, scenarios)
}

func TestBlockThatThisVersionResolves(t *testing.T) {
	playDecisions(t, func(u *upgrade, d decision, mend func()) {
		u.upgradeAt(d.traits...)
		u.staysBlocked()
		mend()
		u.resolve(d.action...)
	})
}

func TestResolutionThatTheFirstReleaseStored(t *testing.T) {
	playDecisions(t, func(u *upgrade, d decision, mend func()) {
		u.awaitRecord(d.traits...)
		u.killServices()
		mend()
		u.resolve(d.action...)
		u.upgradeAt("resolved " + d.action[0])
	})
}

// checkResolution wants an operator's decision in the final outcome of run OLD, and in the history.
func (u *upgrade) checkResolution(action string) {
	u.t.Helper()
	final := u.AwaitOutcome("run OLD to be settled", func(o rig.Outcome) bool { return o.Run == "OLD" && o.Kind.Final() })
	if final.Resolution == nil || string(final.Resolution.Action) != action || final.Partial != (action == "skip") {
		u.t.Fatalf("after %s the outcome is %s", action, final.Message.Data)
	}
	testkit.Contains(u.t, u.command("history"), reason)
}
