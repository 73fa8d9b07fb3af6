package gate

import (
	"cmp"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// alone goes on only if no other run can have written to a plain gate's trail.
func (d *decision) alone() *Step {
	if d.Mode != Plain {
		return nil
	}
	rival := d.Run.Rival
	if d.Settling() && !d.Run.Vouched {
		if step := d.need(Look{Fact: LaterRun}); step != nil {
			return step
		}
		rival = cmp.Or(rival, d.seen.Later)
	}
	if rival == "" {
		return nil
	}
	return d.halt(problem(events.MixedRuns, "run %s was announced before run %s was settled, so both may be in one trail",
		rival.Display(), d.Run.ID.Display()))
}

// overtaken alerts when a run is announced while it is too late to block.
func (d *decision) overtaken(harm string) *Step {
	if d.Run.Vouched || d.Run.Rival != "" {
		return nil
	}
	if step := d.need(Look{Fact: LaterRun}); step != nil || d.seen.Later == "" {
		return step
	}
	d.Run.Rival = d.seen.Later
	return d.alert(problem(events.MixedRuns, "run %s was announced while run %s was being settled: what it writes before it is held may be %s",
		d.Run.Rival.Display(), d.Run.ID.Display(), harm))
}

// releasePlain starts the Replicat, proves the trail drained, and stops it again.
func (d *decision) releasePlain() *Step {
	if !d.Run.Judged.Known {
		if step := first(d.shut, d.alone, d.safeReplicat, d.heldWhole, d.fixFence, d.fixEnd, d.appCaughtUp); step != nil {
			return step
		}
		d.Run.Judged = d.Rest
		return d.startPlain()
	}
	if step := d.need(Look{Status, Replicat}); step != nil {
		return step
	}
	switch state := d.of(Replicat).Status.State; {
	case state == gg.Missing:
		return d.block(*d.unsafeReplicat())
	case !state.Down():
		d.landed(Start, d.spec.Replicat)
		return first(d.stopDrained, d.overtakenInRelease, d.applying)
	case d.Run.Drained:
		d.landed(Stop, d.spec.Replicat)
		return first(d.overtakenInRelease, d.releasedPlain)
	default:
		return d.restartPlain()
	}
}

// fixFence takes an SCN that is above all that has been committed.
func (d *decision) fixFence() *Step {
	if d.Run.Fence != 0 {
		return nil
	}
	if step := d.define(Extract); step != nil {
		return step
	}
	if d.of(Extract).Status.State == gg.Missing {
		return d.awaitCapture()
	}
	if step := d.need(Look{CurrentSCN, Extract}); step != nil {
		return step
	}
	d.Run.Fence = d.seen.SCN
	return nil
}

// fixEnd takes the trail's end once the Extract has read past the fence. Only an
// SCN proves that here, since no marker in the trail will stop a Replicat that is early.
func (d *decision) fixEnd() *Step {
	if d.Run.Write != nil {
		return nil
	}
	if step := d.need(Look{Status, Extract}); step != nil {
		return step
	}
	x := d.of(Extract)
	if x.Status.State != gg.Running {
		return d.awaitCapture()
	}
	if step := d.need(Look{Checkpoint, Extract}); step != nil {
		return step
	}
	switch {
	case max(x.Checkpoint.SCN, x.Status.SCN) > d.Run.Fence:
		if step := d.trailEnd(Extract, &d.Run.Write); step != nil {
			return step
		}
	case x.Checkpoint.SCN == 0 && x.Status.SCN == 0:
		return d.block(problem(events.NoProof, "GoldenGate gives no SCN for %s, so nothing proves that it has captured the run", d.spec.Extract))
	}
	if d.Run.Write == nil {
		return d.awaitCapture()
	}
	return nil
}

// stopDrained stops the Replicat once it is at the trail's end.
func (d *decision) stopDrained() *Step {
	r := d.of(Replicat)
	if !d.Run.Drained {
		if !reached(r.Status, d.Run.Write) {
			return nil
		}
		if step := d.need(Look{LogEnd, Replicat}); step != nil || !r.LogEnd {
			return step
		}
		d.Run.Drained = true
	}
	return d.call(Call{Verb: Stop, Process: d.spec.Replicat})
}

func (d *decision) releasedPlain() *Step {
	now, step := d.mark()
	if step != nil {
		return step
	}
	if !reached(d.of(Replicat).Status, d.Run.Write) { // it went down short of its checkpoint
		d.Run.Drained = false
		return d.pause(0)
	}
	if step := d.retally(); step != nil {
		return step
	}
	d.Run.Window.EndSCN = events.SCN(d.Run.Fence)
	d.Rest, d.Strays = now, false
	return d.settle(events.Released)
}

// restartPlain handles a Replicat that is down before it has drained the trail.
func (d *decision) restartPlain() *Step {
	if was := d.Run.Judged; !was.shows(d.of(Replicat).Status) {
		now, step := d.mark()
		if step != nil {
			return step
		}
		d.landed(Start, d.spec.Replicat)
		d.Run.Judged, d.Rest, d.Call.At = now, now, time.Time{}
		if p := d.abend(was, d.of(Replicat).Lives); p != nil {
			return d.halt(*p)
		}
	}
	if d.Call.is(Start, d.spec.Replicat) && !d.Call.At.IsZero() && d.Call.Refusal.Cause == "" {
		return first(d.overtakenInRelease, d.startPlain) // it may be about to run, so it is too late to block
	}
	return first(d.alone, d.startPlain)
}

func (d *decision) startPlain() *Step { return d.call(Call{Verb: Start, Process: d.spec.Replicat}) }

func (d *decision) overtakenInRelease() *Step { return d.overtaken("applied with it") }
