package cli

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/service/ingress"
	"github.com/ebrgate/ebrgate/bridge/internal/service/monitor"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
	"github.com/ebrgate/ebrgate/events"
)

// An intake is the two ways in which install events reach the bus through this process.
type intake struct {
	tailer   *tailer.Tailer  // nil if no database is read
	endpoint *ingress.Server // nil unless configured
}

// openIntake returns a usage error that wraps [tailer.ErrNothingToTail] if the settings ask for neither.
func (a *app) openIntake(site *config.Config, b *bus.Bus) (in intake, err error) {
	settings, err := site.Ingress()
	if err != nil {
		return in, err
	}
	listens := settings.Addr != ""
	if listens && !expectsDatabase(site) {
		a.log.Info("no database is configured, so no marker rows are read")
	} else if in.tailer, err = tailer.Open(site, sourceDriver, b, a.log); errors.Is(err, tailer.ErrNothingToTail) {
		if !listens {
			return in, usageError(fmt.Errorf("%w; for events over HTTP, set EBRGATE_INGRESS_ADDR", err))
		}
	} else if err != nil {
		return in, err
	}
	if !listens {
		return in, nil
	}

	o := ingress.Options{Addr: settings.Addr, TLS: settings.TLS, Modes: map[events.Gate]gate.Mode{}, Bus: b, Log: a.log}
	for _, g := range site.Gates {
		o.Modes[g.Name] = g.Mode
	}
	for _, p := range settings.Publishers {
		o.Tokens = append(o.Tokens, ingress.Token{Secret: p.Token.Reveal(), Gates: p.Gates})
	}
	if in.endpoint, err = ingress.Listen(o); err != nil {
		in.Close()
		return intake{}, err
	}
	return in, nil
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

// Run returns once ctx ends or either part fails.
func (in intake) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	if in.tailer != nil {
		parts.Go(func() error { return in.tailer.Run(ctx) })
	}
	if in.endpoint != nil {
		parts.Go(func() error { return in.endpoint.Run(ctx) })
	}
	return parts.Wait()
}

// parts are what there is to monitor of an intake.
func (in intake) parts(b *bus.Bus) (parts []metrics.Part) {
	if in.tailer != nil {
		parts = append(parts, monitor.Tailer(in.tailer))
	}
	if in.endpoint != nil {
		parts = append(parts, metrics.Part{Name: "ingress", Ready: b.Connected})
	}
	return parts
}

func (in intake) Close() {
	if in.tailer != nil {
		in.tailer.Close()
	}
}
