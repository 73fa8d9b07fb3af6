package nats_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A site is the shipped cluster and leaf node around one simulated deployment, with
// a plain gate, default, and a fenced one, crew.
type site struct {
	*bustest.Topology
	hub, leaf string // their URLs
	sandbox   *sandbox.Sandbox
	config    *config.Config
	orders    int
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func startSite(t *testing.T) *site {
	s := &site{Topology: bustest.StartCluster(t)}
	leaf := s.Leaf(s.Hubs[1].Leaves, s.Hubs[2].Leaves)
	s.Run(leaf)
	s.hub, s.leaf = s.Hubs[0].URL, leaf.URL
	s.sandbox = testkit.Must(sandbox.Start(sandbox.Options{Dir: t.TempDir(), GatesFile: "testdata/gates.yaml"}))
	t.Cleanup(s.sandbox.Close)
	env := s.sandbox.Env()
	env["EBRGATE_WATCH_INTERVAL"] = "1s"
	s.config = testkit.Must(config.Load(config.NewEnv(env)))

	b := s.dial(t, s.hub, bustest.Setup)
	testkit.OK(t, setup.Run(deadline(t), s.config, b, setup.Options{Log: testkit.Quiet, Step: func(string) {}}))
	far := s.Connect(s.leaf, bustest.Viewer)
	testkit.Eventually(t, func() error { return far.Verify(t.Context()) })
	return s
}

// dial connects as the commands do, from their variables. The test fails if NATS denies the connection anything.
func (s *site) dial(t *testing.T, url string, user bustest.User) *bus.Bus {
	env := s.sandbox.Env()
	maps.Copy(env, s.Login(url, user))
	o := testkit.Must(connect.BusOptions(config.NewEnv(env)))
	o.Log = slog.New(slog.NewTextHandler(noViolations{t, user}, nil))
	b := testkit.Must(bus.Connect(o))
	t.Cleanup(b.Close)
	return b
}

type noViolations struct {
	t    *testing.T
	user bustest.User
}

func (w noViolations) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "Violation") {
		w.t.Errorf("%s lacks a right: %s", w.user, line)
	}
	return len(line), nil
}

// A service is a tailer or an actuator.
type service interface {
	Run(context.Context) error
	Ready() error
}

func (s *site) services(t *testing.T, url string) []service {
	log := testkit.Quiet
	tails := testkit.Must(tailer.Open(s.config, sandbox.Driver, s.dial(t, url, bustest.Tailer), log))
	t.Cleanup(tails.Close)
	return []service{tails, actuator.New(actuator.Options{
		Specs: s.config.Specs("default"), Bus: s.dial(t, url, bustest.Actuator), GoldenGate: testkit.Must(connect.GoldenGate(s.config, "default")), Log: log,
	})}
}

// run starts services, and returns a function that waits for them to end.
func run(ctx context.Context, services []service) (wait func() []error) {
	errs := make([]error, len(services))
	var running sync.WaitGroup
	for i, service := range services {
		running.Go(func() { errs[i] = service.Run(ctx) })
	}
	return func() []error {
		running.Wait()
		return errs
	}
}

func awaitReady(t *testing.T, services []service) {
	t.Helper()
	for _, service := range services {
		testkit.Eventually(t, service.Ready)
	}
}

// serve runs both services until the test ends.
func (s *site) serve(t *testing.T, url string) {
	services := s.services(t, url)
	wait := run(t.Context(), services)
	t.Cleanup(func() { testkit.OK(t, errors.Join(wait()...)) })
	awaitReady(t, services)
}

// mark is `ebrgate mark --wait`, as the operator.
func (s *site) mark(t *testing.T, url string, gate events.Gate, kind events.InstallKind, run events.RunID) error {
	b := s.dial(t, url, bustest.Operator)
	client := testkit.Must(installer.Open(installer.Options{
		Site: s.config, Gate: testkit.Must(s.config.Gate(string(gate))), Log: testkit.Quiet,
		Driver: sandbox.Driver, Dial: func() (*bus.Bus, error) { return b, nil },
	}))
	defer client.Close()
	m, err := client.Mark(deadline(t), kind, run)
	if err == nil {
		_, err = client.Wait(deadline(t), m)
	}
	return err
}

// write has a gate's installer insert an order that names the run.
func (s *site) write(t *testing.T, gate events.Gate, run events.RunID) {
	s.orders++
	session := s.sandbox.DB.Session(testkit.Must(s.config.Gate(string(gate))).User)
	testkit.OK(t, session.Exec(fmt.Sprintf("INSERT INTO %s (ORDER_ID, INSTALL_RUN_ID) VALUES (%d, '%s')", sim.SourceTable, s.orders, run)))
}

func (s *site) wantAtTarget(t *testing.T, run events.RunID, want bool) {
	t.Helper()
	got := false
	for _, row := range testkit.Must(s.sandbox.DB.Rows(sim.TargetTable)) {
		got = got || row["INSTALL_RUN_ID"] == string(run)
	}
	if got != want {
		t.Errorf("run %s is at the target: %t, want %t", run, got, want)
	}
}
