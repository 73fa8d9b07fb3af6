package gate

import (
	"slices"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// discardFenced changes nothing: the run stays behind its barrier, and the next release skips it.
func (d *decision) discardFenced() *Step {
	if step := d.shut(); step != nil {
		return step
	}
	if d.of(Replicat).Status.State == gg.Missing {
		return d.block(*d.unsafeReplicat())
	}
	d.Barriers, d.Tally = 0, Tally{}
	return d.settle(events.Discarded)
}

// releaseFenced makes the first start call.
func (d *decision) releaseFenced() *Step {
	if step := first(d.shut, d.safeReplicat); step != nil {
		return step
	}
	if !d.Run.Skipping {
		if step := first(d.heldWhole, d.captured, d.appCaughtUp); step != nil {
			return step
		}
	}
	d.Run.Judged = d.Rest
	return d.startAfter()
}

// startAfter skips all before the run, or, at an operator's word, all but its fence.
func (d *decision) startAfter() *Step {
	after := d.Run.Window.StartSCN
	if d.Run.Skipping {
		after = d.Run.Window.EndSCN
	}
	return d.call(Call{Verb: Start, Process: d.spec.Replicat, After: gg.SCN(after)})
}

// ours reports whether a life was started for this run.
func (d *decision) ours(l gg.Life) bool {
	return l.After == gg.SCN(d.Run.Window.StartSCN) || d.Run.Skipping && l.After == gg.SCN(d.Run.Window.EndSCN)
}

// followFenced takes a release from its first start call to its proof.
func (d *decision) followFenced() *Step {
	if step := d.need(Look{Status, Replicat}); step != nil {
		return step
	}
	r := d.of(Replicat)
	switch {
	case r.Status.State == gg.Missing:
		return d.block(*d.unsafeReplicat())
	case !r.Status.State.Down():
		return d.applying()
	case d.Block.Sticky && d.Run.Judged.shows(r.Status):
		return d.stay()
	case d.Run.Judged.shows(r.Status) && d.seen.Now.Before(d.Call.At.Add(d.grace())) && d.Call.Refusal.Cause == "":
		return d.await(d.Waiting) // the status may still be that of the life before
	}
	now, step := d.mark()
	if step != nil {
		return step
	}
	was := d.Run.Judged
	fresh := r.Lives[slices.IndexFunc(r.Lives, func(l gg.Life) bool { return l.ID == was.Life })+1:]
	d.Run.Judged = now
	if now.Position != was.Position && !d.accounted(was, fresh) {
		d.Run.Inside = true
		return d.moved(was, now)
	}
	if proof := d.proof(now); proof != nil && d.Block.Cause != events.ReplicatMoved {
		return d.released(*proof, now)
	}
	if p := d.abend(was, fresh); p != nil && d.Block.Cause != events.ReplicatMoved {
		return d.halt(*p)
	}
	if d.Block.Sticky {
		return d.stay()
	}
	if len(fresh) > 0 && !now.LastStarted.Equal(was.LastStarted) {
		d.Call.At = time.Time{} // at once: while it is down past a barrier, any start would apply
	}
	return first(d.safeReplicat, d.startAfter)
}

// accounted reports whether only this run's own lives can have moved the Replicat.
func (d *decision) accounted(was Mark, fresh []gg.Life) bool {
	r := d.of(Replicat)
	if !r.LivesComplete && len(fresh) == len(r.Lives) {
		return false // a life in between has aged out
	}
	if !slices.ContainsFunc(fresh, d.ours) {
		return !d.Run.Inside && d.onlyOpened(was, fresh)
	}
	fenced := false
	for _, life := range fresh {
		switch {
		case d.ours(life):
			fenced = fenced || life.Fence
			d.Run.Inside = !fenced
		case d.Run.Inside || !d.stopsAtBarrier(life):
			return false
		}
	}
	return true
}

// proof is the life of ours that stopped cleanly at the fence.
func (d *decision) proof(now Mark) *gg.Life {
	r := d.of(Replicat)
	for i, life := range r.Lives {
		clean := len(life.Errors) == 0 && (i < len(r.Lives)-1 || r.Status.State == gg.Stopped)
		if d.ours(life) && life.Fence && clean && now.Position != d.Rest.Position {
			return &life
		}
	}
	return nil
}

func (d *decision) released(proof gg.Life, now Mark) *Step {
	// Only a release in one life has a skip count that starts at the last fence.
	whole := proof.After == gg.SCN(d.Run.Window.StartSCN)
	if whole && d.Barriers > 0 && d.Call.Repeats == 0 && proof.Skipped != nil && *proof.Skipped > d.Barriers && d.alerting(events.StrayChanges) < 0 {
		return d.alert(problem(events.StrayChanges, "%s wrote outside any run; this release skipped those transactions (%d), so the target lacks them",
			d.spec.User, *proof.Skipped-d.Barriers))
	}
	d.Run.Skipping = !whole
	d.Rest, d.Passed, d.Barriers = now, d.Run.Fence, 2 // the one after this fence, and the one before the next start
	d.Tally, d.Strays = Tally{}, false
	return d.settle(events.Released)
}
