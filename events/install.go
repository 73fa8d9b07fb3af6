package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An InstallKind is what an install event says of its run.
type InstallKind string

// The kinds of install event.
const (
	Started    InstallKind = "started"
	Completed  InstallKind = "completed"
	RolledBack InstallKind = "rolledback"
)

var installKinds = []InstallKind{Started, Completed, RolledBack}

// Type is the CloudEvents type.
func (k InstallKind) Type() string { return "ebrgate.install." + string(k) + ".v1" }

// An Install says that a run started, completed or rolled back. Fields with a
// JSON name are the event's data; the others are CloudEvents attributes.
type Install struct {
	ID     string      `json:"-"`
	Source string      `json:"-"`
	Kind   InstallKind `json:"-"`
	Time   time.Time   `json:"-"` // optional
	Trace  Trace       `json:"-"` // optional

	Gate    Gate   `json:"gate"`
	Run     RunID  `json:"run"`
	User    string `json:"user,omitempty"`    // the installer's database user
	Edition string `json:"edition,omitempty"` // the edition of the session that marked the run

	MarkedBy string `json:"markedBy,omitempty"` // the database user who wrote the marker
	Note     string `json:"note,omitempty"`     // on a start: for the record, such as a change ticket
	Resumes  RunID  `json:"resumes,omitempty"`  // on a start: the discarded run whose leftovers this one takes on

	// Marker is the row behind the event. A fenced gate takes no event without it.
	Marker *Marker `json:"marker,omitempty"`

	// Doubt, on a start, says why the sender cannot tell in which order runs
	// happened. It blocks the gate until an operator has looked.
	Doubt string `json:"doubt,omitempty"`
}

// A Marker places an event in its source database.
type Marker struct {
	Seq    uint64 `json:"seq"`    // counts the table's markers from 1, without gaps
	Number uint64 `json:"number"` // counts the gate's markers from 1, without gaps
	SCN    SCN    `json:"scn"`    // read just before the marker's own commit
}

// Key is a subject token for the event's identity, which is its source and id.
func (e Install) Key() string { return key(e.Source + "\x00" + e.ID) }

// Validate returns a [*FieldError] for the first thing that is wrong.
func (e Install) Validate() error {
	if err := checkIdentity(e.Source, e.ID); err != nil {
		return err
	}
	if !slices.Contains(installKinds, e.Kind) {
		return fieldError("type", fmt.Errorf("must be %s, %s or %s", Started.Type(), Completed.Type(), RolledBack.Type()))
	}
	_, gateErr := ParseGate(string(e.Gate))
	_, runErr := ParseRunID(string(e.Run))
	var markerErr error
	if m := e.Marker; m != nil && (m.Seq == 0 || m.Number == 0 || m.SCN == 0 || m.SCN > maxSCN) {
		markerErr = errors.New("needs seq, number and scn, each above zero")
	}
	return cmp.Or(
		fieldError("time", checkTime(e.Time)),
		fieldError("data.gate", gateErr),
		fieldError("data.run", runErr),
		fieldError("data.user", checkText(e.User, MaxRunLength)),
		fieldError("data.edition", checkText(e.Edition, MaxRunLength)),
		fieldError("data.markedBy", checkText(e.MarkedBy, MaxRunLength)),
		fieldError("data.note", CheckNote(e.Note)),
		fieldError("data.resumes", checkText(string(e.Resumes), MaxRunLength)),
		fieldError("data.doubt", checkText(e.Doubt, MaxTextLength)),
		fieldError("data.marker", markerErr),
	)
}

// Encode validates the event and writes it as a structured CloudEvent. The same
// event always gives the same bytes.
func (e Install) Encode() ([]byte, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	return encodeStructured(attributes{
		id: e.ID, source: e.Source, typ: e.Kind.Type(), at: e.Time, gate: e.Gate, run: e.Run, trace: e.Trace.valid(),
	}, &e)
}

// DecodeInstall reads and validates a structured or binary CloudEvent. The
// header is a NATS or HTTP header and may be nil; its traceparent is taken if
// the event has none. The error is a [*FieldError], and comes with those of the
// event's names that are valid, so that a rejection can cite them.
func DecodeInstall(header map[string][]string, body []byte) (Install, error) {
	env, err := readEnvelope(header, body)
	e := Install{ID: env.ID, Source: env.Source, Kind: kindOfType(env.Type, installKinds), Trace: env.Trace}
	if err == nil {
		e.Time, err = decodeData(&env, &e)
	}
	if err == nil {
		err = e.Validate()
	}
	if err != nil {
		gate, _ := ParseGate(string(e.Gate))
		run, _ := ParseRunID(string(e.Run))
		return Install{
			ID: validText(e.ID, MaxTextLength), Source: validText(e.Source, MaxTextLength),
			Kind: e.Kind, Trace: e.Trace, Gate: gate, Run: run,
		}, err
	}
	return e, nil
}

// kindOfType returns the kind that has this CloudEvents type, or none.
func kindOfType[Kind interface{ Type() string }](typ string, kinds []Kind) (none Kind) {
	for _, kind := range kinds {
		if kind.Type() == typ {
			return kind
		}
	}
	return none
}
