package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// A timelineEntry is one entry of a run's timeline.
type timelineEntry struct {
	Kind   string    // the style: marker, ruling, pending, an outcome's kind and the like
	At     time.Time // zero for what is still to come
	After  string    // how long after the start marker
	Title  string
	Cause  events.Cause
	Note   string
	Detail []string
	Tables map[string]events.Changes
}

// A timeline is in the journal's order. Markers are timed by the database's clock, so sorting could put an effect before its cause.
type timeline struct {
	entries []timelineEntry
	started time.Time
	ended   bool
}

func newTimeline(run events.RunID, changes []journal.Change, v status.View) []timelineEntry {
	var t timeline
	for _, c := range changes {
		switch o, r := c.Outcome, c.Ruling; {
		case r != nil:
			t.addMarkers(c.State.Run().Window, status.PhaseOf(c.State))
			t.add(timelineEntry{Kind: "ruling", At: c.Time, Title: "Resolved: " + string(r.Action), Note: r.By + ": " + r.Reason})
		case o != nil:
			t.addMarkers(o.Window, phaseAtEnd(*o, status.PhaseOf(c.State)))
			entry := outcomeEntry(*o)
			if v.Run == run && v.Block != nil && slices.Equal(v.Block.Detail, entry.Detail) {
				entry.Detail = nil // the card above has them
			}
			t.add(entry)
		}
	}
	if v.Run == run {
		t.addMarkers(v.Window, v.Phase)
		if v.Stage == gate.Converging {
			t.add(timelineEntry{Kind: "applied", Title: "Applied", Note: "The held Replicat has stopped at the complete marker."})
		}
		t.add(timelineEntry{Kind: "pending", Title: "Waiting for " + cmp.Or(v.Waiting, "the actuator's next step")})
	}
	return t.entries
}

// phaseAtEnd is the phase that a run's end marker led to. A run that was settled by hand may have ended otherwise.
func phaseAtEnd(o events.Outcome, phase status.State) status.State {
	switch byHand := o.Resolution != nil && o.Resolution.Action == events.Settled; {
	case o.Kind == events.Released && !byHand:
		return status.Releasing
	case o.Kind == events.Discarded && !byHand:
		return status.Discarding
	default:
		return phase
	}
}

func (t *timeline) add(entry timelineEntry) {
	if !t.started.IsZero() && entry.At.After(t.started) {
		entry.After = "+" + formatDuration(entry.At.Sub(t.started))
	}
	t.entries = append(t.entries, entry)
}

func formatDuration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

var endMarkers = map[status.State]string{status.Releasing: "Complete marker", status.Discarding: "Rollback marker"}

// addMarkers adds the run's start and end markers, the first time that a window has them.
func (t *timeline) addMarkers(w events.Window, phase status.State) {
	if t.started.IsZero() && !w.StartedAt.IsZero() {
		t.started = w.StartedAt
		t.add(timelineEntry{Kind: "marker", At: w.StartedAt, Title: "Start marker", Note: list(
			labelled("user", w.User), labelled("edition", w.Edition), labelled("SCN", w.StartSCN),
			labelled("marked by", w.StartedBy), labelled("resumes", string(w.Resumes)), labelled("note:", w.Note))})
	}
	if !t.ended && !w.EndedAt.IsZero() {
		t.ended = true
		t.add(timelineEntry{Kind: "marker", At: w.EndedAt, Title: cmp.Or(endMarkers[phase], "End marker"), Note: list(
			labelled("SCN", w.EndSCN), labelled("marked by", w.EndedBy))})
	}
}

func labelled[T comparable](label string, value T) string {
	var unknown T
	if value == unknown {
		return ""
	}
	return fmt.Sprint(label, " ", value)
}

func list(items ...string) string {
	return strings.Join(slices.DeleteFunc(items, func(item string) bool { return item == "" }), ", ")
}

var outcomeWords = map[events.OutcomeKind]struct{ title, note string }{
	events.Held:      {"Held", "The run's changes are captured, and wait."},
	events.Released:  {"Released", "The run's changes have reached the target."},
	events.Discarded: {"Discarded", "The run's changes were not applied."},
	events.Blocked:   {title: "Blocked"},
	events.Rejected:  {title: "Event rejected"},
	events.Alert:     {title: "Alert"},
}

func outcomeEntry(o events.Outcome) timelineEntry {
	words := outcomeWords[o.Kind]
	entry := timelineEntry{Kind: string(o.Kind), At: o.Time, Title: words.title, Cause: o.Cause, Note: cmp.Or(o.Reason, words.note), Detail: o.Detail}
	switch {
	case o.Ended:
		entry.Kind, entry.Title, entry.Note, entry.Detail = "ended", "Alert ended", "", nil
	case o.Partial:
		entry.Kind, entry.Title, entry.Note = "partial", "Released in part", "An operator skipped the rest."
	case o.Kind.Final() && o.Resolution != nil && o.Resolution.Action == events.Settled:
		entry.Note = "On an operator's word: the run was settled by hand."
	case o.Kind == events.Released && o.Audit != nil && o.Verified:
		entry.Title, entry.Note = "Released and verified", "Each row in the run's scope was seen to agree."
	case o.Kind == events.Released && o.Reason != "":
		entry.Kind, entry.Title, entry.Note = "unverified", "Released, not verified", "It is not verified because "+o.Reason+"."
	}
	if o.Audit != nil {
		entry.Note, entry.Tables = entry.Note+auditSentences(*o.Audit), o.Tables
	}
	return entry
}

// auditSentences follow a final outcome's note.
func auditSentences(a events.Audit) (text string) {
	if a.Tables != nil && len(a.Tables) == 0 && a.TablesOmitted == 0 {
		text = " The gate captured no change."
	}
	if counts := list(labelled("repaired", a.Repaired), labelled("owed", a.Owed), labelled("left over", a.Leftovers)); counts != "" {
		text += " Rows: " + counts + "."
	}
	if a.TablesOmitted > 0 {
		text += fmt.Sprintf(" Tables that are not listed: %d.", a.TablesOmitted)
	}
	return text
}
