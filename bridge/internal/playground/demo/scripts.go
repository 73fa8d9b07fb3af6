package demo

import (
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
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

func oneRegion(r region) []step { return append(publishedCases(r), liveTraffic(r)...) }

// publishedCases are the published pattern's two test cases, and then an install whose release must skip the discarded one.
func publishedCases(r region) []step {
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
		"A DBA decides that order 2 stays as it is. Run RUN_003 changes order 1, and its release skips the discarded run.",
		[]action{r.decide(events.Keep), r.mark(events.Started, "RUN_003"), r.setText(sim.InstallUser, 1, later), r.mark(events.Completed, "RUN_003")},
		orders{1: later, 2: aborted}, orders{1: later, 2: null},
	}}
}

// The orders that the backfills work on. Those below are shown one by one.
const firstBulk, middleBulk, lastBulk = 1001, 1501, 2000

// liveTraffic follows the published cases, whose order 2 stays different.
func liveTraffic(r region) []step {
	const backfilled, sold, migrated, added = "BACKFILLED", "SOLD", "MIGRATED", 3
	all, firstHalf, secondHalf := span{firstBulk, lastBulk, 1}, span{firstBulk, middleBulk - 1, 1}, span{middleBulk, lastBulk, 1}
	inHold, inRelease := span{firstBulk, lastBulk, 40}, span{firstBulk + 20, lastBulk, 40}
	source, target := orders{1: later, 2: aborted}, orders{1: later, 2: null}
	held := orders{added: sold}.with(all, backfilled).with(inHold, sold)
	released := held.with(inRelease, sold)
	return []step{{
		"Run RUN_004 backfills 1,000 orders and adds order 3. The application sells some of them, and order 3 too, which has to wait.",
		[]action{
			r.insertAll(sim.AppUser, all), r.mark(events.Started, "RUN_004"), r.setAll(sim.InstallUser, all, backfilled), r.insertAll(sim.InstallUser, only(added)),
			r.setEach(sim.AppUser, inHold, sold), r.setText(sim.AppUser, added, sold),
		},
		source.and(held), target.with(all, null).with(inHold, sold),
	}, {
		"The run completes while the application goes on selling. Nobody helps, nothing stops, and the rows are verified.",
		[]action{together(r.mark(events.Completed, "RUN_004"), r.setEach(sim.AppUser, inRelease, sold)), r.expectAgreement(2)},
		source.and(released), target.and(released),
	}, {
		"Run RUN_005 fails halfway through a migration. It is discarded, and what it leaves on the source is counted.",
		[]action{r.mark(events.Started, "RUN_005"), r.setAll(sim.InstallUser, firstHalf, migrated), r.mark(events.RolledBack, "RUN_005")},
		source.and(released).with(firstHalf, migrated), target.and(released),
	}, {
		"Run RUN_006 resumes it, and does only the second half. The target gets both.",
		[]action{
			r.start("RUN_006", marker.Details{Resumes: "RUN_005"}), r.setAll(sim.InstallUser, secondHalf, migrated), r.mark(events.Completed, "RUN_006"),
			r.expectAgreement(2),
		},
		source.and(released).with(all, migrated), target.and(released).with(all, migrated),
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
