package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestIdle(t *testing.T) {
	playAll(t, []scenario{
		{"before any run", bothModes, func(u *upgrade) {
			u.upgradeAt("idle", "before any run")
			u.command("setup") // a chart's hook repeats it on every upgrade
		}},
		{"after a release", bothModes, func(u *upgrade) {
			u.complete(u.hold("OLD"))
			u.upgradeAt("idle", "last run released")
		}},
		{"after a discard", bothModes, func(u *upgrade) {
			u.complete(u.hold("FIRST")).Await(events.Released)
			u.rollBack(u.hold("OLD"))
			u.upgradeAt("idle", "last run discarded")
		}},
		{"after a release in part", bothModes, func(u *upgrade) {
			u.abendInRelease()
			u.resolve("skip")
			u.upgradeAt("idle", "last run released", "in part")
		}},
		{"and retired", fencedOnly, func(u *upgrade) {
			u.killServices()
			u.resolve("retire")
			u.upgradeAt("idle")
			testkit.Equal(u.t, u.before.status.State, "retired")
		}},
		{"after a rejection", plainOnly, func(u *upgrade) {
			run := u.rollBack(u.hold("OLD"))
			run.Await(events.Discarded)
			run.Mark(events.Completed).Await(events.Rejected)
			u.upgradeAt("idle", "last run discarded")
		}},
	})
}

func TestOpenRun(t *testing.T) {
	playAll(t, []scenario{
		{"held and then completed", bothModes, func(u *upgrade) {
			u.rollBack(u.hold("BAD")).Await(events.Discarded)
			run := u.hold("OLD")
			u.upgradeAt("held")
			u.command("setup")
			u.complete(run.Write(2))
		}},
		{"held and then rolled back", bothModes, func(u *upgrade) {
			u.complete(u.hold("FIRST")).Await(events.Released)
			run := u.hold("OLD")
			u.upgradeAt("held")
			u.rollBack(run.Write(2))
		}},
		{"held with its end marked but not taken", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			u.actuator.Kill()
			u.complete(run)
			u.upgradeAt("held")
		}},
		{"half applied", bothModes, func(u *upgrade) {
			run := u.hold("OLD").Write(6)
			u.replicat.PauseAfter(5)
			u.complete(run)
			u.upgradeAt("releasing", "applying")
			u.awaitActuator()
			u.replicat.Resume()
		}},
	})
}

func TestStandingAlert(t *testing.T) {
	playAll(t, []scenario{
		{"app path down", bothModes, func(u *upgrade) {
			app := u.stopProcess("EBRAPPR")
			u.upgradeAt("idle", "alert app-path-down")
			run := u.hold("OLD")
			testkit.Equal(u.t, u.status().Alerts, u.before.status.Alerts)
			testkit.OK(u.t, app.Start())
			u.complete(run)
		}},
		{"held too long", fencedOnly, func(u *upgrade) {
			run := u.hold("OLD")
			u.killServices()
			u.startServices("EBRGATE_HOLD_LIMIT=1s")
			u.upgradeAt("held", "alert held-too-long")
			u.complete(run)
		}},
		{"stray changes", fencedOnly, func(u *upgrade) {
			u.awaitRecord("tallied")
			u.insert(sim.InstallUser, sim.SourceTable, 1, "STRAY")
			u.upgradeAt("idle", "alert stray-changes")
		}},
		{"denied while idle", bothModes, func(u *upgrade) {
			mend := u.Deployment.Inject(sim.Fault{Answer: sim.Unauthorized, Times: sim.Always})
			u.stopAt("idle", "alert denied")
			mend()
			u.startServices()
			u.awaitEnd(events.Denied)
		}},
		{"denied while held", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			mend := u.Deployment.Inject(sim.Fault{Answer: sim.Unauthorized, Times: sim.Always})
			u.stopAt("held", "alert denied")
			mend()
			u.startServices()
			u.awaitEnd(events.Denied)
			u.complete(run)
		}},
	})
}

func TestWaitForGoldenGateToAnswer(t *testing.T) {
	everything := func(sim.Request) bool { return true }
	// outage lasts until the first release is gone, and this version must then stop waiting.
	outage := func(u *upgrade, of func(sim.Request) bool, meanwhile func(), traits ...string) {
		mend := u.Deployment.Inject(sim.Fault{Match: of, Answer: sim.BadGateway, Times: sim.Always})
		meanwhile()
		u.stopAt(append(traits, "unanswered")...)
		mend()
		u.startServices()
		u.awaitActuator()
		testkit.Await(u.t, "status to show no wait for an answer", func() bool {
			return !strings.Contains(u.command("status", "--json"), "GoldenGate to answer")
		})
	}
	playAll(t, []scenario{
		{"idle", bothModes, func(u *upgrade) { outage(u, everything, nothing, "idle") }},
		{"held", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			outage(u, everything, nothing, "held")
			u.rollBack(run)
		}},
		{"releasing", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			outage(u, everything, func() { u.complete(run) }, "releasing")
		}},
		{"in the start call", bothModes, func(u *upgrade) {
			run := u.hold("OLD")
			outage(u, sim.Request.Changes, func() { u.complete(run) }, "releasing", "call start EBRINSR")
		}},
		{"in a rebuild", plainOnly, func(u *upgrade) {
			run := u.hold("OLD")
			outage(u, sim.Request.Changes, func() { u.rollBack(run) }, "rebuilding", "call delete EBRINSR", "call open")
		}},
	})
}

func (u *upgrade) stopProcess(name string) *sim.Process {
	u.t.Helper()
	p := u.Deployment.Process(name)
	testkit.OK(u.t, p.Stop())
	return p
}

func (u *upgrade) awaitEnd(cause events.Cause) {
	u.t.Helper()
	u.AwaitOutcome(fmt.Sprint("the end of alert ", cause), func(o rig.Outcome) bool { return o.Ended && o.Cause == cause })
}
