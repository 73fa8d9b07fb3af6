package gate

import (
	"cmp"
	"slices"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// accept takes the next install event, once the one before it is settled.
func (d *decision) accept() *Step {
	event := d.seen.Event
	if event == nil || event.Seq <= d.Cursor || d.Settling() || d.Block.Gap != (Gap{}) {
		return nil
	}
	e := event.Install
	switch {
	case event.Malformed != nil:
		return d.reject(problem(events.Malformed, "the event is not valid: %v", event.Malformed))
	case e.Gate != d.spec.Gate:
		return d.reject(problem(events.WrongGate, "the event names gate %s but was sent to gate %s", e.Gate, d.spec.Gate))
	case d.Mode == Plain:
		return d.acceptPlain(e)
	case e.Marker == nil || !event.FromTailer:
		return d.reject(problem(events.NotAMarker,
			"gate %s is fenced and takes only the tailer's events: mark the run with the package or `ebrgate mark`", e.Gate))
	case e.Marker.Number <= d.Marker:
		return d.taken()
	case e.Marker.Number > d.Marker+1 && d.Block.Sticky:
		return nil // one block at a time, or the first would go unanswered
	case e.Marker.Number > d.Marker+1:
		d.stick(problem(events.MissingMarker, "marker %d (run %s %s) came where marker %d was due",
			e.Marker.Number, e.Run.Display(), inWords(e.Kind), d.Marker+1))
		d.Block.Gap = Gap{Seq: event.Seq, Number: e.Marker.Number}
		return d.stay()
	}
	d.Marker = e.Marker.Number
	return d.advance(e)
}

// acceptPlain has no marker numbers to tell a repeat by, so it asks what became of the run.
func (d *decision) acceptPlain(e events.Install) *Step {
	if step := d.need(Look{Fact: PastOfRun}); step != nil {
		return step
	}
	past := d.seen.Past
	answered := func(o events.Outcome) bool { return o.Causation == e.ID && answers(o, e.Kind) }
	if slices.ContainsFunc(past, answered) || (e.Kind == events.Started && e.Run == d.Run.ID) {
		return d.taken()
	}
	if i := slices.IndexFunc(past, func(o events.Outcome) bool { return o.Kind.Final() }); i >= 0 {
		if answers(past[i], e.Kind) {
			return d.taken()
		}
		return d.reject(problem(events.WrongState, "run %s was already %s, so it cannot be %s: a run id is used once",
			e.Run.Display(), past[i].Kind, inWords(e.Kind)))
	}
	switch {
	case e.Kind == events.Started && d.Open():
		d.Run.Rival = e.Run
	case e.Kind == events.RolledBack && !d.Open():
		d.Orphan = e.Run
	}
	return d.advance(e)
}

// answers reports whether an outcome is one that an event of this kind leads to.
func answers(o events.Outcome, kind events.InstallKind) bool {
	switch o.Kind {
	case events.Held:
		return kind == events.Started
	case events.Released:
		return kind == events.Completed
	case events.Discarded:
		return kind == events.RolledBack
	default:
		return o.Kind == events.Rejected && o.Cause == events.WrongState
	}
}

// advance moves the run on by its event.
func (d *decision) advance(e events.Install) *Step {
	var scn events.SCN
	if d.Mode == Fenced {
		scn = e.Marker.SCN
	}
	at := cmp.Or(e.Time, d.seen.Now)
	switch {
	case e.Kind == events.Started && d.Open():
		return d.reject(problem(events.WrongState, "run %s cannot start while run %s is open", e.Run.Display(), d.Run.ID.Display()))
	case e.Kind == events.Started:
		d.Run = Run{ID: e.Run, Phase: Starting, Window: events.Window{
			User: cmp.Or(e.User, d.spec.User), Edition: e.Edition, StartSCN: scn, StartedAt: at,
		}}
		if e.Doubt != "" {
			d.stick(problem(events.MixedRuns, "%s", e.Doubt))
		}
	case e.Run != d.Run.ID:
		return d.reject(problem(events.WrongState, "run %s is not open, so it cannot be %s", e.Run.Display(), inWords(e.Kind)))
	case e.Kind == events.Completed:
		d.Run.Phase = Releasing
	default:
		d.Run.Phase = Discarding
	}
	if d.Settling() {
		d.Run.Window.EndSCN, d.Run.Window.EndedAt, d.Run.Fence = scn, at, gg.SCN(scn)
		d.Run.Window.Edition = cmp.Or(d.Run.Window.Edition, e.Edition)
	}
	d.Run.Since, d.Run.Event, d.Run.Trace = d.seen.Now, e.ID, cmp.Or(e.Trace, d.Run.Trace)
	d.Waiting, d.Block.Told = "", false
	if !d.Block.Sticky {
		d.Block = Block{}
	}
	return d.taken()
}

func inWords(kind events.InstallKind) string {
	if kind == events.RolledBack {
		return "rolled back"
	}
	return string(kind)
}

func (d *decision) taken() *Step {
	d.Cursor = d.seen.Event.Seq
	return d.pause(0)
}

// reject answers the event alone: the open run has no part in the outcome.
func (d *decision) reject(p Problem) *Step {
	e := d.seen.Event.Install
	o := d.publish(events.Rejected, p)
	o.Run, o.Causation, o.Trace, o.Window, o.Resolution = e.Run, e.ID, e.Trace, events.Window{}, nil
	return d.taken()
}
