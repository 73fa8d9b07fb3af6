package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/resolve"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// firstOrder is above the orders and run ids that a script uses.
const firstOrder = 101

// Traffic keeps runs going through every gate until ctx ends, and then returns nil.
// Of each four, two complete, one rolls back, and one meets a conflict and stays
// blocked until the demo resolves it. Each run is held for holdTime, which is at most ten seconds.
func (s *Demo) Traffic(ctx context.Context, holdTime time.Duration) error {
	regions := s.regions()
	for n := 0; ; n++ {
		order := firstOrder + n
		err := runActions(ctx, regions[n%len(regions)].install(order, n/len(regions)%4, holdTime)...)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is no fault
		}
		if err != nil {
			return fmt.Errorf("order %d: %w", order, err)
		}
	}
}

func (r region) install(order, turn int, holdTime time.Duration) []action {
	const newer = "APPLICATION_VALUE"
	run := events.RunID(fmt.Sprint("RUN_", order))
	actions := []action{
		r.insert(order), r.mark(events.Started, run), r.setText(sim.InstallUser, order, installed), sleep(holdTime), r.expect(order, null),
	}
	switch turn {
	case 1:
		actions = append(actions, r.mark(events.RolledBack, run), r.expect(order, null))
	case 3:
		actions = append(actions, r.setText(sim.AppUser, order, newer), expectError(r.mark(events.Completed, run), installer.ErrBlocked),
			sleep(3*holdTime), r.skip, expectError(r.mark(events.Completed, run), installer.ErrContrary), r.expect(order, newer))
	default:
		actions = append(actions, r.mark(events.Completed, run), r.expect(order, installed))
	}
	return append(actions, sleep(holdTime))
}

func expectError(act action, want error) action {
	return func(ctx context.Context) error {
		if err := act(ctx); !errors.Is(err, want) {
			return errors.Join(fmt.Errorf("%w: the run should have been %q", ErrWrong, want.Error()), err)
		}
		return nil
	}
}

func (r region) expect(order int, text string) action {
	return func(ctx context.Context) error {
		if err := r.demo.awaitQuiet(ctx); err != nil {
			return err
		}
		have, err := r.target.read()
		if err == nil && have[order] != text {
			return fmt.Errorf("%w: %s holds %q and should hold %q", ErrWrong, r.target.label, have[order], text)
		}
		return err
	}
}

// skip is `ebrgate resolve skip`.
func (r region) skip(ctx context.Context) error {
	facts, err := status.Load(ctx, journal.Of(r.demo.Bus, r.gate.Path.Targets[0].Deployment, r.gate.Name))
	if err != nil {
		return err
	}
	resolution := events.Resolution{Action: events.Skip, By: "the demo", Reason: "the application's value is the newer one"}
	return resolve.Request{Shown: facts, Resolution: resolution}.Record(ctx, r.demo.Bus)
}
