package upgrade

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// In these tests the first release has learnt that a trail cannot be released as it is, and this version must remember.

func TestOrphanRollback(t *testing.T) {
	playAll(t, []scenario{
		{"while idle", plainOnly, func(u *upgrade) {
			u.rollBackOrphan()
			u.upgradeAt("idle", "orphan")
			u.wantTroubles = []string{"blocked stray-changes"}
			u.discardWithStrays(u.begin("OLD"))
		}},
		{"while starting", plainOnly, func(u *upgrade) {
			run := u.beginAfterOrphan()
			u.upgradeAt("starting", "orphan", "blocked stray-changes")
			u.staysBlocked()
			u.discardWithStrays(run)
		}},
	})
}

func TestInheritedTrail(t *testing.T) {
	inherit := func(u *upgrade) {
		u.insert(sim.InstallUser, sim.SourceTable, 1, "INHERITED")
		u.awaitAtEnd("EBRINSX")
		u.setUp()
	}
	playAllAfter(t, inherit, []scenario{
		{"while idle", plainOnly, func(u *upgrade) {
			u.upgradeAt("idle", "inherited", "alert stray-changes")
			u.wantTroubles = []string{"blocked stray-changes"}
			u.discardWithStrays(u.begin("OLD"))
		}},
		{"while starting and then kept", plainOnly, func(u *upgrade) {
			run := u.begin("OLD")
			u.upgradeAt("starting", "inherited", "blocked stray-changes")
			u.staysBlocked()
			u.resolve("retry")
			run.Await(events.Held)
			u.complete(run.Write(2))
			u.wantRows[1] = "INHERITED"
		}},
	})
}

func (u *upgrade) discardWithStrays(run *rig.Run) {
	u.t.Helper()
	testkit.Equal(u.t, run.Await(events.Blocked).Cause, events.StrayChanges)
	u.rollBack(run)
}

func TestRunFromBeforeSetup(t *testing.T) {
	playAllAfter(t, func(*upgrade) {}, []scenario{{"and then completed", fencedOnly, func(u *upgrade) {
		run := u.begin("OLD").Write(2)
		u.setUp()
		u.upgradeAt("starting", "blocked before-capture")
		u.wantTroubles = []string{"blocked before-capture"}
		run.Mark(events.Completed)
		u.AwaitOutcome("the release to block", func(o rig.Outcome) bool { return o.Cause == events.BeforeCapture && o.EndSCN != 0 })
		run.Expect(events.Discarded)
		u.resolve("settled", "--as", "discarded")
	}}})
}

func TestLeakInTheHold(t *testing.T) {
	playAll(t, []scenario{{"and then rolled back", plainOnly, func(u *upgrade) {
		run := u.leakInHold()
		u.upgradeAt("held", "alert replicat-moved")
		u.wantTroubles = []string{"blocked replicat-moved"}
		u.discardAfterLeak(run)
	}}})
}
