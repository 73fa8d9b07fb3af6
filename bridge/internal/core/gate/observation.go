package gate

import (
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// An Observation is what one pass has learnt so far.
type Observation struct {
	Now   time.Time
	Event *Event // the next install event, if the caller holds one

	Looked []Look // the looks that the fields below answer
	Of     [roles]Facts
	SCN    gg.SCN
	Trails Trails
	Plan   Plan
	Past   []events.Outcome
	Later  events.RunID

	Fault  *Fault // why the last look failed
	Faults int    // how many passes in a row have ended so
}

// An Event is one message of the install stream.
type Event struct {
	Seq        uint64
	Install    events.Install
	Malformed  error // set if Install is only what could be read
	FromTailer bool  // it came on the gate's marker subject
}

// A Role is a process's part in a gate.
type Role int

// The roles.
const (
	Replicat Role = iota
	Extract
	AppExtract
	AppReplicat
	roles
)

// Process is who plays a role. It has no name if it is in another deployment.
func (s Spec) Process(r Role) gg.Process {
	return [roles]gg.Process{s.Replicat, s.Extract, s.AppExtract, s.AppReplicat}[r]
}

// A Look asks for one fact.
type Look struct {
	Fact Fact
	Of   Role
}

// A Fact names a field of [Facts] or [Observation].
type Fact int

// The facts of a process.
const (
	Status      Fact = iota
	StatusAgain      // after its reports were read
	Checkpoint
	Definition
	Lives // since the life of [State.Rest]
	LogEnd
	WritePosition
	Operations
	CurrentSCN // of the database that the process logs in to; it follows Definition
)

// The facts of the deployment and the bus.
const (
	UsedTrails Fact = CurrentSCN + 1 + iota
	StoredPlan      // the journal's latest plan
	PastOfRun       // the outcomes of the event's run
	LaterRun        // a new run whose start waits in the install stream
)

// Facts is what was seen of one process.
type Facts struct {
	Status        gg.Status
	StatusAgain   gg.Status
	Checkpoint    gg.Checkpoint
	Definition    gg.Definition
	Lives         []gg.Life
	LivesComplete bool // no report has aged out since the life that was asked for
	LogEnd        bool
	WritePosition *gg.Position
	Operations    map[string]int64 // by table; nil if the process does not say

	flaws *[]rules.Finding // of Definition, once it has been judged
}

// Trails are the trails that a rebuild must not take.
type Trails struct {
	Used []gg.Trail
	// Partial means that this release cannot list trails that only have files.
	Partial bool
}

// A Plan is the definitions that a rebuild restores. It may hold a password, so
// it is stored apart from the state, where subscribers cannot read.
type Plan struct {
	Extract  gg.Definition `json:"extract"`
	Replicat gg.Definition `json:"replicat"`
}

// A Fault is a look or a call that failed.
type Fault struct {
	Kind       FaultKind
	Text       string
	RetryAfter time.Duration
}

// A FaultKind says what a fault means for its call.
type FaultKind int

// The kinds of fault.
const (
	Passing FaultKind = iota // no answer: the call may yet take effect
	Denied                   // the credentials or the role were refused
	Refused                  // GoldenGate answered with an error
)
