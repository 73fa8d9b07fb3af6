// Package report prints what diff and repair find and do, for people and as JSON.
// Whatever comes from a database stays text on a terminal.
package report

import (
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// A Comparison is what was found at one target.
type Comparison struct {
	*compare.Result
	Skipped []Skipped
	Causes  Causes
	// Notes are what else bears on the differences, such as a run that is held. Each is a sentence.
	Notes []string
}

// A Difference has a cause if a recorder knows of the table.
type Difference struct {
	compare.Difference
	Cause Cause
}

// A Cause is why a row differs.
type Cause string

// The causes. A row that has several gets the first.
const (
	Held        Cause = "held"        // a run that is not settled has changed it
	Leftover    Cause = "leftover"    // it has a change that was never released
	Parked      Cause = "parked"      // a change to it was parked, or a released run owes it
	Unexplained Cause = "unexplained" // no recorder or Replicat has written its key down
)

// Causes counts the differences of each table by cause.
type Causes map[*compare.TableResult]map[Cause]int64

// Count adds a difference, if it has a cause.
func (c Causes) Count(d Difference) {
	if d.Cause == "" {
		return
	}
	if c[d.Table] == nil {
		c[d.Table] = map[Cause]int64{}
	}
	c[d.Table][d.Cause]++
}

// A Skipped table was not compared.
type Skipped struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// Agree reports whether everything was compared and nothing differs.
func (c Comparison) Agree() bool { return len(c.Skipped) == 0 && c.Result.Agree() }

// A Printer is given the differences at one target as they are found, and then the result.
type Printer interface {
	Difference(Difference) error
	Comparison(Comparison) error
	Outcome(*compare.Outcome) error
}
