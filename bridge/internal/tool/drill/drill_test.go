package drill_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/drill"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func (r *rig) set(s sim.Switches) { r.Deployment.Set(func(to *sim.Switches) { *to = s }) }

func (r *rig) refuses(words string) {
	r.t.Helper()
	markers := len(testkit.Must(r.DB.Rows("EBRGATE.MARKER")))
	report, err := r.drill()
	if !errors.Is(err, drill.ErrRefused) || len(testkit.Must(r.DB.Rows("EBRGATE.MARKER"))) != markers {
		r.t.Fatalf("want a refusal before any marker, got %v", err)
	}
	testkit.Contains(r.t, err.Error(), words)
	r.verdicts(report, noneTested)
}

func TestASoundDeploymentPasses(t *testing.T) {
	t.Parallel()
	for name, switches := range map[string]sim.Switches{
		"23ai":          {},
		"terse replies": {Release19c: true, NoReplyData: true, NoStatusPosition: true, DottedSCNs: true},
		"rollovers":     {TrailFileTransactions: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.set(switches)
			r.passes()
			r.works()
			r.passes()
			r.applied(99)
		})
	}
}

// Each drill runs over a discarded run that really wrote, the worst that a trail can hold.
func TestEachBrokenAssumptionIsNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		switches       sim.Switches
		verdicts, says string
	}{
		"markers":         {sim.Switches{MarkersNotCaptured: true}, "X???????", "markers is broken. The trail has no locks"},
		"barrier":         {sim.Switches{AbortDoesNotFire: true}, "+X??++?+", "barrier is broken. A start by hand"},
		"skipped events":  {sim.Switches{SkippedEventsFire: true}, "+?X?????", "after is broken. Every release will block"},
		"after ignored":   {sim.Switches{AfterIgnored: true}, "+?X?????", "after is broken"},
		"abended ignored": {sim.Switches{AfterIgnoredWhenAbended: true}, "+++X++?+", "after-abend is broken. The held Replicat is abended"},
		"abended refused": {sim.Switches{AfterRefusedWhenAbended: true}, "+++X++?+", "after-abend is broken"},
		"fence":           {sim.Switches{StopDoesNotStop: true}, "+?+?X??+", "fence is broken. A release applies its run and goes on"},
		"report":          {sim.Switches{NoStopLine: true}, "+?+?+X?+", "report is broken. A release applies its run, but"},
		"conflicts":       {sim.Switches{ConflictRulesRefused: true}, "+??????X", "conflicts is broken. The installer path cannot run"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.install(1, events.RolledBack)
			r.World.Settle()
			r.set(c.switches)
			r.options.SkipDiscarded = true
			report, _ := r.drill()
			r.verdicts(report, c.verdicts)
			testkit.Contains(r.t, report.String(), c.says)
			r.idle()
			r.applied()
			if name != "markers" {
				testkit.Contains(r.t, r.history(0), "settled by dba: ebrgate drill ends its own empty run")
			}
			r.set(sim.Switches{})
			r.works()
		})
	}
}

// Only the time limit ends these releases, so it is short once the Replicat has read all there is.
func TestAReplicatThatNeverStopsIsNamedAndStopped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		switches sim.Switches
		verdicts string
	}{
		"no event fires":     {sim.Switches{AbortDoesNotFire: true, StopDoesNotStop: true}, "+?+?X??+"},
		"no markers, remote": {sim.Switches{MarkersNotCaptured: true}, "X???????"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "north", "south")
			r.set(c.switches)
			south := r.Sites[1].Deployment
			south.Set(func(s *sim.Switches) { *s = c.switches })
			r.options.Deployment = "south"
			d := r.open()
			d.Progress = func(line string) {
				if strings.Contains(line, "marked completed") {
					r.until("it runs", func() bool { return south.Process("EBRINSR").Snapshot().AtEnd })
					r.World.Settle()
					d.Timeout = time.Millisecond
				}
			}
			report, err := d.Run(t.Context())
			testkit.OK(r.t, err)
			r.verdicts(report, c.verdicts)
			r.set(sim.Switches{})
			south.Set(func(s *sim.Switches) { *s = sim.Switches{} })
			r.works()
		})
	}
}

func TestADiscardedRunThatIsNotSkippedIsNamed(t *testing.T) {
	r := newRig(t)
	r.set(sim.Switches{SkipsOnlyBarriers: true})
	report, err := r.drill()
	testkit.OK(r.t, err)
	r.verdicts(report, "++++++X+")
	testkit.Contains(r.t, report.String(), "skipped 3 transactions of 5", "discard is broken. The next release may apply a rolled-back install")
	r.idle()
}

func TestChangesAheadAreRefusedUntilAReleaseHasPassedThem(t *testing.T) {
	r := newRig(t)
	r.write(1)
	r.World.Settle()
	r.refuses("wrote outside any released run")
	r.install(2, events.Completed)
	r.install(3, events.RolledBack)
	r.set(sim.Switches{AbortDoesNotFire: true, AfterIgnored: true, SkipsOnlyBarriers: true})
	r.refuses("--skip-discarded")
	r.applied(2)

	r.set(sim.Switches{})
	r.install(4, events.Completed)
	r.until("the alert has ended", func() bool { return r.views()[0].Alerts == nil })
	r.passes()
	r.applied(2, 4)
}

func TestWhatHappensMeanwhileIsNotApplied(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*rig){
		"is writing":   func(r *rig) { r.write(1) },
		"someone else": func(r *rig) { r.install(1, events.RolledBack) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.set(sim.Switches{AbortDoesNotFire: true})
			r.on("-1: released", func() { meanwhile(r) })
			_, err := r.drill()
			testkit.Contains(r.t, fmt.Sprint(err), name)
			if r.applied(); r.views()[0].State != status.Idle {
				t.Fatalf("%+v", r.views())
			}
			r.refuses("--skip-discarded")
		})
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	plain := r.options
	plain.Gate.Mode = gate.Plain
	_, err := drill.Open(plain)
	testkit.Contains(r.t, fmt.Sprint(err), "refused: gate default is plain")

	r.mark(events.Started, "REAL")
	r.refuses("busy with run REAL")
	testkit.OK(r.t, r.open().Finish(t.Context()))
	if v := r.views()[0]; v.Run != "REAL" || len(testkit.Must(r.DB.Rows("EBRGATE.MARKER"))) != 1 {
		t.Fatalf("finish touched a real run: %+v", v)
	}
	held := r.Deployment.Process("EBRINSR")
	held.AbendAfter(0, "OGG-01296", "Error mapping")
	testkit.OK(r.t, r.DB.Session(sim.InstallUser).Mark(sim.Complete, "REAL", ""))
	r.until("blocked", func() bool { return r.views()[0].State == status.Blocked })
	r.refuses("is blocked (abended)")

	r.stop["tailer"]()
	r.until("the tailer is gone", func() bool { return !r.bus.Tailed(t.Context(), "default") })
	r.refuses("no tailer is running")
	testkit.OK(r.t, r.Deployment.Process("EBRAPPX").Stop())
	r.refuses("EBRAPPX is stopped")
}

func TestAnExtractThatRefusesTheRulesIsNamed(t *testing.T) {
	r := newRig(t)
	r.set(sim.Switches{ConflictRulesRefused: true})
	extract := r.Deployment.Process("EBRINSX")
	testkit.OK(r.t, errors.Join(extract.Stop(), extract.Start()))
	report, _ := r.drill()
	r.verdicts(report, "???????X")
}

func TestAnInterruptLeavesTheGateIdle(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"-1 marked started", "-1 marked completed", "-2: held", "is abended", "-3 marked completed"} {
		t.Run(moment, func(t *testing.T) {
			r := newRig(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			r.on(moment, interrupt)
			if report, err := r.open().Run(ctx); err == nil || err.Error() != "interrupted" || report.Passed() {
				t.Fatalf("%v\n%s", err, report)
			}
			r.works()
		})
	}
}

func TestFinishEndsTheRunOfAKilledDrill(t *testing.T) {
	r := newRig(t)
	r.set(sim.Switches{AbortDoesNotFire: true})
	killed := make(chan struct{})
	r.options.Progress = func(line string) {
		if strings.Contains(line, "SCN asked 0") { // the plain start has run on
			close(killed)
			runtime.Goexit()
		}
	}
	go r.open().Run(t.Context()) //nolint:errcheck // it never returns
	<-killed
	r.options.Progress = nil
	r.refuses("EBRGATE_DEPLOYMENT=default ebrgate drill --finish --gate default")
	testkit.OK(r.t, r.open().Finish(t.Context()))
	r.works()
}

// The way out that the manual gives for a Replicat that cannot leave the abended state.
func TestRecreatingTheReplicatEndsItsAbend(t *testing.T) {
	r := newRig(t)
	r.install(1, events.Completed)
	r.set(sim.Switches{AfterRefusedWhenAbended: true})
	report, _ := r.drill()
	r.verdicts(report, "+++X++?+")
	testkit.OK(r.t, r.Deployment.Do(http.MethodDelete, "/replicats/EBRINSR", nil))
	r.setUp()
	r.until("the alerts have ended", func() bool { return r.views()[0].Alerts == nil })
	r.works(1)
}

func TestEveryDeploymentIsLeftIdle(t *testing.T) {
	r := newRig(t, "north", "south")
	r.options.Deployment = "south" // where the Extract cannot be asked
	r.passes()

	r.set(sim.Switches{AfterIgnored: true}) // in north
	report, err := r.drill()
	testkit.Contains(r.t, fmt.Sprint(err), "deployment north: blocked")
	r.verdicts(report, "+?+?++?+")
	r.set(sim.Switches{})
	r.works()

	r.stop["north"]()
	r.refuses("no actuator is running for deployment north")
}

func TestTheTranscriptQuotesNoMessage(t *testing.T) {
	r := newRig(t)
	r.Deployment.Process("EBRINSR").AbendAfter(0, "OGG-01296", "Error mapping "+rowText+" as scott, tiger")
	report, err := r.drill()
	testkit.Contains(r.t, fmt.Sprint(err), rowText)
	r.verdicts(report, "+???????")
	transcript := report.Transcript("1.0")
	testkit.Contains(r.t, transcript, "ebrgate 1.0", "report OGG-01373 OGG-00996 OGG-01296 OGG-01668", "ended by an error")
	for _, secret := range []string{rowText, "tiger", sim.AdminPassword, sim.BridgePassword, "127.0.0.1"} {
		if strings.Contains(transcript, secret) {
			t.Errorf("%q is in:\n%s", secret, transcript)
		}
	}
	r.works()
}
