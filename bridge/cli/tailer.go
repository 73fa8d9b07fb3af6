package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
	"github.com/ebrgate/ebrgate/bridge/internal/service/ingress"
	"github.com/ebrgate/ebrgate/bridge/internal/service/monitor"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
)

func tailerCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "tailer",
		Short: "Publish the source databases' markers to NATS, until stopped",
		Long: `Polls each source database and publishes its gates' markers, in order and once.
It keeps no state, so it can be killed at any time, and two can run at once.

It waits for a database or a NATS server that is away. It exits with 1 if a
marker is missing, the marker table went backwards, or a stream was recreated.

With EBRGATE_INGRESS_ADDR it also takes plain gates' events over HTTP, for which
it needs no database.`,
		Example: `  ORACLE_DSN=db:1521/src ORACLE_USER=ebrgate_tailer ORACLE_PASSWORD_FILE=password ebrgate tailer`,
		Args:    cobra.NoArgs,
		RunE: a.withSite(func(ctx context.Context, site *config.Config) error {
			return a.runServices(ctx, func(s *services) error {
				listens, err := s.addIngress(site)
				if err != nil {
					return err
				}
				if listens && !expectsDatabase(site) {
					a.log.Info("no database is configured, so no marker rows are read")
					return nil
				}
				if err := s.addTailer(site); !errors.Is(err, tailer.ErrNothingToTail) {
					return err
				}
				if !listens {
					return usageError(fmt.Errorf("%w; for events over HTTP, set EBRGATE_INGRESS_ADDR", tailer.ErrNothingToTail))
				}
				return nil
			})
		}),
	}
}

func (s *services) addTailer(site *config.Config) error {
	t, err := tailer.Open(site, sourceDriver, s.bus, s.log)
	if err != nil {
		return err
	}
	s.add(func(ctx context.Context) error {
		defer t.Close()
		return t.Run(ctx)
	}, monitor.Tailer(t))
	return nil
}

// addIngress adds the HTTP endpoint for events, if the settings ask for one.
func (s *services) addIngress(site *config.Config) (listens bool, err error) {
	settings, err := site.Ingress()
	if err != nil || settings.Addr == "" {
		return false, err
	}
	endpoint, err := ingress.Listen(ingress.Options{Ingress: settings, Gates: site.Gates, Bus: s.bus, Log: s.log})
	if err != nil {
		return false, err
	}
	s.add(endpoint.Run, metrics.Part{Name: "ingress", Ready: s.bus.Connected})
	return true, nil
}

// expectsDatabase is false for the published pattern's environment file, which
// implies marker rows by naming a table, but names no database to read them from.
func expectsDatabase(site *config.Config) bool {
	for _, source := range site.OwnSources() {
		for _, g := range site.GatesOf(source.Name) {
			if g.Markers == config.PackageMarkers || site.HasOracle(source.Name) {
				return true
			}
		}
	}
	return false
}
