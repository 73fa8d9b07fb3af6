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
	// Notes are what else bears on the differences, such as a run that is held. Each is a sentence.
	Notes []string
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
	Difference(compare.Difference) error
	Comparison(Comparison) error
	Outcome(*compare.Outcome) error
}
