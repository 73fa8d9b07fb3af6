// Package rig runs real ebrgate processes against the simulator and a NATS
// server, plays installers, and judges by the targets' rows and the outcomes.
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
	"log/slog"
	"maps"
	"os"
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
	r := &Rig{t: t, dir: t.TempDir(), patience: cmp.Or(o.Patience, time.Minute), orders: firstOrder - 1}
	var err error
	r.Sandbox, err = sandbox.Start(sandbox.Options{Dir: r.dir, Mode: o.Mode, Sites: o.Sites})
	r.OK(err)
	t.Cleanup(r.Close)
	r.env = r.Env()
	r.env["NATS_URL"] = cmp.Or(o.NATS, r.env["NATS_URL"])
	r.Setenv(o.Env...)

	r.Bus, err = bus.Connect(bus.Options{URL: r.NATS(), Log: slog.New(slog.DiscardHandler)})
	r.OK(err)
	t.Cleanup(r.Bus.Close)
	conn, err := nats.Connect(r.NATS(), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	r.OK(err)
	t.Cleanup(conn.Close)
	r.JetStream, err = jetstream.New(conn)
	r.OK(err)
	t.Cleanup(r.finish)
	return r
}

// OK fails the test if there is an error.
func (r *Rig) OK(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// NATS is the URL of the bus.
func (r *Rig) NATS() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.env["NATS_URL"]
}

// Setenv changes the settings of the processes that start from now on.
func (r *Rig) Setenv(entries ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env = overlay(r.env, entries)
	var err error
	r.config, err = config.Load(config.NewEnv(r.env))
	r.OK(err)
}

func overlay(env map[string]string, entries []string) map[string]string {
	env = maps.Clone(env)
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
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
	file := filepath.Join(r.dir, "gates.yaml")
	r.OK(os.WriteFile(file, []byte(yaml), 0o600))
	r.Setenv("EBRGATE_CONFIG=" + file)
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

// Await polls until done, and fails the test if that takes too long.
func (r *Rig) Await(what string, done func() bool) {
	r.t.Helper()
	if !r.poll(done) {
		r.t.Fatalf("waited %s for %s", r.patience, what)
	}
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

func (r *Rig) poll(done func() bool) bool {
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > r.patience {
			return false
		}
		time.Sleep(min(5*time.Millisecond+waited/4, 200*time.Millisecond))
	}
	return true
}
