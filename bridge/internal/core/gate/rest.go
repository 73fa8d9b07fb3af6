package gate

import (
	"slices"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// shut goes on only if the held Replicat is down and accounted for.
func (d *decision) shut() *Step {
	if step := d.need(Look{Status, Replicat}); step != nil {
		return step
	}
	state := d.of(Replicat).Status.State
	if !state.Down() {
		if !d.Run.cutShort() {
			d.raise(d.running())
		}
		return d.call(Call{Verb: Stop, Process: d.spec.Replicat})
	}
	if d.Call.is(Stop, d.spec.Replicat) {
		d.Call = Call{}
	}
	if state != gg.Missing {
		if step := d.unmoved(); step != nil {
			return step
		}
	}
	return d.lower(events.ReplicatRunning)
}

func (d *decision) running() Problem {
	harm := "it may have applied held changes"
	if d.Mode == Fenced {
		harm = "its barrier keeps the held changes back"
	}
	return problem(events.ReplicatRunning, "%s was running although nothing is being released, and is being stopped; %s", d.spec.Replicat, harm)
}

// cutShort reports that a release is skipped after its start call, which accounts for the Replicat.
func (r Run) cutShort() bool { return r.Skipping && r.Judged.Known }

// unmoved compares the Replicat, which is down, with its last rest.
func (d *decision) unmoved() *Step {
	if d.Rest.shows(d.of(Replicat).Status) {
		return nil
	}
	now, step := d.mark()
	if step != nil {
		return step
	}
	was := d.Rest
	if !was.Known || was.Position == now.Position || d.Run.cutShort() {
		d.Rest = now
		return nil
	}
	if d.Mode == Fenced {
		if step := d.need(Look{Definition, Replicat}); step != nil {
			return step
		}
	}
	d.Rest = now
	if d.Mode == Fenced && d.onlyOpened(was, d.of(Replicat).Lives) && d.unsafeReplicat() == nil {
		return nil
	}
	return d.moved(was, now)
}

// onlyOpened excuses a new Replicat that moved from the head of its trail to the first barrier.
func (d *decision) onlyOpened(was Mark, lives []gg.Life) bool {
	return was.Position.Offset <= 0 && len(lives) > 0 && d.of(Replicat).LivesComplete &&
		!slices.ContainsFunc(lives, func(l gg.Life) bool { return !d.stopsAtBarrier(l) })
}

// stopsAtBarrier reports whether a life that begins in front of a barrier cannot have passed it.
func (d *decision) stopsAtBarrier(l gg.Life) bool { return l.After <= d.Passed && !l.Fence }

// moved reports that someone else has moved the Replicat.
func (d *decision) moved(from, to Mark) *Step {
	p := problem(events.ReplicatMoved, "%s was moved from %s to %s by someone else: it may have applied or skipped held changes",
		d.spec.Replicat, from.Position, to.Position)
	switch {
	case d.Mode == Fenced && d.Block.Gap == (Gap{}):
		d.Barriers = 0
		d.stick(p)
	case d.Open() && d.Run.Phase != Starting:
		d.Run.Leaked = true
	}
	return d.alert(p)
}

// shows reports whether the Replicat has neither lived nor moved since the mark.
func (m Mark) shows(s gg.Status) bool {
	return m.Known && s.Position != nil && *s.Position == m.Position && s.LastStarted.Equal(m.LastStarted)
}

// mark reads the reports of the Replicat, which is down, and makes sure that no
// life began meanwhile, so that they and its position tell one story.
func (d *decision) mark() (Mark, *Step) {
	r := d.of(Replicat)
	if r.Status.Position == nil {
		return Mark{}, d.block(problem(events.NoProof, "GoldenGate gives no trail position for %s", d.spec.Replicat))
	}
	if step := d.need(Look{Lives, Replicat}, Look{StatusAgain, Replicat}); step != nil {
		return Mark{}, step
	}
	now := Mark{Known: true, Position: *r.Status.Position, LastStarted: r.Status.LastStarted, Life: d.Rest.Life}
	if r.StatusAgain.State != r.Status.State || !now.shows(r.StatusAgain) {
		return Mark{}, d.pause(fastestPoll)
	}
	if len(r.Lives) > 0 {
		now.Life = r.Lives[len(r.Lives)-1].ID
	}
	return now, nil
}
