// Package eventstest generates valid events for property tests.
package eventstest

import (
	"net/url"
	"strings"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/events"
)

var (
	name    = rapid.StringMatching(`[a-z0-9][a-z0-9-]{0,31}`)
	letters = rapid.OneOf(
		rapid.RuneFrom([]rune(` "'\%+.*><&é日😀`+"\u2028\ufeff")),
		rapid.Rune().Filter(func(c rune) bool { return !unicode.IsControl(c) }),
	)
	optional = rapid.StringOfN(letters, 0, events.MaxRunLength, -1)
	note     = rapid.StringOfN(letters, 0, events.MaxNoteLength, -1)
	count    = rapid.OneOf(rapid.Just[int64](0), rapid.Int64Range(0, 1<<40))
	required = optional.Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
	source   = rapid.StringMatching(`(/|urn:|HTTPS://ems\.example/)([a-zA-Z0-9._~$()*-]|%2f|%20){1,12}(\?q=1)?(#|#top)?`)
	scn      = rapid.Map(rapid.Int64Min(1), func(n int64) events.SCN { return events.SCN(n) })
	moment   = rapid.OneOf(rapid.Just(time.Time{}), rapid.Map(rapid.Int64(), func(n int64) time.Time { return time.Unix(0, n).UTC() }))
	trace    = rapid.SampledFrom([]events.Trace{{}, {Parent: TraceParent}, {Parent: TraceParent, State: "ems=7,eu=b"}})
)

// TraceParent is a valid W3C trace parent.
const TraceParent = "00-5c1e07d2a94b4f3e8d60b7a1c2f39e44-71d0c3a58be2946f-01"

// Install draws an install event.
func Install(t *rapid.T) events.Install {
	e := events.Install{
		ID: required.Draw(t, "id"), Source: source.Draw(t, "source"), Time: moment.Draw(t, "time"), Trace: trace.Draw(t, "trace"),
		Kind: rapid.SampledFrom([]events.InstallKind{events.Started, events.Completed, events.RolledBack}).Draw(t, "kind"),
		Gate: events.Gate(name.Draw(t, "gate")), Run: events.RunID(required.Draw(t, "run")),
		User: optional.Draw(t, "user"), Edition: optional.Draw(t, "edition"), Doubt: optional.Draw(t, "doubt"),
		MarkedBy: optional.Draw(t, "markedBy"), Note: note.Draw(t, "note"), Resumes: events.RunID(optional.Draw(t, "resumes")),
	}
	if rapid.Bool().Draw(t, "marked") {
		e.Marker = &events.Marker{Seq: rapid.Uint64Min(1).Draw(t, "seq"), Number: rapid.Uint64Min(1).Draw(t, "number"), SCN: scn.Draw(t, "scn")}
	}
	return e
}

// Outcome draws an outcome.
func Outcome(t *rapid.T) events.Outcome {
	o := events.Outcome{
		ID: required.Draw(t, "id"), Time: moment.Draw(t, "time"), Causation: optional.Draw(t, "causation"), Trace: trace.Draw(t, "trace"),
		Kind: rapid.SampledFrom([]events.OutcomeKind{
			events.Held, events.Released, events.Discarded, events.Blocked, events.Rejected, events.Alert,
		}).Draw(t, "kind"),
		Gate: events.Gate(name.Draw(t, "gate")), Deployment: events.Deployment(name.Draw(t, "deployment")),
		Run: events.RunID(required.Draw(t, "run")), Partial: rapid.Bool().Draw(t, "partial"),
	}
	if rapid.Bool().Draw(t, "window") {
		o.Window = events.Window{
			User: optional.Draw(t, "user"), Edition: optional.Draw(t, "edition"), StartSCN: scn.Draw(t, "start"), EndSCN: scn.Draw(t, "end"),
			StartedAt: moment.Draw(t, "startedAt"), EndedAt: moment.Draw(t, "endedAt"),
			StartedBy: optional.Draw(t, "startedBy"), EndedBy: optional.Draw(t, "endedBy"),
			Note: note.Draw(t, "note"), Resumes: events.RunID(optional.Draw(t, "resumes")),
		}
	}
	if o.Kind.Final() && rapid.Bool().Draw(t, "audited") {
		o.Audit = audit(t, o.Kind == events.Released && !o.Partial)
		if !o.Verified {
			o.Reason = required.Draw(t, "why not verified")
		}
	}
	if o.Kind != events.Held && !o.Kind.Final() {
		o.Run, o.Ended = events.RunID(optional.Draw(t, "any run")), rapid.Bool().Draw(t, "ended")
		o.Cause, o.Reason = events.Cause(name.Draw(t, "cause")), rapid.StringN(1, -1, -1).Draw(t, "reason")
		o.Detail = append(o.Detail, rapid.SliceOf(rapid.String()).Draw(t, "detail")...)
	}
	if rapid.Bool().Draw(t, "resolved") {
		o.Resolution = &events.Resolution{Action: events.Skip, By: optional.Draw(t, "by"), Reason: optional.Draw(t, "why")}
	}
	return o
}

func audit(t *rapid.T, releasedWhole bool) *events.Audit {
	a := &events.Audit{
		Repaired: count.Draw(t, "repaired"), Owed: count.Draw(t, "owed"), Leftovers: count.Draw(t, "leftovers"), TablesOmitted: count.Draw(t, "omitted"),
	}
	a.Verified = releasedWhole && a.Owed == 0 && rapid.Bool().Draw(t, "verified")
	if rapid.Bool().Draw(t, "recorded") {
		a.Tables = rapid.MapOfN(required, rapid.Custom(func(t *rapid.T) events.Changes {
			return events.Changes{Inserted: count.Draw(t, "inserted"), Updated: count.Draw(t, "updated"), Deleted: count.Draw(t, "deleted")}
		}), 0, 4).Draw(t, "tables")
	}
	for _, run := range rapid.SliceOfN(required, 0, 2).Draw(t, "resumed") {
		a.Resumed = append(a.Resumed, events.RunID(run))
	}
	return a
}

// BinaryHeader is the event's attributes in binary mode. The body is the event marshalled as JSON.
func BinaryHeader(e events.Install) map[string][]string {
	header := map[string][]string{"Content-Type": {"application/json"}}
	attributes := map[string]string{
		"Specversion": "1.0", "Id": e.ID, "Source": e.Source, "Type": e.Kind.Type(), "Traceparent": e.Trace.Parent, "Tracestate": e.Trace.State,
	}
	if !e.Time.IsZero() {
		attributes["Time"] = e.Time.Format(time.RFC3339Nano)
	}
	for name, value := range attributes {
		if value != "" {
			header["Ce-"+name] = []string{url.PathEscape(value)}
		}
	}
	return header
}
