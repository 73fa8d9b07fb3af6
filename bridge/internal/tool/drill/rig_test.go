package drill_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/drill"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

const patience = time.Minute

var quiet = testkit.Quiet

// A rig is a sandbox that is set up, with a tailer and an actuator for each deployment.
type rig struct {
	*sandbox.Sandbox
	t       *testing.T
	site    *config.Config
	bus     *bus.Bus
	dial    func() (*bus.Bus, error)
	stop    map[string]func() // the tailer, or a deployment's actuator
	options drill.Options
}

// newRig has the source in the first of its regions, and a target in each.
func newRig(t *testing.T, regions ...string) *rig {
	t.Parallel()
	r := &rig{t: t, stop: map[string]func(){}, Sandbox: testkit.Must(sandbox.Start(sandbox.Options{Dir: t.TempDir(), Sites: regions}))}
	t.Cleanup(r.Close)
	vars := r.Env()
	vars["EBRGATE_WATCH_INTERVAL"] = "200ms"
	if regions != nil {
		file := "deployments:\n"
		for i, name := range regions {
			url := r.Sites[i].URL
			file += fmt.Sprintf("  %s: {url: '%s', distribution_url: '%[2]s', receiver_url: 'ws%s', username: %s, password_env: OGG_PASSWORD}\n",
				name, url, strings.TrimPrefix(url, "http"), sim.AdminUser)
		}
		file += fmt.Sprintf("sources:\n  %s: {targets: {%s: {alias: srcAtp}}}\ngates:\n  default: {user: %s}\n",
			regions[0], strings.Join(regions, ": {alias: srcAtp}, "), sim.InstallUser)
		vars["EBRGATE_CONFIG"], vars["EBRGATE_DEPLOYMENT"] = filepath.Join(t.TempDir(), "gates.yaml"), regions[0]
		testkit.WriteFile(r.t, vars["EBRGATE_CONFIG"], file)
	}
	env := config.NewEnv(vars)
	r.site = testkit.Must(config.Load(env))
	r.dial = func() (*bus.Bus, error) {
		o := testkit.Must(connect.BusOptions(env))
		o.Log = quiet
		return bus.Connect(o)
	}
	r.bus = testkit.Must(r.dial())
	t.Cleanup(r.bus.Close)
	r.setUp()
	tail := testkit.Must(tailer.Open(r.site, sandbox.Driver, r.bus, quiet))
	t.Cleanup(func() { tail.Close() })
	r.serve("tailer", tail.Run, tail.Ready)
	for _, d := range r.site.Deployments {
		a := actuator.New(actuator.Options{Specs: r.site.Specs(d), Bus: r.bus, GoldenGate: testkit.Must(connect.GoldenGate(r.site, d)), Log: quiet})
		r.serve(string(d), a.Run, a.Ready)
	}
	r.options = drill.Options{
		Site: r.site, Gate: r.site.Gates[0], Deployment: r.site.Deployments[0], Driver: sandbox.Driver, Dial: r.dial, Log: quiet, By: "dba", Timeout: patience,
	}
	return r
}

func (r *rig) setUp() {
	testkit.OK(r.t, setup.Run(r.t.Context(), r.site, r.bus, setup.Options{Replicas: 1, Log: quiet}))
}

func (r *rig) serve(name string, run func(context.Context) error, ready func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			r.t.Errorf("%s: %v", name, err)
		}
	}()
	r.stop[name] = func() { cancel(); <-done }
	r.t.Cleanup(r.stop[name])
	r.until(name+" is ready", func() bool { return ready() == nil })
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("never: %s; %+v", what, r.views())
		}
	}
}

func (r *rig) views() []status.View {
	return status.Views(testkit.Must(status.Read(r.t.Context(), r.bus, status.Filter{})))
}

func (r *rig) open() *drill.Drill {
	d := testkit.Must(drill.Open(r.options))
	r.t.Cleanup(d.Close)
	return d
}

func (r *rig) drill() (*drill.Report, error) { return r.open().Run(r.t.Context()) }

// on acts in the drill's own goroutine, when it first says some words.
func (r *rig) on(words string, act func()) {
	r.options.Progress = func(line string) {
		if act != nil && strings.Contains(line, words) {
			act()
			act = nil
		}
	}
}

func (r *rig) mark(kind events.InstallKind, run events.RunID) {
	r.t.Helper()
	c := testkit.Must(installer.Open(installer.Options{Site: r.site, Gate: r.site.Gates[0], Driver: sandbox.Driver, Dial: r.dial, Log: quiet}))
	defer c.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	_, err := c.Wait(ctx, testkit.Must(c.Mark(ctx, kind, run)))
	testkit.OK(r.t, err)
}

const rowText = "PASSENGER_SMITH"

func (r *rig) write(order int) {
	testkit.OK(r.t, r.DB.Session(sim.InstallUser).Exec(fmt.Sprintf("INSERT INTO %s (ORDER_ID, STATUS_TEXT) VALUES (%d, '%s')", sim.SourceTable, order, rowText)))
}

// install is a real run, which writes one order.
func (r *rig) install(order int, end events.InstallKind) {
	r.t.Helper()
	run := events.RunID(fmt.Sprint("RUN_", order))
	r.mark(events.Started, run)
	r.write(order)
	r.mark(end, run)
}

// applied checks every change that any Replicat has ever made, by its order.
func (r *rig) applied(want ...int64) {
	r.t.Helper()
	for _, site := range r.Sites {
		var got []int64
		for _, change := range site.DB.Applied() {
			got = append(got, change.Row["ORDER_ID"].(int64))
		}
		if !slices.Equal(got, want) {
			r.t.Fatalf("orders %v were applied, want %v", got, want)
		}
	}
}

func (r *rig) idle() {
	r.t.Helper()
	for _, v := range r.views() {
		if v.State != status.Idle || v.Alerts != nil || v.Queued != nil {
			r.t.Fatalf("the gate is not idle: %+v", v)
		}
	}
	for _, site := range r.Sites {
		r.until("the held Replicat is down", func() bool { return site.Deployment.Process("EBRINSR").State() != sim.Running })
	}
}

// history is the outcomes and rulings after a place in the stream.
func (r *rig) history(after uint64) (text string) {
	testkit.OK(r.t, journal.Changes(r.t.Context(), r.bus, journal.Query{Rulings: true, After: after}, func(c journal.Change) error {
		text += status.Describe(c)
		return nil
	}))
	return text
}

// works takes a real run through, which must neither block nor alert.
func (r *rig) works(before ...int64) {
	r.t.Helper()
	r.idle()
	tip := testkit.Must(r.bus.Tip(r.t.Context()))
	r.install(99, events.Completed)
	r.applied(append(before, 99)...)
	if text := r.history(tip); strings.Count(text, "\n") != 2*len(r.Sites) {
		r.t.Fatalf("want held and released alone:\n%s", text)
	}
}

// verdicts checks a report against a letter for each assumption: + confirmed, X broken, ? not tested.
func (r *rig) verdicts(report *drill.Report, want string) {
	r.t.Helper()
	var got string
	for _, finding := range report.Findings {
		got += map[drill.Verdict]string{drill.Confirmed: "+", drill.Broken: "X", drill.NotTested: "?"}[finding.Verdict]
	}
	if got != want || report.Passed() != (want == allConfirmed) {
		r.t.Fatalf("verdicts %s, want %s:\n%s\n%s", got, want, report.Transcript("test"), r.history(0))
	}
}

const (
	allConfirmed = "++++++++"
	noneTested   = "????????"
)

func (r *rig) passes() {
	r.t.Helper()
	report, err := r.drill()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, report.Transcript("test"))
	}
	r.verdicts(report, allConfirmed)
}
