package upgrade

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

const laterRelease = "a later release of ebrgate wrote it"

// TestRollingUpgrade leaves the first release running beside this version.
func TestRollingUpgrade(t *testing.T) {
	playAll(t, []scenario{
		{"with an old standby in a release", bothModes, func(u *upgrade) {
			u.replicat.Pause()
			u.besideOldStandby(u.complete, u.replicat.Resume)
		}},
		{"with an old standby in a discard", bothModes, func(u *upgrade) {
			extract := u.Deployment.Process("EBRINSX")
			extract.Pause() // a rebuild waits for its new Extract
			u.besideOldStandby(u.rollBack, extract.Resume)
		}},
		{"with each version taking events as they come", bothModes, func(u *upgrade) {
			run, old := u.hold("OLD"), u.actuator
			u.addThisVersion()
			u.actuator.AwaitLog("serving")
			u.complete(run).Await(events.Released)
			for n := 0; u.lastRecord().Format == firstFormat; n++ {
				if n == 20 {
					u.t.Fatal("this version was never handed an event")
				}
				u.rollBack(u.hold(events.RunID(fmt.Sprint("BAD_", n)))).Await(events.Discarded)
			}
			old.AwaitLog(laterRelease)
		}},
		{"with a resolution that the old actuator cannot read", bothModes, func(u *upgrade) {
			u.abendInRelease()
			u.switchBinary(u.readHandover())
			u.removeCollision()
			calls := u.changesBy(sim.AdminUser)
			u.resolve("retry")
			u.actuator.AwaitLog(laterRelease)
			testkit.Equal(u.t, u.changesBy(sim.AdminUser), calls)
			u.startServices()
			u.checkResolution("retry")
		}},
	})
}

// besideOldStandby has this version take over a held run, whose end is held up until an old standby has met the new format.
func (u *upgrade) besideOldStandby(end func(*rig.Run) *rig.Run, goOn func()) {
	u.t.Helper()
	const login = "old_standby"
	u.Deployment.AddUser(login, sim.AdminPassword, sim.RoleAdministrator)
	run := u.hold("OLD")
	standby := u.StartBinary(firstRelease, "OGG_USERNAME="+login, "actuator")
	testkit.Await(u.t, "the standby to keep watch", func() bool {
		return slices.ContainsFunc(u.Deployment.Requests(), func(r sim.Request) bool { return r.User == login })
	})

	standby.Signal(syscall.SIGSTOP) // or it might take the event, and settle the run in the first format
	u.actuator.Terminate()
	u.addThisVersion()
	end(run)
	testkit.Await(u.t, "this version to store a record", func() bool { return u.lastRecord().Format == currentFormat })
	standby.Signal(syscall.SIGCONT)
	standby.AwaitLog(laterRelease)
	goOn()

	u.Check()
	testkit.Equal(u.t, u.changesBy(login), 0)
	testkit.Equal(u.t, standby.Running(), true)
	u.StartBinary(firstRelease, "status").Exits(0, "unreadable", laterRelease)
	u.StartBinary(firstRelease, "history", "--json").Exits(1, laterRelease)
	u.StartBinary(firstRelease, "setup").Exits(1, laterRelease)
}

// addThisVersion starts its services, and stops none of the first release's.
func (u *upgrade) addThisVersion() {
	u.t.Helper()
	u.switchBinary(u.readHandover())
	u.startServices()
}

func (u *upgrade) changesBy(login string) (n int) {
	for _, r := range u.Deployment.Requests() {
		if r.User == login && r.Changes() {
			n++
		}
	}
	return n
}
