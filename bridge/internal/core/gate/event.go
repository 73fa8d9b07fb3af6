package gate

import (
	"cmp"
	"time"

	"github.com/ebrgate/ebrgate/events"
)

// takeNextEvent takes the next install event, once the one before it is settled.
func (p *pass) takeNextEvent() *Step {
	event := p.seen.Event
	switch {
	case event == nil || event.Seq <= p.Cursor || p.settling() || p.Block.Cause == events.MissingMarker:
		return nil
	case event.Malformed != nil:
		return p.rejectEvent(problem(events.Malformed, "the event is not valid: %v", event.Malformed))
	case event.Install.Gate != p.spec.Gate:
		return p.rejectEvent(problem(events.WrongGate, "the event names gate %s but was sent to gate %s", event.Install.Gate, p.spec.Gate))
	}
	return p.procedure().takeEvent(event.Install)
}

// applyEvent opens a run or gives it its ending. The SCN is the marker's, or 0.
func (p *pass) applyEvent(e events.Install, scn events.SCN) *Step {
	at, window := cmp.Or(e.Time, p.seen.Now), &p.Run.Window
	switch {
	case e.Kind == events.Started && p.open():
		return p.rejectEvent(problem(events.WrongState, "run %s cannot start while run %s is open", e.Run.Display(), p.Run.ID.Display()))
	case e.Kind == events.Started:
		p.Stage, p.Run.ID = Starting, e.Run
		window.StartedBy, window.Note, window.Resumes = e.MarkedBy, e.Note, e.Resumes
		window.User, window.StartSCN, window.StartedAt = cmp.Or(e.User, p.spec.User), scn, at
	case e.Run != p.Run.ID:
		return p.rejectEvent(problem(events.WrongState, "run %s is not open, so it cannot be %s", e.Run.Display(), inWords(e.Kind)))
	case e.Kind == events.Completed:
		p.Stage, p.Run.Ending, window.EndSCN, window.EndedAt = CatchingUp, Release, scn, at
	default:
		p.Stage, p.Run.Ending, window.EndSCN, window.EndedAt = Discarding, Discard, scn, at
	}
	if p.settling() {
		window.EndedBy = e.MarkedBy
	}
	window.Edition = cmp.Or(window.Edition, e.Edition)
	p.Run.Since, p.Run.Event, p.Run.Trace = p.seen.Now, e.ID, cmp.Or(e.Trace, p.Run.Trace)
	// Whoever sent this event waits for an answer of its own.
	p.Waiting, p.Block.Published, p.Outage.HandedOver = "", false, time.Time{}
	p.liftPassingBlock()
	return p.advanceCursor()
}

func inWords(kind events.InstallKind) string {
	if kind == events.RolledBack {
		return "rolled back"
	}
	return string(kind)
}

func (p *pass) advanceCursor() *Step {
	p.Cursor = p.seen.Event.Seq
	return p.pause(0)
}

// rejectEvent answers the event alone: the open run has no part in the outcome.
func (p *pass) rejectEvent(why Problem) *Step {
	e := p.seen.Event.Install
	o := p.publish(events.Rejected, why)
	o.Run, o.Causation, o.Trace, o.Window, o.Resolution = e.Run, e.ID, e.Trace, events.Window{}, nil
	return p.advanceCursor()
}
