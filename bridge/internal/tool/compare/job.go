package compare

import (
	"context"
	"iter"
	"time"
)

// A Job says what to compare.
type Job struct {
	Source Database
	Target Database // a [Target], for a repair
	Tables []Pair

	// Replication is nil if nothing can tell how far it has come. Differences
	// are then [Unproven] at best.
	Replication Replication
	// Patience bounds one wait for Replication. After it, or after an error that
	// wraps [ErrBehind], the remaining suspects are [Unconfirmed]. The default is [DefaultPatience].
	Patience time.Duration

	// Sessions bounds the calls at a time on each database. The default is [DefaultSessions].
	Sessions int
	// Progress, if set, is called often, never concurrently, and must be quick.
	Progress func(Progress)
}

// The defaults of a [Job].
const (
	DefaultSessions = 2
	DefaultPatience = 2 * time.Minute
)

// A Pair is a table of the source and its copy.
type Pair struct {
	Source, Target string // as for [Database.Describe]

	// Key names source columns to use instead of the table's own key, and Ignore
	// those to leave out. Case matters only where it tells two columns apart.
	Key, Ignore []string

	// Keys, if set, are the only rows to compare, and the table is not scanned.
	// They may repeat. The function is told which fields make the key.
	Keys func(key []Field) iter.Seq2[Key, error]
}

// Replication is whatever carries the application's changes to the target.
type Replication interface {
	// Await returns once the target has every change that the source had
	// committed when Await was called. No other call of the engine's is under way.
	Await(ctx context.Context) error
}

// Progress says what the engine is doing.
type Progress struct {
	Stage Stage
	Table Name // of the source; empty while Waiting
	// Done and Total count the rows of this stage and table. Total may be an estimate, or 0.
	Done, Total int64
}

// A Stage is a part of the work.
type Stage string

// The stages.
const (
	Scanning   Stage = "scanning"
	Confirming Stage = "confirming"
	Waiting    Stage = "waiting for replication"
	Repairing  Stage = "repairing"
)
