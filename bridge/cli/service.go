package cli

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/listener"
	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
)

// monitored runs a service, and answers for its parts on the metrics address if one is set.
func (a *app) monitored(ctx context.Context, b *bus.Bus, run func(context.Context) error, parts ...metrics.Part) error {
	addr, err := a.env.MetricsAddr()
	if err != nil {
		return err
	}
	if addr == "" {
		return run(ctx)
	}
	port, err := listener.Listen(listener.Options{
		Name: "the metrics endpoint", Setting: "EBRGATE_METRICS_ADDR", Addr: addr,
		Handler: metrics.Handler(version(), b, parts...), Log: a.log,
	})
	if err != nil {
		return err
	}
	a.log.Info("serving metrics", "url", port.URL()+"/metrics")
	return beside(ctx, port.Run, run)
}

// beside keeps a server up for as long as run takes.
func beside(ctx context.Context, server, run func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return server(ctx) })
	both.Go(func() error {
		defer stop()
		return run(ctx)
	})
	return both.Wait()
}
