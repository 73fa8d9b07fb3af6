// Package demo plays the published pattern's test cases and installs under traffic through the real tailer,
// NATS and actuator, against the simulator. All that it shows is read from those
// parts, and the demo fails as soon as a table is not as it should be.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A Demo is a sandbox that is set up, with its services running. It reads
// nothing of the caller's environment.
type Demo struct {
	Sandbox *sandbox.Sandbox
	Site    *config.Config
	Bus     *bus.Bus

	dial    func() (*bus.Bus, error)
	clients map[events.Deployment]*gg.Client
	cleanup []func()
}

var quiet = slog.New(slog.DiscardHandler)

// Start builds a demo of one region, or of two that replicate to each other.
func Start(ctx context.Context, regions int) (_ *Demo, err error) {
	s := &Demo{clients: map[events.Deployment]*gg.Client{}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	dir, err := os.MkdirTemp("", "ebrgate-demo-")
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = os.RemoveAll(dir) })
	env, err := s.build(dir, regions)
	if err != nil {
		return nil, err
	}
	nats, err := connect.BusOptions(env)
	if err != nil {
		return nil, err
	}
	nats.Log = quiet
	s.dial = func() (*bus.Bus, error) { return bus.Connect(nats) }
	if s.Bus, err = s.dial(); err != nil {
		return nil, err
	}
	s.onClose(s.Bus.Close)
	if err := setup.Run(ctx, s.Site, s.Bus, setup.Options{Driver: sandbox.Driver, Log: quiet}); err != nil {
		return nil, fmt.Errorf("set up: %w", err)
	}
	return s, s.serve(ctx)
}

func (s *Demo) build(dir string, regions int) (env config.Env, err error) {
	o := sandbox.Options{Dir: dir}
	if regions == 2 {
		o.Sites = []string{north, south}
	}
	if s.Sandbox, err = sandbox.Start(o); err != nil {
		return env, err
	}
	s.onClose(s.Sandbox.Close)
	vars := s.Sandbox.Env()
	vars["EBRGATE_WATCH_INTERVAL"] = "1s" // so that the console counts the rows of a short hold
	env = config.NewEnv(vars)
	if regions == 2 {
		file := filepath.Join(dir, "gates.yaml")
		if err := os.WriteFile(file, activeActive(s.Sandbox.Sites[0], s.Sandbox.Sites[1]), 0o600); err != nil {
			return env, err
		}
		env = env.WithFile(file)
	}
	if s.Site, err = config.Load(env); err != nil {
		return env, err
	}
	return env, s.Sandbox.Provision(s.Site)
}

const north, south = "north", "south"

// activeActive is the gates file of two regions, each the other's target and each with a gate of its own name.
func activeActive(n, s sandbox.Site) []byte {
	deployments, sources, gates := "deployments:\n", "sources:\n", "gates:\n"
	for _, pair := range [][2]sandbox.Site{{n, s}, {s, n}} {
		own, other := pair[0], pair[1].Deployment.Name()
		name := own.Deployment.Name()
		prefix := strings.ToUpper(name[:1])
		deployments += fmt.Sprintf("  %s: {url: %q, username: %s, password_env: OGG_PASSWORD, receiver_url: %q, receiver_alias: %[1]s}\n",
			name, own.URL, sim.AdminUser, strings.Replace(own.URL, "http", "ws", 1))
		sources += fmt.Sprintf("  %s: {dsn: %q, user: %s, password_env: ORACLE_PASSWORD, tables: [%s], target_schema: %s,\n"+
			"    targets: {%s: {alias: %s}}, app: {extract: %sAPPX, replicat: %[8]sAPPR, trail: %.1[1]sa}}\n",
			name, own.DSN, sim.BridgeUser, sim.SourceTable, sim.SourceSchema, other, sim.Alias, prefix)
		gates += fmt.Sprintf("  %s: {source: %[1]s, user: %s, extract: %sINSX, replicat: %[3]sINSR, trail: %.1[1]si, conflict: stop}\n", name, sim.InstallUser, prefix)
	}
	return []byte(deployments + sources + gates)
}

// serve starts the tailer and an actuator for each deployment.
func (s *Demo) serve(ctx context.Context) error {
	t, err := tailer.Open(s.Site, sandbox.Driver, s.Bus, quiet)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var services errgroup.Group
	s.onClose(func() {
		stop()
		_ = services.Wait() // a service that failed has already made a step time out
		t.Close()
	})
	services.Go(func() error { return t.Run(ctx) })
	for _, d := range s.Site.Deployments {
		if s.clients[d], err = connect.GoldenGate(s.Site, d); err != nil {
			return err
		}
		act := actuator.New(actuator.Options{
			Specs: s.Site.Specs(d), Bus: s.Bus, GoldenGate: s.clients[d], Log: quiet,
			Ledgers: converge.OpenSite(s.Site, d, sandbox.Driver),
		})
		services.Go(func() error { return act.Run(ctx) })
	}
	return nil
}

func (s *Demo) onClose(undo func()) { s.cleanup = append(s.cleanup, undo) }

// Close stops everything and removes its files.
func (s *Demo) Close() {
	for _, undo := range slices.Backward(s.cleanup) {
		undo()
	}
	s.cleanup = nil
}

// ErrWrong means that a table or a process was not as the guarantees demand.
var ErrWrong = errors.New("wrong")
