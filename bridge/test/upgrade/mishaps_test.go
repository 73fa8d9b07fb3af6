package upgrade

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// These make the first release meet what goes wrong on install night. The run is called OLD.

// blockOnAppPath completes a run while the app's Replicat is down, and returns that process.
func (u *upgrade) blockOnAppPath() *sim.Process {
	u.t.Helper()
	run := u.hold("OLD")
	app := u.stopProcess("EBRAPPR")
	u.complete(run)
	return app
}

// abendInRelease completes a run that inserts orders 1 and 2, of which the target already has the first.
func (u *upgrade) abendInRelease() {
	u.t.Helper()
	run := u.begin("OLD")
	run.Await(events.Held)
	if u.gate.Mode == gate.Fenced {
		run.Write(2) // these arrive before the abend; a plain gate's Replicat may undo them with it
	}
	u.insert(sim.DBA, sim.TargetTable, 1, "COLLISION")
	u.wantRows[1] = "COLLISION"
	u.insert(sim.InstallUser, sim.SourceTable, 1, "OLD")
	u.insert(sim.InstallUser, sim.SourceTable, 2, "OLD")
	testkit.Equal(u.t, u.complete(run).Await(events.Blocked).Cause, events.Abended)
}

func (u *upgrade) removeCollision() {
	u.t.Helper()
	u.deleteFirstOrder()
	u.wantRows[1], u.wantRows[2] = "OLD", "OLD"
}

// mixRuns has a second run write before the first is settled. It returns a way to end the second like the first.
func (u *upgrade) mixRuns(end func(*rig.Run) *rig.Run) (endHasty func()) {
	u.t.Helper()
	run := u.hold("OLD")
	u.killServices()
	end(run)
	hasty := u.gate.Begin("HASTY").Write(2)
	u.startServices()
	return func() { end(hasty) }
}

// loseRollbackMarker rolls a run back and completes another, and keeps the rollback marker from the bus.
// The first release's tailer publishes the markers on a spare bus, and the others are copied from there.
func (u *upgrade) loseRollbackMarker() {
	u.t.Helper()
	run := u.hold("OLD")
	u.tailer.Kill()
	u.rollBack(run)
	u.complete(u.begin("LATER").Write(2))

	const lost, last = 2, 4
	spare := bustest.Start(u.t)
	u.tailer = u.StartBinary(u.binary, "NATS_URL="+spare.URL, "tailer")
	markers, err := spare.JetStream().Stream(u.t.Context(), events.InstallStream)
	testkit.OK(u.t, err)
	for seq := uint64(lost + 1); seq <= last; seq++ {
		var marker *jetstream.RawStreamMsg
		testkit.Eventually(u.t, func() (err error) {
			marker, err = markers.GetMsg(u.t.Context(), seq)
			return err
		})
		_, err := u.JetStream.Publish(u.t.Context(), marker.Subject, marker.Data)
		testkit.OK(u.t, err)
	}
}

// leakInHold returns a held run whose leak the first release has noticed.
func (u *upgrade) leakInHold() *rig.Run {
	u.t.Helper()
	run := u.begin("OLD")
	run.Await(events.Held)
	u.killServices()
	u.leakOrder(run)
	u.startServices()
	u.awaitRecord("alert replicat-moved")
	return run
}

// leakOrder has a DBA apply order 1 of a held run. The run then writes two more.
func (u *upgrade) leakOrder(run *rig.Run) {
	u.t.Helper()
	u.insert(sim.InstallUser, sim.SourceTable, 1, "OLD")
	if u.gate.Mode == gate.Fenced {
		testkit.OK(u.t, u.replicat.StartAfter(sim.SCN(run.Await(events.Held).StartSCN)))
	} else {
		testkit.OK(u.t, u.replicat.Start())
	}
	testkit.Await(u.t, "order 1 to leak", func() bool { return len(u.ownRows()) > 0 })
	testkit.OK(u.t, u.replicat.Stop())
	run.Write(2)
}

// deleteFirstOrder is the DBA's repair of the target.
func (u *upgrade) deleteFirstOrder() {
	u.t.Helper()
	simtest.Exec(u.t, u.DB, sim.DBA, "DELETE FROM "+sim.TargetTable+" WHERE ORDER_ID = 1")
}

// discardAfterLeak wants a rollback to block until the DBA has undone the leak.
func (u *upgrade) discardAfterLeak(run *rig.Run) {
	u.t.Helper()
	u.rollBack(run)
	u.AwaitOutcome("the discard to block", func(o rig.Outcome) bool {
		return o.Kind == events.Blocked && o.Cause == events.ReplicatMoved && !o.EndedAt.IsZero()
	})
	u.deleteFirstOrder()
	u.resolve("retry")
}

// rollBackOrphan has a run write order 1 and roll back without having started.
func (u *upgrade) rollBackOrphan() {
	u.t.Helper()
	u.awaitRecord("tallied")
	u.insert(sim.InstallUser, sim.SourceTable, 1, "ORPHAN")
	u.gate.Run("ORPHAN").Mark(events.RolledBack).Await(events.Rejected)
	u.awaitRecord("alert stray-changes")
}

func (u *upgrade) beginAfterOrphan() *rig.Run {
	u.t.Helper()
	u.rollBackOrphan()
	run := u.begin("OLD")
	run.Await(events.Blocked)
	return run
}

func (u *upgrade) awaitAtEnd(process string) {
	u.t.Helper()
	testkit.Await(u.t, process+" to reach its end", func() bool { return u.Deployment.Process(process).Snapshot().AtEnd })
}
