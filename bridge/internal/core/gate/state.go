package gate

import (
	"slices"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A State is all that is known of a gate at one deployment. It comes from [Join]
// or [Decode], and only this package makes one from another.
type State struct{ stored stored }

// Mode is how the gate is kept shut.
func (s State) Mode() Mode { return s.stored.Mode }

// Stage is where the gate is in the life of a run.
func (s State) Stage() Stage { return s.stored.Stage }

// Run is the open run. It is zero while the gate is [Idle].
func (s State) Run() Run { return s.stored.Run.Run }

// Open reports whether a run has started and has no final outcome.
func (s State) Open() bool { return s.Run().ID != "" }

// Settling reports whether the open run is on its way to its final outcome.
func (s State) Settling() bool { return s.stored.settling() }

// Last is the last run that got its final outcome.
func (s State) Last() Settled { return s.stored.Last }

// Blocked reports whether the gate stays shut until a cause is removed.
func (s State) Blocked() bool { return s.stored.blocked() }

// NeedsOperator reports whether the gate is blocked until an operator resolves it.
// Any other block ends by itself when its cause is gone.
func (s State) NeedsOperator() bool { return s.stored.Block.NeedsOperator }

// Block is why the gate is blocked. It is zero if the gate is not.
func (s State) Block() Block {
	b := s.stored.Block.Block
	b.Detail = slices.Clone(b.Detail)
	return b
}

// Alerts are the conditions that have begun and not ended.
func (s State) Alerts() []Problem { return slices.Clone(s.stored.Alerts) }

// Waiting completes "waiting for ...". It is empty if there is no wait worth telling.
func (s State) Waiting() string { return s.stored.Waiting }

// Joined is when the deployment began to serve the gate.
func (s State) Joined() time.Time { return s.stored.Joined }

// InstallStream is the creation time of the stream that [State.Cursor] counts in.
func (s State) InstallStream() time.Time { return s.stored.InstallStream }

// Cursor is the stream sequence of the last install event that was taken.
func (s State) Cursor() uint64 { return s.stored.Cursor }

// Marker is the number of the last marker that a fenced gate has taken.
func (s State) Marker() uint64 { return s.stored.Fenced.Marker }

// Owner is the actuator that last claimed the gate.
func (s State) Owner() string { return s.stored.Owner }

// Resolutions counts the decisions of operators.
func (s State) Resolutions() int { return s.stored.Resolutions }

// LastStop is where the held Replicat was last seen down.
func (s State) LastStop() ReplicatStop { return s.stored.Trail.LastStop }

// ReleasedThrough is the fence of a fenced gate's last proven release, or 0.
func (s State) ReleasedThrough() gg.SCN { return s.stored.Trail.Fenced.ReleasedThrough }

// A Run is one install through the gate.
type Run struct {
	ID       events.RunID  `json:"id"`
	Ending   Ending        `json:"ending,omitempty"`
	Since    time.Time     `json:"since"` // when it started, was held, or got its ending
	Window   events.Window `json:"window"`
	Trace    events.Trace  `json:"trace,omitzero"`
	Progress Progress      `json:"progress,omitzero"`
}

// Progress is where a long release has got to.
type Progress struct {
	Position gg.Position `json:"position"`      // while it is applying
	Rows     JobProgress `json:"rows,omitzero"` // while its rows are compared
	At       time.Time   `json:"at"`
}

// Settled is a run that has its final outcome.
type Settled struct {
	Run  events.RunID       `json:"run"`
	Kind events.OutcomeKind `json:"kind"`
	At   time.Time          `json:"at"`

	Partial  bool `json:"partial,omitempty"`  // an operator skipped the rest of its release
	Verified bool `json:"verified,omitempty"` // its rows were seen to agree
}

// Result is how the run ended, in words.
func (s Settled) Result() string {
	if s.Partial {
		return string(s.Kind) + " in part"
	}
	return string(s.Kind)
}

// A Block is why the gate stays shut.
type Block struct {
	Problem
	Since time.Time `json:"since"`
}
