package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// firstRun is above the orders and run ids that a script uses one by one.
const firstRun = 101

// Traffic follows [Demo.Play], and keeps runs going through every gate until ctx ends. It then
// returns nil. Each run is held for holdTime, which is at most ten seconds.
func (s *Demo) Traffic(ctx context.Context, holdTime time.Duration) error {
	regions := s.regions()
	for n := 0; ; n++ {
		r, run, order := regions[n%len(regions)], events.RunID(fmt.Sprint("RUN_", firstRun+n)), lastBulk+1+n
		actions := r.convergingRun(run, order, n%3, holdTime)
		if len(regions) > 1 {
			actions = r.stoppingRun(run, order, n/len(regions)%4, holdTime)
		}
		err := runActions(ctx, append(actions, sleep(holdTime))...)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being stopped is no fault
		}
		if err != nil {
			return fmt.Errorf("run %s: %w", run, err)
		}
	}
}

// convergingRun takes turns: a backfill under traffic, one that fails, and one that
// is blocked by the failed one's leftovers until the demo resumes them.
func (r region) convergingRun(run events.RunID, order, turn int, holdTime time.Duration) []action {
	const sold = "SOLD"
	rows := []span{{firstBulk, lastBulk, 1}, {firstBulk, middleBulk - 1, 1}, {middleBulk, lastBulk, 1}}[turn]
	actions := []action{
		r.start(run, marker.Details{Note: fmt.Sprint("CHG-", order)}), r.setAll(sim.InstallUser, rows, string(run)), r.insertAll(sim.InstallUser, only(order)),
		r.setText(sim.AppUser, order, sold), r.setEach(sim.AppUser, span{firstBulk, lastBulk, 100}, sold), sleep(holdTime), r.expect(order, ""),
	}
	switch turn {
	case 1:
		return append(actions, r.mark(events.RolledBack, run), r.expect(order, ""), sleep(holdTime))
	case 2:
		actions = append(actions, expectError(r.mark(events.Completed, run), installer.ErrBlocked), sleep(3*holdTime), r.decide(events.Resume))
	}
	return append(actions, r.mark(events.Completed, run), r.expectAgreement(2))
}

// stoppingRun is for active-active tables, which cannot converge. Of each four runs two complete,
// one rolls back, and one meets a conflict and stays blocked until the demo skips the rest.
func (r region) stoppingRun(run events.RunID, order, turn int, holdTime time.Duration) []action {
	const newer = "APPLICATION_VALUE"
	actions := []action{
		r.insert(order), r.mark(events.Started, run), r.setText(sim.InstallUser, order, installed), sleep(holdTime), r.expect(order, null),
	}
	switch turn {
	case 1:
		return append(actions, r.mark(events.RolledBack, run), r.expect(order, null))
	case 3:
		return append(actions, r.setText(sim.AppUser, order, newer), expectError(r.mark(events.Completed, run), installer.ErrBlocked),
			sleep(3*holdTime), r.skip, expectError(r.mark(events.Completed, run), installer.ErrContrary), r.expect(order, newer))
	default:
		return append(actions, r.mark(events.Completed, run), r.expect(order, installed))
	}
}
