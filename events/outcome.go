package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// An OutcomeKind is what a deployment reports.
type OutcomeKind string

// The kinds of outcome.
const (
	Held      OutcomeKind = "held"      // the run's changes are captured and wait
	Released  OutcomeKind = "released"  // they have reached the target
	Discarded OutcomeKind = "discarded" // they are not applied, unless a run that resumes this one is released
	Blocked   OutcomeKind = "blocked"   // the gate stays shut until the cause is removed
	Rejected  OutcomeKind = "rejected"  // an install event was refused
	Alert     OutcomeKind = "alert"     // a condition began or ended
)

var outcomeKinds = []OutcomeKind{Held, Released, Discarded, Blocked, Rejected, Alert}

// Type is the CloudEvents type.
func (k OutcomeKind) Type() string { return "ebrgate.gate." + string(k) + ".v1" }

// Final reports whether the outcome settles its run. A run gets one such outcome per deployment.
func (k OutcomeKind) Final() bool { return k == Released || k == Discarded }

// An Outcome is what one deployment reports of a gate. Fields with a JSON name are
// the event's data; the others are CloudEvents attributes.
type Outcome struct {
	ID        string      `json:"-"`
	Kind      OutcomeKind `json:"-"`
	Time      time.Time   `json:"-"`
	Causation string      `json:"-"` // the id of the install event behind it, if any
	Trace     Trace       `json:"-"`

	Gate       Gate       `json:"gate"`
	Deployment Deployment `json:"deployment"`
	Run        RunID      `json:"run,omitempty"` // empty where no run is concerned
	Window

	// Blocked, rejected and alert outcomes say what is wrong. A final outcome
	// that is not verified says why, with a reason and no cause.
	Cause  Cause    `json:"cause,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Detail []string `json:"detail,omitempty"` // GoldenGate's own lines
	Ended  bool     `json:"ended,omitempty"`  // an alert's condition is over

	// Audit is set on a final outcome, unless the first release published it.
	// Check it for nil before you read its fields.
	*Audit

	// Resolution is the last thing that an operator decided for the run.
	Resolution *Resolution `json:"resolution,omitempty"`
	// Partial marks a release whose rest an operator skipped.
	Partial bool `json:"partial,omitempty"`
}

// A Window is the time in which installer and application both wrote. The run's
// commits are those of User with StartSCN < SCN <= EndSCN. What is not known is zero.
type Window struct {
	User      string    `json:"user,omitempty"`
	Edition   string    `json:"edition,omitempty"`
	StartSCN  SCN       `json:"startScn,omitempty"`
	EndSCN    SCN       `json:"endScn,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`

	StartedBy string `json:"startedBy,omitempty"` // the database user who wrote the start marker
	EndedBy   string `json:"endedBy,omitempty"`   // and the last one
	Note      string `json:"note,omitempty"`      // given with the start, such as a change ticket
	Resumes   RunID  `json:"resumes,omitempty"`   // the discarded run whose leftovers this one takes on
}

// A Resolution is an operator's way out of a blocked gate.
type Resolution struct {
	Action Action `json:"action"`
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// An Action is what an operator can do with a blocked gate.
type Action string

// The actions.
const (
	Retry   Action = "retry"   // try the blocked step again
	Release Action = "release" // release without waiting for the app path
	Skip    Action = "skip"    // skip the rest of a blocked release
	Settled Action = "settled" // record that the run was settled by hand
	Keep    Action = "keep"    // leave the leftovers on the source alone
	Resume  Action = "resume"  // take the leftovers into the open run's scope
)

// Source is the CloudEvents source.
func (o Outcome) Source() string {
	return "/ebrgate/deployments/" + string(o.Deployment) + "/gates/" + string(o.Gate)
}

// Validate returns a [*FieldError] for the first thing that is wrong.
func (o Outcome) Validate() error {
	if !slices.Contains(outcomeKinds, o.Kind) {
		return fieldError("type", errors.New("is not an ebrgate.gate.*.v1 type"))
	}
	_, gateErr := ParseGate(string(o.Gate))
	_, deploymentErr := ParseDeployment(string(o.Deployment))
	var runErr, reasonErr, scnErr error
	ofRun := o.Kind == Held || o.Kind.Final()
	if ofRun || o.Run != "" {
		_, runErr = ParseRunID(string(o.Run))
	}
	if !ofRun && (o.Cause == "" || o.Reason == "") {
		reasonErr = errors.New("must be given, with a cause")
	}
	if max(o.StartSCN, o.EndSCN) > maxSCN {
		scnErr = errors.New("holds a number too large for an SCN")
	}
	return cmp.Or(
		fieldError("time", checkTime(o.Time)),
		fieldError("data", scnErr),
		fieldError("data.gate", gateErr),
		fieldError("data.deployment", deploymentErr),
		fieldError("data.run", runErr),
		fieldError("data.reason", reasonErr),
		o.checkAudit(),
		checkIdentity(o.Source(), o.ID),
	)
}

// Encode validates the outcome and writes it as a structured CloudEvent. What
// would take it past [MaxSize] is cut short: a gate must be able to say that
// it is blocked, however much GoldenGate had to say.
func (o Outcome) Encode() ([]byte, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	a := attributes{
		id: o.ID, source: o.Source(), typ: o.Kind.Type(), at: o.Time, causation: validText(o.Causation, MaxTextLength),
		gate: o.Gate, run: o.Run, trace: o.Trace.valid(),
	}
	body, err := encodeStructured(a, &o)
	for limit := 4096; len(body) > MaxSize; limit /= 2 {
		body, err = encodeStructured(a, o.truncated(limit))
	}
	return body, err
}

// truncated is a copy with at most limit characters in each free text, and fewer tables and lines of detail.
func (o Outcome) truncated(limit int) *Outcome {
	cut := func(s string) string {
		if utf8.RuneCountInString(s) <= limit {
			return s
		}
		return fmt.Sprintf("%.*s…", limit, s)
	}
	o.User, o.Edition, o.Cause, o.Reason = cut(o.User), cut(o.Edition), Cause(cut(string(o.Cause))), cut(o.Reason)
	o.StartedBy, o.EndedBy, o.Note, o.Resumes = cut(o.StartedBy), cut(o.EndedBy), cut(o.Note), RunID(cut(string(o.Resumes)))
	if o.Audit != nil {
		o.Audit = o.Audit.truncated(limit)
	}
	if r := o.Resolution; r != nil {
		o.Resolution = &Resolution{Action(cut(string(r.Action))), cut(r.By), cut(r.Reason)}
	}
	lines := o.Detail
	o.Detail = nil
	for i, line := range lines {
		if i == limit/16 {
			o.Detail = append(o.Detail, fmt.Sprintf("… and %d more lines", len(lines)-i))
			break
		}
		o.Detail = append(o.Detail, cut(line))
	}
	return &o
}

// DecodeOutcome reads and validates the body of an outcome message. The error is a [*FieldError].
func DecodeOutcome(body []byte) (Outcome, error) {
	env, err := readEnvelope(nil, body)
	if err != nil {
		return Outcome{}, err
	}
	o := Outcome{
		ID: env.ID, Kind: kindOfType(env.Type, outcomeKinds), Causation: validText(env.CausationID, MaxTextLength), Trace: env.Trace,
	}
	if o.Time, err = decodeData(&env, &o); err != nil {
		return Outcome{}, err
	}
	if err := cmp.Or(o.Validate(), fieldError("source", checkSource(env.Source))); err != nil {
		return Outcome{}, err
	}
	return o, nil
}
