package actuator_test

import (
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestAProcessThatIsDownAlertsOnceAndEndsOnce(t *testing.T) {
	for name, cause := range map[string]string{"EBRINSX": "not-capturing", "EBRAPPX": "app-path-down", "EBRAPPR": "app-path-down"} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, gate.Fenced)
			testkit.OK(r.t, r.Deployment.Process(name).Stop())
			r.expect("alert " + cause)
			r.says(name)
			r.expect()
			testkit.OK(r.t, r.Deployment.Process(name).Start())
			r.expect("alert " + cause + " ended")
		})
	}
}

func TestAReplicatLeftRunningIsStopped(t *testing.T) {
	r := unjoined(t, gate.Plain)
	testkit.OK(r.t, r.held.Start())
	r.World.Settle()
	r.join()
	r.expect("alert replicat-running", "alert replicat-running ended")
	r.says("may have applied")
	r.hold("A", 1)
	r.expect()
	r.target("- - -")
}

func TestStartsByHandOnAFencedGateApplyNothing(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	byHand := func() {
		testkit.OK(r.t, r.held.Start())
		r.World.Settle()
	}
	byHand()
	r.hold("A", 1)
	byHand()
	r.mark(events.RolledBack, "A")
	r.expect("discarded A")
	byHand()
	r.install("B", 2, "- B -")
	for range 12 { // more lives than GoldenGate keeps reports of
		byHand()
	}
	r.install("C", 3, "- B C")
}

func TestNoTimeoutSettlesARun(t *testing.T) {
	inBothModes(t, func(r *fixture) {
		r.hold("A", 1)
		r.now = r.now.Add(1000 * time.Hour)
		r.expect("alert held-too-long A")
		r.target("- - -")
		r.mark(events.Completed, "A")
		r.expect("alert held-too-long A ended", "released A")
	})
}

func TestChangesBetweenRunsShowInTheStatistics(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.write(1, "stray")
	r.expect("alert stray-changes")
	r.hold("A", 2)
	r.mark(events.Completed, "A")
	r.expect("released A", "alert stray-changes ended")
	r.target("- A -")
}

func TestChangesBetweenRunsShowInTheSkipCount(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.install("A", 2, "- A -")
	r.write(1, "stray")
	r.hold("B", 3)
	r.mark(events.Completed, "B")
	r.expect("alert stray-changes B", "released B", "alert stray-changes ended")
	r.target("- A B")
}

func TestChangesBetweenRunsShowHoweverTheLastRunEnded(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"released":  func(r *fixture) { r.install("A", 1, "A - -") },
		"discarded": func(r *fixture) { r.hold("A", 1); r.mark(events.RolledBack, "A"); r.expect("discarded A") },
		"settled by hand": func(r *fixture) {
			r.hold("A", 1)
			r.held.AbendAfter(0, "OGG-00918", "Key column ORDER_ID is missing from map.")
			r.mark(events.Completed, "A")
			r.expect("blocked abended A")
			r.resolve(events.Settled, "")
			r.expect("released A")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(r *fixture) {
				end(r)
				r.expect()
				r.write(2, "stray")
				r.expect("alert stray-changes")
			})
		})
	}
}

func TestChangesBetweenRunsShowAfterMarkersWereGivenUp(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.commit(events.Started, "A")
	r.mark(events.RolledBack, "A")
	r.expect("blocked missing-marker")
	r.resolve(events.Settled, "")
	r.expect("rejected wrong-state A")
	r.write(2, "stray")
	r.expect("alert stray-changes")
}

func TestChangesBetweenRunsShowAfterABarrierWithNoRun(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.DB.CrashNextMark(1)
	if r.DB.Session(sim.InstallUser).Mark(sim.Start, "A", "") == nil {
		t.Fatal("the session outlived its barrier")
	}
	r.expect()
	r.write(2, "stray")
	r.expect("alert stray-changes")
}

func TestARunThatTheTailerHasNotSentIsNoStray(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.commit(events.Started, "A")
	r.write(1, "A")
	r.expect()
}

func TestALongReleaseIsPolledOnceASecond(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.hold("A", 1)
	r.held.Pause()
	r.mark(events.Completed, "A")
	r.play(10 * time.Second)
	before := len(r.Deployment.Requests())
	r.play(time.Minute)
	if n := len(r.Deployment.Requests()) - before; n > 60 {
		t.Errorf("%d calls in a minute", n)
	}
}

func TestAnAlertEndsWhileTheGateIsBlockedForAnotherCause(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	r.hold("A", 1)
	testkit.OK(r.t, r.Deployment.Process("EBRINSX").Stop())
	testkit.OK(r.t, r.Deployment.Process("EBRAPPR").Stop())
	r.expect("alert not-capturing A", "alert app-path-down A")
	r.mark(events.Completed, "A")
	r.expect("blocked not-capturing A")
	testkit.OK(r.t, r.Deployment.Process("EBRINSX").Start())
	r.expect("alert not-capturing A ended", "blocked app-path-down A")
}

func TestWhatAPlainReplicatAppliesBeforeAnyActuatorRunsIsNoticed(t *testing.T) {
	r := unjoined(t, gate.Plain)
	r.join()
	r.mark(events.Started, "A")
	r.write(1, "A")
	testkit.OK(r.t, r.held.Start())
	r.World.Settle()
	testkit.OK(r.t, r.held.Stop())
	r.expect("alert replicat-moved A", "held A", "alert replicat-moved A ended")
}

func TestAnAppPathThatIsDownNamesTheRunThatMayHaveCausedIt(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	app := r.Deployment.Process("EBRAPPR")
	r.hold("A", 1)
	testkit.OK(r.t, app.Stop())
	r.expect("alert app-path-down A")
	r.says("a row that run A holds")
	testkit.OK(r.t, app.Start())
	r.expect("alert app-path-down A ended")

	r.mark(events.RolledBack, "A")
	r.expect("discarded A")
	testkit.OK(r.t, app.Stop())
	r.expect("alert app-path-down")
	r.says("the last run was A, which was discarded")
}

func TestAutostartTurnedOnBetweenRunsAlertsOnceAndEndsOnce(t *testing.T) {
	r := newFixture(t, gate.Plain)
	r.Deployment.SetProfile("Default", sim.Profile{AutoStart: true, Default: true})
	r.expect("alert unsafe-replicat")
	r.says("autostart")
	r.expect()
	r.Deployment.SetProfile("Default", sim.Profile{Default: true})
	r.expect("alert unsafe-replicat ended")
}
