package demo

import (
	"context"
	"fmt"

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

// checkNoLoop checks what the rows cannot show, since a change that came back would
// write the same value: Replicats have applied only the other region's own changes here.
func (r region) checkNoLoop(theirs int) action {
	return func(context.Context) error {
		if n := len(r.source.db.Applied()); n != theirs {
			return fmt.Errorf("%w: %d changes were applied in %s, but %s made %d", ErrWrong, n, r.source.label, r.target.label, theirs)
		}
		markers, err := r.target.db.Rows("EBRGATE.MARKER")
		if len(markers) > 0 {
			return fmt.Errorf("%w: %d markers reached %s", ErrWrong, len(markers), r.target.label)
		}
		return err
	}
}
