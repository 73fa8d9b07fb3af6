package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Change is what a Debezium change event says of its own origin: its "source" block.
type Change struct {
	User      string `json:"user_name"`
	CommitSCN string `json:"commit_scn"`
	Snapshot  string `json:"snapshot"`
}

// DecodeChange reads the JSON value of a Debezium change event, with or without
// its schema. The error is a [*FieldError].
func DecodeChange(value []byte) (Change, error) {
	type payload struct {
		Source *Change `json:"source"`
	}
	var message struct {
		payload
		Payload payload `json:"payload"`
	}
	if err := unmarshal("", value, &message); err != nil {
		return Change{}, err
	}
	if source := cmp.Or(message.Source, message.Payload.Source); source != nil {
		return *source, nil
	}
	return Change{}, fieldError("source", errors.New("is missing: classify an event before a transform flattens it"))
}

// A Class says whose a change is, and what became of it.
type Class string

// The classes. Held and unknown may change once more outcomes have been recorded,
// and discarded does if a run that resumes the change's own is released.
const (
	ClassApplication Class = "application" // no installer wrote it: apply it
	ClassHeld        Class = "held"        // an installer's, with no final outcome yet: keep it and ask again
	ClassReleased    Class = "released"    // a completed run's, or one that it resumed: apply it
	ClassDiscarded   Class = "discarded"   // a rolled-back run's: do not apply it
	ClassUnknown     Class = "unknown"     // the evidence does not say: keep it, ask again, and alert if it stays so
)

// A Verdict is a change's class and the grounds for it.
type Verdict struct {
	Class  Class
	Gate   Gate   // set for an installer's change
	Run    RunID  // set once the change is known to lie in this run
	Reason string // set if the class is unknown

	ResumedBy RunID // the run whose release decided the class, if Run itself was discarded
}

// A Ledger classifies one database's Debezium change events by the outcomes that
// it has been given. It is safe for concurrent use.
type Ledger struct {
	deployment Deployment

	mu    sync.RWMutex
	gates map[string]Gate    // by installer user
	runs  map[Gate][]Outcome // each run's latest outcome, in order of StartSCN

	resumers map[gateRun][]Outcome // the final outcomes of the runs that resumed a run
}

type gateRun struct {
	gate Gate
	run  RunID
}

// NewLedger follows one deployment's outcomes. The installers are the database
// user of every gate of one source database, and of no other: SCNs of two
// databases cannot be compared. They must be named beforehand, since a change can
// arrive before its run's first outcome.
func NewLedger(deployment Deployment, installers map[Gate]string) (*Ledger, error) {
	if _, err := ParseDeployment(string(deployment)); err != nil {
		return nil, fmt.Errorf("deployment: %w", err)
	}
	if len(installers) == 0 {
		return nil, errors.New("name each gate's installer user, or every change would pass as the application's")
	}
	l := &Ledger{deployment: deployment, gates: map[string]Gate{}, runs: map[Gate][]Outcome{}, resumers: map[gateRun][]Outcome{}}
	for gate, user := range installers {
		if _, err := ParseGate(string(gate)); err != nil {
			return nil, fmt.Errorf("gate: %w", err)
		}
		if _, shared := l.gates[user]; shared || user == "" {
			return nil, fmt.Errorf("gate %s needs an installer user of its own", gate)
		}
		l.gates[user], l.runs[gate] = gate, nil
	}
	return l, nil
}

// Record takes an outcome, in any order and any number of times. It passes over
// those of other deployments and gates, and those that do not say what became of a run.
func (l *Ledger) Record(o Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	runs, ours := l.runs[o.Gate]
	if !ours || o.Deployment != l.deployment || o.Kind == Rejected || o.Kind == Alert {
		return
	}
	if _, known := l.gates[o.User]; !known && o.User != "" {
		l.gates[o.User] = o.Gate
	}
	if o.StartSCN == 0 {
		return
	}
	resumed := o.resumedRuns()
	o.Detail, o.Audit = nil, nil
	switch i, found := startingAt(runs, o.StartSCN); {
	case !found:
		l.runs[o.Gate] = slices.Insert(runs, i, o)
	case !runs[i].Kind.Final() && (o.Kind.Final() || o.EndSCN != 0):
		runs[i] = o
	default:
		return
	}
	for _, run := range resumed {
		key := gateRun{o.Gate, run}
		l.resumers[key] = append(l.resumers[key], o)
	}
}

// resumedRuns are the runs that a final outcome says its run resumed.
func (o Outcome) resumedRuns() (runs []RunID) {
	if o.Kind.Final() && o.Resumes != "" {
		runs = append(runs, o.Resumes)
	}
	if o.Kind == Released && o.Audit != nil {
		runs = append(runs, o.Resumed...)
	}
	return runs
}

// releaseThatResumed finds the release of a run that resumed this one, at once or
// through other discarded runs. A whole release is preferred to a partial one.
func (l *Ledger) releaseThatResumed(run Outcome) (release *Outcome) {
	for _, later := range l.resumers[gateRun{run.Gate, run.Run}] {
		found := &later
		if later.StartSCN <= run.StartSCN {
			continue
		} else if later.Kind == Discarded {
			found = l.releaseThatResumed(later)
		}
		if found != nil && (release == nil || release.Partial) {
			release = found
		}
	}
	return release
}

// startingAt finds the first run that starts at or after scn.
func startingAt(runs []Outcome, scn SCN) (i int, exactly bool) {
	return slices.BinarySearchFunc(runs, scn, func(run Outcome, scn SCN) int { return cmp.Compare(run.StartSCN, scn) })
}

// Classify says what became of a change. Where the change and the recorded
// outcomes leave that open, it says [ClassUnknown] and why.
func (l *Ledger) Classify(c Change) Verdict {
	if c.Snapshot != "" && c.Snapshot != "false" {
		return Verdict{Class: ClassUnknown, Reason: "a snapshot does not say who wrote a row"}
	}
	if c.User == "" || c.User == "UNKNOWN" {
		return Verdict{Class: ClassUnknown, Reason: "source.user_name is missing: the connector did not see who began the transaction"}
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	if gate, ok := l.gates[c.User]; ok {
		v := l.classifyInRuns(l.runs[gate], c)
		v.Gate = gate
		return v
	}
	for user := range l.gates {
		if strings.EqualFold(user, c.User) {
			return Verdict{Class: ClassUnknown, Reason: fmt.Sprintf("user %q differs from installer %q only in letter case", c.User, user)}
		}
	}
	return Verdict{Class: ClassApplication}
}

// classifyInRuns finds an installer's change among its gate's runs.
func (l *Ledger) classifyInRuns(runs []Outcome, c Change) Verdict {
	var scn SCN
	if err := scn.UnmarshalText([]byte(c.CommitSCN)); err != nil {
		return Verdict{Class: ClassUnknown, Reason: "source.commit_scn is missing or not a number"}
	}
	next, _ := startingAt(runs, scn)
	if next == 0 || runs[next-1].EndSCN != 0 && scn > runs[next-1].EndSCN {
		return Verdict{Class: ClassUnknown, Reason: "no recorded run covers it: its outcome is yet to come, or the installer wrote outside any run"}
	}
	switch run := runs[next-1]; {
	case run.User != "" && run.User != c.User:
		return Verdict{Class: ClassUnknown, Reason: fmt.Sprintf("the run at that SCN was written by %q", run.User)}
	case run.EndSCN == 0 && run.Kind.Final():
		return Verdict{Class: ClassUnknown, Reason: "the outcome of the run before it has no end SCN"}
	case run.EndSCN == 0:
		return Verdict{Class: ClassHeld} // the run may have ended since, so it is not named
	case !run.Kind.Final():
		return Verdict{Class: ClassHeld, Run: run.Run}
	case run.Partial:
		return Verdict{Class: ClassUnknown, Run: run.Run, Reason: "an operator skipped part of its run"}
	case run.Kind == Released:
		return Verdict{Class: ClassReleased, Run: run.Run}
	default:
		return l.classifyDiscarded(run)
	}
}

func (l *Ledger) classifyDiscarded(run Outcome) Verdict {
	switch release := l.releaseThatResumed(run); {
	case release == nil:
		return Verdict{Class: ClassDiscarded, Run: run.Run}
	case release.Partial:
		return Verdict{Class: ClassUnknown, Run: run.Run, ResumedBy: release.Run, Reason: "an operator skipped part of the run that resumed it"}
	default:
		return Verdict{Class: ClassReleased, Run: run.Run, ResumedBy: release.Run}
	}
}
