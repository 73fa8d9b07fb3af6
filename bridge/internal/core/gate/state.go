package gate

import (
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// Format is the version of [State] as the journal stores it.
const Format = 1

// A State is all that is known of a gate at one deployment. Every record of the
// journal holds a whole one. Subscribers can read it, so it holds no secret.
type State struct {
	Format   int       `json:"format"`
	Mode     Mode      `json:"mode"`
	Joined   time.Time `json:"joined"`
	Stream   time.Time `json:"stream"`             // when the install stream was created
	Owner    string    `json:"owner,omitempty"`    // the actuator that last claimed the gate
	Outcomes uint64    `json:"outcomes,omitempty"` // how many were published

	Cursor uint64     `json:"cursor,omitempty"` // the stream sequence of the last install event taken
	Marker uint64     `json:"marker,omitempty"` // the number of the last marker taken
	Floor  events.SCN `json:"floor,omitempty"`  // a run that started below it may not be captured whole

	Run     Run       `json:"run,omitzero"`
	Last    Settled   `json:"last,omitzero"`
	Block   Block     `json:"block,omitzero"`
	Waiting string    `json:"waiting,omitempty"` // completes "waiting for ..."
	Alerts  []Problem `json:"alerts,omitempty"`  // conditions that began and have not ended
	Call    Call      `json:"call,omitzero"`     // the last intent

	// Resolution is the last thing that an operator decided, and Resolutions counts them.
	Resolution  *events.Resolution `json:"resolution,omitempty"`
	Resolutions int                `json:"resolutions,omitempty"`

	Rest     Mark   `json:"rest,omitzero"`      // where the held Replicat was last seen down
	Passed   gg.SCN `json:"passed,omitempty"`   // a start after this SCN or a lower one skips nothing new
	Barriers int    `json:"barriers,omitempty"` // all that the next release should skip; 0 if unknown
	Tally    Tally  `json:"tally,omitzero"`
	Strays   bool   `json:"strays,omitempty"` // the trail holds installer changes from outside any run

	// Orphan is a run that rolled back on a plain gate without having started.
	Orphan events.RunID `json:"orphan,omitempty"`
	// Inherited means that a plain gate's trail may hold changes from before the deployment joined.
	Inherited bool `json:"inherited,omitempty"`
}

// Open reports whether a run has started and has no final outcome.
func (s State) Open() bool { return s.Run.ID != "" }

// Settling reports whether the open run is being released or discarded. That is
// the work of one actuator, the one that holds the install event.
func (s State) Settling() bool { return s.Run.Phase == Releasing || s.Run.Phase == Discarding }

// Blocked reports whether the gate stays shut until a cause is removed.
func (s State) Blocked() bool { return s.Block.Cause != "" }

// A Phase is how far an open run has come.
type Phase string

// The phases.
const (
	Starting   Phase = "starting" // recorded, but not yet shown to be held
	Held       Phase = "held"
	Releasing  Phase = "releasing"
	Discarding Phase = "discarding"
)

// A Run is the open run.
type Run struct {
	ID     events.RunID  `json:"id"`
	Phase  Phase         `json:"phase"`
	Since  time.Time     `json:"since"` // when the phase began
	Window events.Window `json:"window"`
	Event  string        `json:"event"` // the id of its latest install event
	Trace  events.Trace  `json:"trace,omitzero"`
	Held   bool          `json:"held,omitempty"` // the hold was checked and published

	// Registered tells the installer Extract of the hold from a later one of its name.
	Registered gg.SCN `json:"registered,omitempty"`

	// Fence is an SCN at or above all of the run's commits.
	Fence    gg.SCN       `json:"fence,omitempty"`
	Write    *gg.Position `json:"write,omitempty"`    // the installer trail's end once past the fence
	AppWrite *gg.Position `json:"appWrite,omitempty"` // the app trail's

	Judged   Mark     `json:"judged,omitzero"`   // how far the release has been accounted for; known from the first start call
	Inside   bool     `json:"inside,omitempty"`  // the Replicat has passed a barrier, so a plain start would not abend
	Drained  bool     `json:"drained,omitempty"` // a plain gate's Replicat has applied the run
	Progress Progress `json:"progress,omitzero"`

	Rebuilding bool         `json:"rebuilding,omitempty"` // the journal holds this run's plan
	Leaked     bool         `json:"leaked,omitempty"`     // a plain gate's Replicat moved in the hold
	Rival      events.RunID `json:"rival,omitempty"`      // another run that was announced too early

	// What an operator has decided.
	Resolution *events.Resolution `json:"resolution,omitempty"`
	Vouched    bool               `json:"vouched,omitempty"` // a later run has written nothing yet
	Forced     bool               `json:"forced,omitempty"`  // do not wait for the app path
	Skipping   bool               `json:"skipping,omitempty"`
	ByHand     events.OutcomeKind `json:"byHand,omitempty"`
}

// Progress is where a long release has got to.
type Progress struct {
	Position gg.Position `json:"position"`
	At       time.Time   `json:"at"`
}

// Settled is the last run that got its final outcome.
type Settled struct {
	Run  events.RunID       `json:"run"`
	Kind events.OutcomeKind `json:"kind"`
	At   time.Time          `json:"at"`

	Partial bool `json:"partial,omitempty"` // an operator skipped the rest of its release
}

// Result is how the run ended, in words.
func (s Settled) Result() string {
	if s.Partial {
		return string(s.Kind) + " in part"
	}
	return string(s.Kind)
}

// A Mark is the held Replicat at a moment when it was down.
type Mark struct {
	Known       bool        `json:"known"`
	Position    gg.Position `json:"position"`
	LastStarted time.Time   `json:"lastStarted,omitzero"`
	Life        string      `json:"life,omitempty"` // the id of its latest life
}

// A Tally is the installer Extract's statistics at a moment between runs.
type Tally struct {
	Started time.Time `json:"started"` // a restart sets the counts to zero
	Markers int64     `json:"markers,omitempty"`
	Changes int64     `json:"changes,omitempty"`
	Grown   time.Time `json:"grown,omitzero"` // since when it has had more changes
}

// A Problem is what is wrong, in the terms of an outcome.
type Problem struct {
	Cause  events.Cause `json:"cause"`
	Reason string       `json:"reason"`
	Detail []string     `json:"detail,omitempty"`
}

// A Block is why the gate stays shut.
type Block struct {
	Problem
	Since time.Time `json:"since"`
	// Sticky blocks need an operator. The others end when their cause is gone.
	Sticky bool `json:"sticky,omitempty"`
	Told   bool `json:"told,omitempty"` // it was published for the run as it now stands
	Gap    Gap  `json:"gap,omitzero"`
}

// A Gap is the event that came where an earlier marker was due.
type Gap struct {
	Seq    uint64 `json:"seq"`
	Number uint64 `json:"number"`
}
