package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/bus/datadir"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/console"
	"github.com/ebrgate/ebrgate/bridge/internal/service/monitor"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
)

func serveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run all of a site's services and its bus in one process, until stopped",
		Long: `Runs the tailer, an actuator for each deployment, the console, and a NATS server that
keeps its streams in EBRGATE_DATA_DIR. The server listens on loopback and needs a
token. The other commands read both from that directory, so run them as the same
user. With NATS_URL set, it uses that bus and starts none.

On a new site, start it and then run "ebrgate setup". The data directory holds the
journal: keep it on a local disk, and never put an older copy back.`,
		Example: `  ebrgate serve &
  ebrgate setup`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			b, closeBus, err := a.siteBus(cmd.Context())
			if err != nil {
				return err
			}
			defer closeBus()
			s, err := a.openServices(site, b)
			if err != nil {
				return err
			}
			defer s.intake.Close()
			if s.console, err = a.openConsole(a.env, b); err != nil {
				return err
			}
			return a.monitored(cmd.Context(), b, s.Run, s.parts(b)...)
		},
	}
}

// siteBus is the bus that NATS_URL names, or else one that it starts in the data directory.
func (a *app) siteBus(ctx context.Context) (_ *bus.Bus, closeBus func(), err error) {
	if a.env.HasNATS() {
		b, err := a.connectBusPatiently()
		return b, b.Close, err
	}
	dir, err := a.env.DataDir()
	if err != nil {
		return nil, nil, err
	}
	server, err := datadir.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	b, err := a.connectBus()
	if err != nil {
		server.Close()
		return nil, nil, err
	}
	closeBus = func() {
		b.Close()
		server.Close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute) // a stop must not leave one stream of the two
	defer cancel()
	if _, err := b.CreateStreams(ctx, 1); err != nil {
		closeBus()
		return nil, nil, err
	}
	a.log.Info("the bus is running", "url", server.URL(), "dir", dir)
	return b, closeBus, nil
}

// services are all that a site runs on its bus.
type services struct {
	intake    intake
	actuators []*actuator.Actuator
	console   *console.Console
}

func (a *app) openServices(site *config.Config, b *bus.Bus) (s services, err error) {
	for _, d := range site.Deployments {
		if len(site.Specs(d)) == 0 {
			continue
		}
		act, err := a.newActuator(site, d, b)
		if err != nil {
			return s, err
		}
		s.actuators = append(s.actuators, act)
	}
	if ingress, err := site.Ingress(); err == nil && ingress.Addr == "" && !expectsDatabase(site) {
		a.log.Info("no database is configured, so gates take only the events that are published to them")
		return s, nil
	}
	if s.intake, err = a.openIntake(site, b); errors.Is(err, tailer.ErrNothingToTail) {
		err = nil // `mark` publishes to such gates
	}
	return s, err
}

func (s services) parts(b *bus.Bus) []metrics.Part {
	parts := s.intake.parts(b)
	for _, act := range s.actuators {
		parts = append(parts, monitor.Actuator(act))
	}
	return append(parts, metrics.Part{Name: "console", Ready: s.console.Ready})
}

// Run returns once ctx ends or any service fails.
func (s services) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.intake.Run(ctx) })
	parts.Go(func() error { return s.console.Run(ctx) })
	for _, act := range s.actuators {
		parts.Go(func() error { return act.Run(ctx) })
	}
	return parts.Wait()
}
