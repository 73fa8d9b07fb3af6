package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A step is what happens, and what the first region's source and target must hold afterwards.
type step struct {
	title          string
	actions        []action
	source, target orders
}

// The texts that the installers write.
const (
	installed = "NEW_STATUS_VALUE"
	aborted   = "ABORTED_STATUS_VALUE"
	later     = "LATER_STATUS_VALUE"
)

// oneRegion is the published pattern's two test cases, and then an install whose release must skip the discarded one.
func oneRegion(r region) []step {
	return []step{{
		"The application inserts order 1. It reaches the target at once.",
		[]action{r.insert(1)},
		orders{1: null}, orders{1: null},
	}, {
		"Run RUN_001 starts, and the installer sets the text. The change is held.",
		[]action{r.mark(events.Started, "RUN_001"), r.setText(sim.InstallUser, 1, installed)},
		orders{1: installed}, orders{1: null},
	}, {
		"The run completes. Its change is released, and the gate shuts again.",
		[]action{r.mark(events.Completed, "RUN_001")},
		orders{1: installed}, orders{1: installed},
	}, {
		"The application inserts order 2.",
		[]action{r.insert(2)},
		orders{1: installed, 2: null}, orders{1: installed, 2: null},
	}, {
		"Run RUN_002 sets its text, then rolls back. The change is discarded.",
		[]action{r.mark(events.Started, "RUN_002"), r.setText(sim.InstallUser, 2, aborted), r.mark(events.RolledBack, "RUN_002")},
		orders{1: installed, 2: aborted}, orders{1: installed, 2: null},
	}, {
		"Someone starts the held Replicat by hand. It stops at a barrier, with nothing applied.",
		[]action{r.startByHand},
		orders{1: installed, 2: aborted}, orders{1: installed, 2: null},
	}, {
		"Run RUN_003 changes order 1 and completes. Its release skips the discarded run.",
		[]action{r.mark(events.Started, "RUN_003"), r.setText(sim.InstallUser, 1, later), r.mark(events.Completed, "RUN_003")},
		orders{1: later, 2: aborted}, orders{1: later, 2: null},
	}}
}

func twoRegions(n, s region) []step {
	return []step{{
		"The application inserts order 1 in north and order 2 in south. Each reaches the other region.",
		[]action{n.insert(1), s.insert(2)},
		orders{1: null, 2: null}, orders{1: null, 2: null},
	}, {
		"Run RUN_001 starts in north, and the installer sets a text. The change is held in south.",
		[]action{n.mark(events.Started, "RUN_001"), n.setText(sim.InstallUser, 1, installed)},
		orders{1: installed, 2: null}, orders{1: null, 2: null},
	}, {
		"The run completes. Its change reaches south and does not come back, and south gets no marker.",
		[]action{n.mark(events.Completed, "RUN_001"), n.demo.awaitQuiet, n.checkNoLoop(1)},
		orders{1: installed, 2: null}, orders{1: installed, 2: null},
	}, {
		"A session in north sets its own tag and inserts order 3. It stays there.",
		[]action{n.insertTagged(3)},
		orders{1: installed, 2: null, 3: null}, orders{1: installed, 2: null},
	}, {
		"Run RUN_002 sets a text in south, then rolls back. The change is discarded in north.",
		[]action{s.mark(events.Started, "RUN_002"), s.setText(sim.InstallUser, 2, aborted), s.mark(events.RolledBack, "RUN_002")},
		orders{1: installed, 2: null, 3: null}, orders{1: installed, 2: aborted},
	}, {
		"Someone starts the held Replicat in north by hand. It stops at a barrier, with nothing applied.",
		[]action{s.startByHand},
		orders{1: installed, 2: null, 3: null}, orders{1: installed, 2: aborted},
	}}
}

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
