// Package rig is a simulated site for tests: a sandbox and its settings. It runs
// ebrgate there, plays installers, and judges by the targets' rows and the outcomes.
//
// [Rig.SetUp] and [Rig.Serve] run ebrgate inside the test's process. [Rig.Start] and
// [Rig.Must] run the real binary, for a package whose TestMain calls [Main]:
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	r := rig.New(t, rig.Options{})
//	r.Must("setup")
//	r.Start("tailer")
//	actuator := r.Start("actuator")
//	run := r.Gate("default").Hold("RUN_001")
//	actuator.Kill()
//	run.Complete()
//	r.Start("actuator")
//	r.Check()
//
// A rig is safe for concurrent use. What cannot be done, or is not done in time,
// fails its test. All that it starts listens on loopback and ends with the test.
package rig

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// Options say what a rig holds. The zero value is one site with one fenced gate.
type Options struct {
	Mode  gate.Mode
	Sites []string // each a database and a deployment; with several, call [Rig.Configure]
	NATS  string   // the URL of a bus that admits anyone; by default the rig runs one
	Env   []string // NAME=value, over the sandbox's variables

	Patience time.Duration // with any one wait; a minute if zero
}

// A Rig is a sandbox, and the processes and runs that a test has started in it.
type Rig struct {
	*sandbox.Sandbox
	Bus       *bus.Bus
	JetStream jetstream.JetStream // for doing what ebrgate never would

	t        testing.TB
	dir      string
	patience time.Duration
	outcomes outcomeLog

	mu        sync.Mutex
	env       map[string]string
	config    *config.Config
	processes []*Process
	runs      []*Run
	orders    int64 // the last key given out
}

// New starts a sandbox. It runs no command, not even setup.
func New(t testing.TB, o Options) *Rig {
	t.Helper()
	r := &Rig{t: t, dir: t.TempDir(), patience: cmp.Or(o.Patience, testkit.Patience), orders: firstOrder - 1}
	var err error
	r.Sandbox, err = sandbox.Start(sandbox.Options{Dir: r.dir, Mode: o.Mode, Sites: o.Sites})
	r.OK(err)
	t.Cleanup(r.Close)
	r.env = r.Env()
	r.env["NATS_URL"] = cmp.Or(o.NATS, r.env["NATS_URL"])
	r.Setenv(o.Env...)

	r.Bus, err = bus.Connect(bus.Options{URL: r.NATS(), Log: testkit.Quiet})
	r.OK(err)
	t.Cleanup(r.Bus.Close)
	r.JetStream = bustest.JetStream(t, r.NATS(), nats.ReconnectWait(100*time.Millisecond))
	r.outcomes.reader = bustest.NewOutcomeReader(t, r.JetStream)
	t.Cleanup(r.finish)
	return r
}

// OK is [testkit.OK] for the rig's test.
func (r *Rig) OK(err error) {
	r.t.Helper()
	testkit.OK(r.t, err)
}

// Vars returns the variables that a command is given.
func (r *Rig) Vars() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.env)
}

// NATS is the URL of the bus.
func (r *Rig) NATS() string { return r.Vars()["NATS_URL"] }

// Setenv changes the settings of the processes that start from now on.
func (r *Rig) Setenv(entries ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env = testkit.Env(r.env, entries...)
	var err error
	r.config, err = config.Load(config.NewEnv(r.env))
	r.OK(err)
}

// Config is the settings as the processes read them.
func (r *Rig) Config() *config.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.config
}

// Configure gives later processes a gates file, and provisions what it names.
func (r *Rig) Configure(yaml string) {
	r.t.Helper()
	r.Setenv("EBRGATE_CONFIG=" + testkit.WriteFile(r.t, filepath.Join(r.dir, "gates.yaml"), yaml))
	r.OK(r.Provision(r.Config()))
}

// Region returns the site of a name.
func (r *Rig) Region(name events.Deployment) sandbox.Site {
	r.t.Helper()
	i := slices.IndexFunc(r.Sites, func(s sandbox.Site) bool { return s.Deployment.Name() == string(name) })
	if i < 0 {
		r.t.Fatalf("the rig has no site %s", name)
	}
	return r.Sites[i]
}

// Deployments is the section of a gates file that reaches every site.
func (r *Rig) Deployments() string {
	section := "deployments:\n"
	for _, s := range r.Sites {
		section += fmt.Sprintf("  %s: {url: %q, distribution_url: %[2]q, receiver_url: %q, receiver_alias: net, username: %s, password_env: OGG_PASSWORD}\n",
			s.Deployment.Name(), s.URL, strings.Replace(s.URL, "http", "ws", 1), sim.AdminUser)
	}
	return section
}

// Login is the keys, for a source's {...} in a gates file, that reach a site's database.
func (r *Rig) Login(site events.Deployment) string {
	return fmt.Sprintf("dsn: %q, user: %s, password_env: ORACLE_PASSWORD, alias: %s", r.Region(site).DSN, sim.BridgeUser, sim.Alias)
}

// TargetLogin is the keys, for a target's {...} in a gates file, that reach a site's database.
func (r *Rig) TargetLogin(site events.Deployment) string {
	return fmt.Sprintf("dsn: %q, user: %s, password_env: EBRGATE_TARGET_PASSWORD, alias: %s", r.Region(site).DSN, sim.RepairUser, sim.Alias)
}

// FanOut configures the gate default, with its source at the first site and these targets.
func (r *Rig) FanOut(targets ...string) *Gate {
	r.t.Helper()
	source := events.Deployment(r.Deployment.Name())
	var entries []string
	for _, target := range targets {
		entries = append(entries, target+": {"+r.TargetLogin(events.Deployment(target))+"}")
	}
	r.Configure(r.Deployments() + fmt.Sprintf("sources:\n  %s: {%s, targets: {%s}}\ngates:\n  default: {user: %s}\n",
		source, r.Login(source), strings.Join(entries, ", "), sim.InstallUser))
	return r.Gate("default")
}

// InBothModes runs a scenario for each kind of gate, in parallel with other tests.
func InBothModes(t *testing.T, scenario func(*testing.T, gate.Mode)) {
	t.Parallel()
	for _, mode := range []gate.Mode{gate.Fenced, gate.Plain} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			scenario(t, mode)
		})
	}
}

// Await is [testkit.Await] with the rig's patience.
func (r *Rig) Await(what string, done func() bool) {
	r.t.Helper()
	r.eventually(testkit.Condition(what, done))
}

func (r *Rig) eventually(try func() error) {
	r.t.Helper()
	r.OK(testkit.Poll(r.patience, try))
}

// Until waits for a channel to close, but not for too long and not past the end
// of the test. Unlike [Rig.Await] it can be called from a fault's hook.
func (r *Rig) Until(closed <-chan struct{}) {
	select {
	case <-closed:
	case <-r.t.Context().Done():
	case <-time.After(r.patience):
		r.t.Errorf("waited %s for a signal", r.patience)
	}
}
