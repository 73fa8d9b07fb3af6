package nats_test

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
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
	rig       *rig.Rig
	orders    int
}

func startSite(t *testing.T) *site {
	s := &site{Topology: bustest.StartCluster(t)}
	leaf := s.Leaf(s.Hubs[1].Leaves, s.Hubs[2].Leaves)
	s.Run(leaf)
	s.hub, s.leaf = s.Hubs[0].URL, leaf.URL
	s.rig = rig.New(t, rig.Options{Env: []string{"EBRGATE_WATCH_INTERVAL=1s", "EBRGATE_CONFLICT=stop"}})
	s.rig.Configure(testkit.ReadFile(t, "testdata/gates.yaml"))

	b := s.dial(t, s.hub, bustest.Setup)
	testkit.OK(t, setup.Run(testkit.Context(t), s.rig.Config(), b, setup.Options{Driver: sandbox.Driver, Log: testkit.Quiet, Step: func(string) {}}))
	far := s.Connect(s.leaf, bustest.Viewer)
	testkit.Eventually(t, func() error { return far.Verify(t.Context()) })
	return s
}

// dial connects as the commands do, from their variables. The test fails if NATS denies the connection anything.
func (s *site) dial(t *testing.T, url string, user bustest.User) *bus.Bus {
	env := s.rig.Vars()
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

func (s *site) runActuator(t *testing.T, url string) rig.Service {
	return rig.RunActuator(t, s.rig.Config(), "default", s.dial(t, url, bustest.Actuator), testkit.Must(connect.GoldenGate(s.rig.Config(), "default")))
}

func (s *site) runServices(t *testing.T, url string) []rig.Service {
	return []rig.Service{rig.RunTailer(t, s.rig.Config(), s.dial(t, url, bustest.Tailer)), s.runActuator(t, url)}
}

// serve runs both services until the test ends, and returns once they are ready.
func (s *site) serve(t *testing.T, url string) []rig.Service {
	t.Helper()
	services := s.runServices(t, url)
	for _, service := range services {
		testkit.Eventually(t, service.Ready)
	}
	return services
}

// mark is `ebrgate mark --wait`, as the operator.
func (s *site) mark(t *testing.T, url string, gate events.Gate, kind events.InstallKind, run events.RunID) error {
	b := s.dial(t, url, bustest.Operator)
	client := testkit.Must(installer.Open(installer.Options{
		Site: s.rig.Config(), Gate: testkit.Must(s.rig.Config().Gate(string(gate))), Log: testkit.Quiet,
		Driver: sandbox.Driver, Dial: func() (*bus.Bus, error) { return b, nil },
	}))
	defer client.Close()
	m, err := client.Mark(testkit.Context(t), kind, run)
	if err == nil {
		_, err = client.Wait(testkit.Context(t), m)
	}
	return err
}

// write has a gate's installer insert an order that names the run.
func (s *site) write(t *testing.T, gate events.Gate, run events.RunID) {
	s.orders++
	session := s.rig.DB.Session(testkit.Must(s.rig.Config().Gate(string(gate))).User)
	testkit.OK(t, session.Exec(fmt.Sprintf("INSERT INTO %s (ORDER_ID, INSTALL_RUN_ID) VALUES (%d, '%s')", sim.SourceTable, s.orders, run)))
}

func (s *site) wantAtTarget(t *testing.T, run events.RunID, want bool) {
	t.Helper()
	got := false
	for _, row := range testkit.Must(s.rig.DB.Rows(sim.TargetTable)) {
		got = got || row["INSTALL_RUN_ID"] == string(run)
	}
	if got != want {
		t.Errorf("run %s is at the target: %t, want %t", run, got, want)
	}
}
