package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// startTwoActuators starts two actuators, and returns a way to tell which of them owns the gate.
func (s *site) startTwoActuators() (roles func() (owner, standby *rig.Process)) {
	one, other := s.Start("actuator").AwaitLog("serving"), s.Start("actuator").AwaitLog("serving")
	return func() (owner, standby *rig.Process) {
		if s.ownedBy(one) {
			return one, other
		}
		return other, one
	}
}

func (s *site) ownedBy(p *rig.Process) bool { return owns(p, s.gate.State(here)) }

func owns(p *rig.Process, s gate.State) bool {
	return strings.Contains(s.Owner(), fmt.Sprintf("/%d/", p.PID()))
}

// takeOver ends the owner in mid-release, with default settings, and logs how long the standby took.
func takeOver(t *testing.T, mode gate.Mode, prepare func(*site), end func(*rig.Process)) {
	s := setUpSite(t, mode, "EBRGATE_CALL_TIMEOUT=", "EBRGATE_WATCH_INTERVAL=")
	prepare(s)
	if mode == gate.Fenced {
		s.Start("tailer")
	}
	roles := s.startTwoActuators()
	s.gate.Hold("BAD").Rollback().Await(events.Discarded)
	run := s.gate.Hold("GOOD").Write(8)
	s.held.PauseAfter(9)
	run.Complete()
	s.awaitWaiting("to apply")
	owner, standby := roles()

	ended := time.Now()
	end(owner)
	s.Await("the standby to take over", func() bool { return s.ownedBy(standby) })
	record, err := journal.Of(s.Bus, here, s.gate.Name).Load(t.Context())
	s.OK(err)
	t.Logf("the standby took over after %s", record.Time.Sub(ended).Round(time.Millisecond))
	testkit.Equal(t, run.Has(events.Released, here), false, "released in part")
	s.held.Resume()
	standby.AwaitLog("msg=released")
	s.releaseOneMoreAndJudge()
	s.wantNoTrouble()
}

func TestAStandbyTakesOverAfterKill9(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		takeOver(t, mode, func(s *site) {
			// A takeover must be done in 5 s, and the ack wait is nearly all of that.
			testkit.Equal(t, s.durable().Config.AckWait <= 4*time.Second, true, "the ack wait leaves a second for the claim")
		}, (*rig.Process).Kill)
	})
}

func TestAStandbyTakesOverAfterSIGTERMWithoutWaitingForATimeOut(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		takeOver(t, mode, func(s *site) { s.setAckWait(time.Hour) }, (*rig.Process).Terminate)
	})
}

func TestAStandbyWaitsOutAPlainGatesOpenCall(t *testing.T) {
	t.Parallel()
	s := setUpSite(t, gate.Plain, "EBRGATE_CALL_TIMEOUT=10m")
	roles := s.startTwoActuators()
	run := s.gate.Hold("BAD")
	sent, landed := make(chan struct{}), make(chan struct{})
	s.Deployment.Inject(sim.Fault{Method: http.MethodDelete, Path: "EBRINSX", Before: func(sim.Request) {
		close(sent)
		s.Until(landed)
	}})
	run.Rollback()
	s.Until(sent)
	owner, standby := roles()
	owner.Kill()

	// If the standby did not wait, the late call would delete the Extract that it has just created.
	s.awaitWaiting("the deadline of an unanswered call")
	close(landed)
	run.Await(events.Discarded)
	testkit.Equal(t, strings.Contains(standby.Log(), "call=delete"), false, "the standby made the call again")
	s.wantTrail("ej")
	s.releaseOneMoreAndJudge()
}

func TestTwoTailersPublishEachMarkerOnceAndEitherCanDie(t *testing.T) {
	t.Parallel()
	s := servedSite(t, gate.Fenced)
	for i := range 4 {
		standby := s.Start("tailer").AwaitLog("reading markers")
		s.gate.Hold(events.RunID(fmt.Sprint("BAD_", i))).Rollback()
		run := s.gate.Hold(events.RunID(fmt.Sprint("GOOD_", i)))
		s.tailer.Kill()
		s.tailer = standby
		run.Complete()
	}
	s.Check()
	testkit.Equal(t, s.installCount(), 16, "markers on the bus")
	s.wantNoTrouble()
}

func TestAnActuatorThatCannotUseGoldenGateHandsOverToOneThatCan(t *testing.T) {
	t.Parallel()
	proxy := func(t *testing.T, answer http.HandlerFunc) string {
		server := httptest.NewServer(answer)
		t.Cleanup(server.Close)
		return "OGG_BASE_URL=" + server.URL
	}
	for name, setting := range map[string]func(*testing.T, *site) string{
		"a bad gateway": func(t *testing.T, _ *site) string {
			return proxy(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		},
		"an old password": func(*testing.T, *site) string { return "OGG_PASSWORD=old" },
		"a role that may only read": func(_ *testing.T, s *site) string {
			s.Deployment.AddUser("reader", sim.AdminPassword, sim.RoleUser)
			return "OGG_USERNAME=reader"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := setUpSite(t, gate.Fenced)
			s.Start("tailer")
			impaired := s.Start(setting(t, s), "actuator")
			run := s.gate.Begin("GOOD").Write(2).Complete()
			s.Await("the release to be taken", func() bool { return s.gate.State(here).Settling() && s.ownedBy(impaired) })
			s.Start("actuator")
			run.Await(events.Released)
			s.Check()
		})
	}
}

func TestASilentLinkIsNotWaitedForUntilTheCallTimeout(t *testing.T) {
	t.Parallel()
	s := setUpSite(t, gate.Fenced, "EBRGATE_CALL_TIMEOUT=10m", "EBRGATE_WATCH_INTERVAL=10m")
	s.Start("tailer")
	s.Deployment.AddUser("silenced", sim.AdminPassword, sim.RoleAdministrator)
	s.Start("OGG_USERNAME=silenced", "actuator")
	run := s.gate.Hold("GOOD").Write(2)
	asked := make(chan struct{})
	s.Deployment.Inject(sim.Fault{
		Match: func(r sim.Request) bool { return r.User == "silenced" }, Answer: sim.Hang, Before: func(sim.Request) { close(asked) },
	})
	run.Complete()
	s.Until(asked)
	s.Start("actuator").AwaitLog("serving")
	run.Await(events.Released)
	s.Check()
	s.wantNoTrouble()
}

func TestAStandbyWithAnOldPasswordRaisesNoAlert(t *testing.T) {
	t.Parallel()
	s := servedSite(t, gate.Fenced)
	s.Start("OGG_PASSWORD=old", "actuator").AwaitLog("cannot read from GoldenGate")
	for i := range 5 {
		s.gate.Hold(events.RunID(fmt.Sprint("GOOD_", i))).Complete().Await(events.Released)
	}
	s.Check()
	s.wantNoTrouble()
}
