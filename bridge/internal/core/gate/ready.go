package gate

import (
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// heldWhole goes on only if the hold has lasted, or makes up for the checks of one that the run never had.
func (d *decision) heldWhole() *Step {
	if d.Run.Held {
		return d.sameExtract()
	}
	return first(d.capturing, d.wholeRun)
}

// sameExtract finds an Extract that was created again in the hold, since a new one begins at its own birth.
func (d *decision) sameExtract() *Step {
	if d.Run.Registered == 0 || !d.local(Extract) {
		return nil
	}
	if step := d.define(Extract); step != nil {
		return step
	}
	now := d.of(Extract).Definition.Registered
	if now <= d.Run.Registered {
		return nil
	}
	d.Run.Registered = now // a retry accepts it
	return d.halt(problem(events.NotCapturing, "%s was created again while run %s was held, so some of the run's changes may not be in the trail",
		d.spec.Extract, d.Run.ID.Display()))
}

// pastFence reports whether an Extract has read all of the run's commits. Its
// checkpoint shows that on a busy source, and LOGEND on an idle one.
func (d *decision) pastFence(r Role) (bool, *Step) {
	if step := d.need(Look{Checkpoint, r}); step != nil || d.of(r).Checkpoint.SCN > d.Run.Fence {
		return step == nil, step
	}
	if step := d.need(Look{Status, r}); step != nil || d.of(r).Status.State != gg.Running {
		return false, step
	}
	if d.of(r).Status.SCN > d.Run.Fence {
		return true, nil
	}
	step := d.need(Look{LogEnd, r})
	return d.of(r).LogEnd, step
}

// captured goes on once a local installer Extract has written the whole run.
func (d *decision) captured() *Step {
	if !d.local(Extract) {
		return nil
	}
	if x := d.of(Extract).Status; x.State == gg.Running && x.SCN > d.Run.Fence {
		return nil // a status that is at hand spares the look at the checkpoint
	}
	if past, step := d.pastFence(Extract); past || step != nil {
		return step
	}
	return d.awaitCapture()
}

func (d *decision) awaitCapture() *Step {
	if p := d.notCapturing(); p != nil {
		return d.block(*p)
	}
	return d.await(d.spec.Extract.String() + " to capture the end of the run")
}

func (d *decision) appPathDown() (*Problem, *Step) {
	for _, r := range []Role{AppExtract, AppReplicat} {
		if !d.local(r) {
			continue
		}
		if step := d.need(Look{Status, r}); step != nil {
			return nil, step
		}
		if state := d.of(r).Status.State; state.Down() {
			return new(problem(events.AppPathDown, "the app path is down: %s is %s", d.spec.Process(r), state)), nil
		}
	}
	return nil, nil
}

// appCaughtUp goes on once the app path has applied all that came before the
// fence, since the run's rows may depend on those.
func (d *decision) appCaughtUp() *Step {
	if d.Run.Forced {
		return nil
	}
	if p, step := d.appPathDown(); step != nil {
		return step
	} else if p != nil {
		return d.block(*p)
	}
	if d.local(AppExtract) && d.Run.AppWrite == nil {
		past, step := d.pastFence(AppExtract)
		if step != nil {
			return step
		}
		if !past {
			return d.await("the app path: " + d.spec.AppExtract.String() + " to reach the end of the run")
		}
		if step := d.trailEnd(AppExtract, &d.Run.AppWrite); step != nil {
			return step
		}
	}
	if !d.local(AppReplicat) || reached(d.of(AppReplicat).Status, d.Run.AppWrite) {
		return nil
	}
	if d.Run.AppWrite == nil || d.of(AppReplicat).Status.Position == nil { // LOGEND can be early, so it comes second
		if step := d.need(Look{LogEnd, AppReplicat}); step != nil || d.of(AppReplicat).LogEnd {
			return step
		}
	}
	return d.await("the app path: " + d.spec.AppReplicat.String() + " to catch up")
}

// trailEnd notes where an Extract that has read past the fence writes. That is
// done once, or the reader of a busy trail would never catch up.
func (d *decision) trailEnd(r Role, end **gg.Position) *Step {
	x := d.of(r)
	if x.Checkpoint.SCN > d.Run.Fence && x.Checkpoint.Write != nil {
		*end = x.Checkpoint.Write
		return nil
	}
	step := d.need(Look{WritePosition, r})
	*end = x.WritePosition
	return step
}

func reached(s gg.Status, end *gg.Position) bool {
	return end != nil && s.Position != nil && s.Position.Compare(*end) >= 0
}
