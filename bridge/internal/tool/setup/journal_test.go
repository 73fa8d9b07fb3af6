package setup_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/sim"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// runActuator runs the real actuator, which calls afterChange once each of its changes has had its effect.
func (w *world) runActuator(afterChange func()) {
	o, err := w.config.GoldenGateOptions("default")
	testkit.OK(w.t, err)
	o.Transport = transport(func(r *http.Request) (*http.Response, error) {
		reply, err := w.RoundTrip(r)
		w.sim.Settle()
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/command") {
			afterChange()
		}
		return reply, err
	})
	client, err := gg.New(o)
	testkit.OK(w.t, err)
	rig.RunActuator(w.t, w.config, "default", w.nats.Connect(), client)
}

// fencedSite is a world whose fenced gate is set up, and whose database a tailer can reach.
func fencedSite(t *testing.T) (*world, *sim.Site) {
	w, site := oneSite(t)
	dsn, err := site.DB.Listen()
	testkit.OK(t, err)
	w.config = load(t, "", "ORACLE_DSN="+dsn, "ORACLE_USER="+sim.BridgeUser, "ORACLE_PASSWORD="+sim.BridgePassword, "EBRGATE_POLL_IDLE=25ms")
	w.setUp()
	return w, site
}

func (w *world) runTailer() { rig.RunTailer(w.t, w.config, w.nats.Connect()) }

func (w *world) state() gate.State {
	record, err := journal.Of(w.bus, "default", "default").Load(w.t.Context())
	testkit.OK(w.t, err)
	return record.State
}

func (w *world) await(what string, done func(gate.State) bool) {
	w.t.Helper()
	testkit.Eventually(w.t, func() error {
		if state := w.state(); !done(state) {
			return fmt.Errorf("still waiting for %s: %+v", what, state)
		}
		return nil
	})
}

func (w *world) awaitHeld() {
	w.t.Helper()
	w.await("the hold", func(s gate.State) bool { return s.Stage() == gate.Held })
}

func (w *world) awaitSettled(run events.RunID) {
	w.t.Helper()
	w.await("the outcome", func(s gate.State) bool { return s.Last().Run == run })
}

func (w *world) announce(kind events.InstallKind, run events.RunID) {
	_, err := w.bus.PublishInstall(w.t.Context(), events.Install{ID: fmt.Sprint(run, kind), Source: "/test", Kind: kind, Gate: "default", Run: run})
	testkit.OK(w.t, err)
}

func (w *world) plainRun(site *sim.Site, order int, end events.InstallKind) {
	w.t.Helper()
	run := events.RunID(fmt.Sprint("RUN_", order))
	w.announce(events.Started, run)
	w.awaitHeld()
	w.insert(site, sim.InstallUser, order)
	w.announce(end, run)
	w.awaitSettled(run)
}

func TestSetupNeverRacesARebuild(t *testing.T) {
	w, site := oneSite(t, "EBRGATE_MODE=plain")
	w.setUp()
	var runs, unfinished atomic.Int32
	w.runActuator(func() {
		before := w.changes()
		err := setup.Run(t.Context(), w.config, w.bus, setup.Options{Transport: w})
		if runs.Add(1); err != nil && strings.Contains(err.Error(), "left to the actuator") {
			unfinished.Add(1)
		} else if err != nil && t.Context().Err() == nil {
			t.Error(err)
		}
		if w.changes() != before {
			t.Error("setup made a change")
		}
	})
	w.plainRun(site, 1, events.RolledBack)
	if runs.Load() < 5 || unfinished.Load() < 3 {
		t.Errorf("setup ran %d times, and %d with a process missing", runs.Load(), unfinished.Load())
	}
	testkit.OK(t, w.changesNothing())
	testkit.Equal(t, processes(site), strings.ReplaceAll(ready, ":ei:", ":ej:"))
	w.plainRun(site, 2, events.Completed)
	testkit.Equal(t, simtest.Orders(t, site.DB, sim.TargetTable), "2")
}

func TestAPlainGatesNewProcessesApplyNoSettledRun(t *testing.T) {
	for name, gone := range map[string][]string{"Replicat": {"/replicats/EBRINSR"}, "both": {"/replicats/EBRINSR", "/extracts/EBRINSX"}} {
		t.Run(name, func(t *testing.T) {
			w, site := oneSite(t, "EBRGATE_MODE=plain")
			site.Deployment.Set(func(s *sim.Switches) { s.Release19c = true }) // 19c does not report old trail files
			w.setUp()
			w.runActuator(func() {})
			w.plainRun(site, 1, events.RolledBack)
			w.plainRun(site, 2, events.Completed)
			remove(t, site, gone...)
			w.setUp()
			w.plainRun(site, 3, events.Completed)
			testkit.Equal(t, simtest.Orders(t, site.DB, sim.TargetTable), "2 3")
		})
	}
}

func TestAFencedGateGoesOnWithNewProcesses(t *testing.T) {
	w, site := fencedSite(t)
	w.runTailer()
	w.runActuator(func() {})
	for order, gone := range [][]string{nil, {"/replicats/EBRINSR"}, {"/replicats/EBRINSR", "/extracts/EBRINSX"}} {
		remove(t, site, gone...)
		w.setUp()
		run := fmt.Sprint("RUN_", order)
		w.install(site, sim.InstallUser, run, sim.Complete, func() { w.insert(site, sim.InstallUser, order) })
		w.awaitSettled(events.RunID(run))
	}
	testkit.Equal(t, simtest.Orders(t, site.DB, sim.TargetTable), "0 1 2")
}

func TestARunThatBeganWithoutAnExtractIsNeverHeld(t *testing.T) {
	w, site := fencedSite(t)
	remove(t, site, "/replicats/EBRINSR", "/extracts/EBRINSX")
	testkit.OK(t, site.DB.Session(sim.InstallUser).Mark(sim.Start, "A", "")) // the bus does not have this marker yet
	w.insert(site, sim.InstallUser, 1)
	site.Deployment.Inject(sim.Fault{Path: "/activeTransactions", Answer: sim.LoseRequest})
	testkit.Contains(t, fmt.Sprint(w.runSetup()), "admit runs")
	w.setUp()
	testkit.Equal(t, w.state().CaptureStart() <= events.SCN(site.DB.SCN()), true)

	w.runTailer()
	w.runActuator(func() {})
	w.await("the block", gate.State.Blocked)
	testkit.Equal(t, w.state().Stage(), gate.Starting)

	remove(t, site, "/replicats/EBRINSR", "/extracts/EBRINSX")
	w.wantRefusal("has a run in progress and its Extract EBRINSX is gone")
}

func TestAReleaseIsNotBegunAgainByANewReplicat(t *testing.T) {
	w, site := fencedSite(t)
	w.runTailer()
	w.runActuator(func() {})
	site.Deployment.Process("EBRINSR").AbendAfter(4, "OGG-01296", "Error mapping.")
	w.install(site, sim.InstallUser, "A", sim.Complete, func() {
		for order := range 4 {
			w.insert(site, sim.InstallUser, order)
		}
	})
	w.await("the block", gate.State.Blocked)
	remove(t, site, "/replicats/EBRINSR")
	w.wantRefusal("would apply its first changes again")
}

func TestMovingFromPlainToFenced(t *testing.T) {
	w, site := oneSite(t, "EBRGATE_MODE=plain")
	testkit.OK(t, site.CreatePlain())
	testkit.OK(t, w.changesNothing())
	testkit.Equal(t, fmt.Sprint(w.steps), "[join gate default as plain]")

	w.config = load(t, "")
	w.wantRefusal("Replicat EBRINSR in deployment default lacks the rules", "set the mode to plain")
	testkit.Equal(t, w.state().Mode(), gate.Plain)
	remove(t, site, "/replicats/EBRINSR", "/extracts/EBRINSX")
	w.setUp()
	testkit.Equal(t, w.state().Mode(), gate.Fenced)
	gateWorks(w, site, site)
}

func TestALostBusNeedsAMarker(t *testing.T) {
	w, site := oneSite(t)
	w.setUp()
	gateWorks(w, site, site)
	w.loseBus()
	testkit.Contains(t, fmt.Sprint(w.changesNothing()), "--after-marker")
	testkit.OK(t, w.changesNothing(func(o *setup.Options) {
		o.AfterMarker = map[setup.GateAt]uint64{{Deployment: "default", Gate: "default"}: 4}
	}))
	testkit.Equal(t, w.state().Marker(), 4)
}

func TestADryRunLeavesTheBusAlone(t *testing.T) {
	w, _ := oneSite(t)
	w.loseBus()
	testkit.OK(t, w.changesNothing(dryRun))
	testkit.Contains(t, fmt.Sprint(w.steps), "create the streams", "join gate default as fenced")
	testkit.Equal(t, errors.Is(w.bus.Verify(t.Context()), bus.ErrNotSetUp), true)
}
