package compare

import "slices"

// A Certainty says how much is known of a difference.
type Certainty uint8

// The certainties.
const (
	// Confirmed differences were still there after replication had passed the read.
	Confirmed Certainty = iota + 1
	// Unproven differences stayed the same when they were read again, but the
	// job has no [Replication], so they may be in flight. They can be repaired.
	Unproven
	// Unconfirmed rows were never seen equal, and never stood still long enough
	// to be sure; or replication did not arrive. They are not repaired.
	Unconfirmed
)

func (c Certainty) String() string {
	return [...]string{"none", "confirmed", "unproven", "unconfirmed"}[c]
}

// A Difference is a row that does not agree.
type Difference struct {
	Table     *TableResult // for its names and fields; its counts are not final yet
	Op        Op           // what would mend it
	Certainty Certainty
	Key       Key // nil if the table is compared without a key
	// Source and Target are the row on each side, by field, or nil.
	Source, Target []Value
	Fields         []int // those that differ, for an Update
	// Copies is how many more of this row one side has. It exceeds 1 only without a key.
	Copies int64
}

// A Result is what a comparison found.
type Result struct {
	Tables []*TableResult // in the job's order
	// Behind is why replication was not seen to pass a read, if it was not.
	Behind error
}

// Agree reports whether everything was compared and nothing differs.
func (r *Result) Agree() bool {
	return !slices.ContainsFunc(r.Tables, func(t *TableResult) bool { return !t.Agree() })
}

// A TableResult is what a comparison found in one table.
type TableResult struct {
	Source, Target Name
	// Fields are the compared columns, as the source has them. The first Keys
	// are the key. If Keys is 0, whole rows are compared and counted.
	Fields []Field
	Keys   int

	Absent      []AbsentColumn // the target lacks these
	Uncompared  []UncomparedColumn
	TargetOnly  []string // columns that are neither compared nor written
	NotRepaired string   // why a repair leaves this table alone, if it does

	SourceRows, TargetRows int64 // scanned; with [Pair.Keys], the number of keys

	Counts              // of Confirmed or Unproven differences
	ByField     []int64 // the Updates among them in which each field differs
	Unconfirmed int64
	// Busy counts rows that were taken to agree without being seen equal: the
	// columns that differed kept changing on the source, and followed on the target.
	Busy int64
}

// Agree reports whether every column was compared and no row differs.
func (t *TableResult) Agree() bool {
	return t.Total() == 0 && t.Unconfirmed == 0 && len(t.Absent) == 0 && len(t.Uncompared) == 0
}

// Counts are rows by [Op].
type Counts struct{ Inserts, Updates, Deletes int64 }

// Total is their sum.
func (c Counts) Total() int64 { return c.Inserts + c.Updates + c.Deletes }

// Add counts n more rows.
func (c *Counts) Add(op Op, n int64) {
	switch op {
	case Insert:
		c.Inserts += n
	case Update:
		c.Updates += n
	case Delete:
		c.Deletes += n
	}
}

// An AbsentColumn is one of the source that the target lacks.
type AbsentColumn struct {
	Name  string
	Alter string // the statement that adds it
}

// An UncomparedColumn has types that cannot be compared.
type UncomparedColumn struct{ Name, SourceType, TargetType string }

// An Outcome is what a repair did.
type Outcome struct {
	ID     string          // as in the log
	Tables []*TableOutcome // in the job's order
	// Behind is why replication was not seen to pass a read, if it was not.
	Behind error
}

// Complete reports whether the tables now agree, as far as the plan knew them.
func (o *Outcome) Complete() bool {
	return !slices.ContainsFunc(o.Tables, func(t *TableOutcome) bool {
		return t.Withheld+t.Left > 0 || len(t.Plan.Absent)+len(t.Plan.Uncompared) > 0
	})
}

// A TableOutcome is what a repair did to one table.
type TableOutcome struct {
	Plan     *TableResult
	Counts         // of committed writes; a row that moved meanwhile may be written twice
	Withheld int64 // rows that the [Guard] kept back
	Left     int64 // other rows that are not known to agree
	// Reasons counts the rows that are Left by why. Past 20 reasons, the rest share one.
	Reasons map[string]int64
}
