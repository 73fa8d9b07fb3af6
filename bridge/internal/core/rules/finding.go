package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An ID names a kind of finding. Scripts depend on it, so it never changes.
type ID string

// A Severity is how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Error        Severity = "error"         // changes would leak or be lost
	CannotVerify Severity = "cannot verify" // a rule could not be decided, which is never a pass
	Warning      Severity = "warning"       // harmful in some installs
	Note         Severity = "note"          // worth knowing
)

var worstFirst = []Severity{Error, CannotVerify, Warning, Note}

// A Finding is one thing that is wrong, or that cannot be shown to be right. It
// never holds a secret.
type Finding struct {
	ID       ID       `json:"id"`
	Severity Severity `json:"severity"`

	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`    // in File, or else in the parameter file of Process
	Process string `json:"process,omitempty"` // such as "Replicat EBRINSR"

	Message string `json:"message"`       // what is wrong, and what would happen to the data
	Fix     string `json:"fix,omitempty"` // the line that fixes it, or the next step
}

// Where is the finding's file or process with its line. It is empty for a
// finding about the whole system.
func (f Finding) Where() string {
	where := cmp.Or(f.File, f.Process)
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", where, f.Line)
	}
	return where
}

// String is the finding on one line, without its fix.
func (f Finding) String() string {
	s := fmt.Sprintf("%s: %s [%s]", f.Severity, f.Message, f.ID)
	if where := f.Where(); where != "" {
		return where + ": " + s
	}
	return s
}

// Has reports whether any finding has the given severity.
func Has(findings []Finding, s Severity) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == s })
}

// Sorted orders findings worst first, then by place, and drops repeats.
func Sorted(findings []Finding) []Finding {
	return slices.Compact(slices.SortedFunc(slices.Values(findings), func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.Severity), slices.Index(worstFirst, b.Severity)),
			strings.Compare(a.File, b.File),
			strings.Compare(a.Process, b.Process),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.ID, b.ID),
			strings.Compare(a.Message, b.Message),
		)
	}))
}
