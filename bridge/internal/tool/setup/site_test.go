package setup_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// blogEnv is the published pattern's environment, with the rule stop, under which setup opens no database.
var blogEnv = map[string]string{
	"OGG_BASE_URL": "https://default", "OGG_USERNAME": sim.AdminUser, "OGG_PASSWORD": sim.AdminPassword,
	"OGG_SOURCE_ALIAS": sim.Alias, "OGG_CHECKPOINT_TABLE": sim.CheckpointTable, "INSTALL_USER": sim.InstallUser,
	"SRC_SCHEMA": sim.SourceSchema, "TGT_SCHEMA": sim.TargetSchema, "EBR_TABLE": sim.OrdersTable, "EBRGATE_CONFLICT": "stop",
}

// load reads blogEnv with some NAME=value changes, and a gates file unless it is empty.
func load(t testing.TB, gatesFile string, changes ...string) *config.Config {
	t.Helper()
	env := testkit.Env(blogEnv, changes...)
	if gatesFile != "" {
		env["EBRGATE_CONFIG"] = testkit.TempFile(t, "gates.yaml", gatesFile)
	}
	site, err := config.Load(config.NewEnv(env))
	testkit.OK(t, err)
	return site
}

// A world is simulated sites, reached by their names as hosts, and a real bus.
type world struct {
	t      testing.TB
	sim    *sim.World
	sites  map[string]*sim.Site
	nats   *bustest.Server
	bus    *bus.Bus
	config *config.Config

	// What the last run of setup reported.
	steps    []string
	warnings bytes.Buffer
}

func newWorld(t testing.TB, site *config.Config) *world {
	w := &world{t: t, sim: sim.NewWorld(sim.Options{Manual: true}), sites: map[string]*sim.Site{}, nats: bustest.Start(t), config: site}
	t.Cleanup(w.sim.Close)
	w.bus = w.nats.Connect()
	for _, name := range site.Deployments {
		added, err := w.sim.AddSite(string(name))
		testkit.OK(t, err)
		added.Deployment.Set(func(s *sim.Switches) { s.NeedsTrandata = true })
		added.Deployment.AddAlias("Network", "net", nil)
		w.sites[string(name)] = added
	}
	return w
}

// oneSite is a world of one site, with the published pattern's settings.
func oneSite(t testing.TB, changes ...string) (*world, *sim.Site) {
	w := newWorld(t, load(t, "", changes...))
	return w, w.sites["default"]
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/info/status") {
		w.sim.Step() // a manual simulator moves only when it is told to
	}
	return w.sites[r.URL.Hostname()].Deployment.RoundTrip(r)
}

func (w *world) runSetup(change ...func(*setup.Options)) error {
	w.steps = nil
	w.warnings.Reset()
	o := setup.Options{
		Replicas: 1, Transport: w, StartTimeout: time.Minute, Log: slog.New(slog.NewTextHandler(&w.warnings, nil)),
		Step: func(change string) { w.steps = append(w.steps, change) },
	}
	for _, change := range change {
		change(&o)
	}
	defer w.settle()
	return setup.Run(w.t.Context(), w.config, w.bus, o)
}

func dryRun(o *setup.Options) { o.DryRun = true }

func (w *world) setUp() {
	w.t.Helper()
	testkit.OK(w.t, w.runSetup())
}

// changesNothing runs setup and returns its error, having seen that no deployment was asked for a change.
func (w *world) changesNothing(change ...func(*setup.Options)) error {
	w.t.Helper()
	before := w.changes()
	err := w.runSetup(change...)
	testkit.Equal(w.t, w.changes(), before)
	return err
}

func (w *world) changes() (n int) {
	for _, site := range w.sites {
		n += len(slices.DeleteFunc(site.Deployment.Requests(), func(r sim.Request) bool { return !r.Changes() }))
	}
	return n
}

func (w *world) wantRefusal(parts ...string) {
	w.t.Helper()
	for _, change := range []func(*setup.Options){dryRun, func(*setup.Options) {}} {
		testkit.Contains(w.t, fmt.Sprint(w.changesNothing(change)), append(parts, setup.ErrRefused.Error())...)
	}
}

func (w *world) settle() {
	w.t.Helper()
	if !w.sim.Settle() {
		w.t.Fatal("a change is going round in a loop")
	}
}

func (w *world) exec(site *sim.Site, user, sql string, args ...sim.Value) {
	w.t.Helper()
	simtest.Exec(w.t, site.DB, user, strings.ReplaceAll(sql, "ORDERS", sim.SourceTable), args...)
	w.settle()
}

func (w *world) insert(site *sim.Site, user string, order int) {
	w.t.Helper()
	simtest.InsertOrder(w.t, site.DB, user, order, "")
	w.settle()
}

// install marks a run around some work, and returns the SCN that releases it.
func (w *world) install(site *sim.Site, user, run string, end sim.Kind, work func()) sim.SCN {
	w.t.Helper()
	session := site.DB.Session(user)
	testkit.OK(w.t, session.Mark(sim.Start, run, ""))
	work()
	testkit.OK(w.t, session.Mark(end, run, ""))
	rows, err := site.DB.Session(sim.DBA).Query("SELECT SCN FROM EBRGATE.MARKER WHERE RUN_ID = :1 AND KIND = 'START'", run)
	testkit.OK(w.t, err)
	w.settle()
	return sim.SCN(rows[0]["SCN"].(int64))
}

func (w *world) release(site *sim.Site, replicat string, after sim.SCN) sim.State {
	w.t.Helper()
	testkit.OK(w.t, site.Deployment.Process(replicat).StartAfter(after))
	w.settle()
	return site.Deployment.Process(replicat).State()
}

// processes spells a deployment's processes as "NAME:trail:state".
func processes(site *sim.Site) string {
	var words []string
	for _, p := range site.Deployment.Processes() {
		words = append(words, fmt.Sprintf("%s:%s:%s", p.Name(), p.Snapshot().Trail, p.State()))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

const ready = "EBRAPPR:ea:running EBRAPPX:ea:running EBRINSR:ei:stopped EBRINSX:ei:running"

func remove(t testing.TB, site *sim.Site, resources ...string) {
	t.Helper()
	for _, resource := range resources {
		testkit.OK(t, site.Deployment.Do(http.MethodDelete, resource, nil))
	}
}

// reset empties the deployments, the databases and the bus.
func (w *world) reset() {
	testkit.OK(w.t, w.sim.Reset())
	for _, site := range w.sites {
		site.Deployment.Set(func(s *sim.Switches) { s.NeedsTrandata = true })
	}
	// NATS removes a deleted stream's files in the background. Deleted again before
	// that is done, the stream keeps its messages, so each round gets a server of its own.
	w.bus.Close()
	w.nats.Stop()
	w.nats = bustest.Start(w.t)
	w.loseBus()
}

func (w *world) loseBus() {
	streams := w.nats.JetStream()
	testkit.OK(w.t, streams.DeleteStream(w.t.Context(), events.InstallStream))
	testkit.OK(w.t, streams.DeleteStream(w.t.Context(), events.OutcomeStream))
	w.bus.Close()
	w.bus = w.nats.Connect()
}

// crashing lets nothing through from the nth call that is not a GET.
type crashing struct {
	next       http.RoundTripper
	at         int
	tookEffect bool

	mu      sync.Mutex
	crashed bool
}

func (c *crashing) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.crashed && r.Method != http.MethodGet {
		c.crashed = c.at == 0
		c.at--
		if c.crashed && c.tookEffect {
			if reply, err := c.next.RoundTrip(r); err == nil {
				reply.Body.Close()
			}
		}
	}
	if c.crashed {
		return nil, context.Canceled
	}
	return c.next.RoundTrip(r)
}
