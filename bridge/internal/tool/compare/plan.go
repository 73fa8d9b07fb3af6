package compare

import (
	"context"
	"errors"
)

// Diff compares the job's tables and calls each, which may be nil, for every
// difference, never concurrently. If it fails or ctx ends, it returns no result.
func Diff(ctx context.Context, job Job, each func(Difference) error) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// A Plan is a comparison whose differences are kept, on disk, to be repaired.
type Plan struct {
	Result
}

// RepairOptions say how to repair.
type RepairOptions struct {
	Reason, Run string // for the log; a reason is required
	// FireTriggers allows the repair of tables with triggers, which it then fires.
	FireTriggers bool
	Guard        Guard // may be nil
}

// A Guard can refuse writes. It is asked with the rows locked, after the last
// read of the source and just before the write, so it should answer at once. It
// returns the indexes of the keys to withhold. An error ends the repair, with
// nothing of that transaction written. Calls may overlap, and it must not use
// the sessions of the job's target.
type Guard func(ctx context.Context, table *TableResult, keys []Key) (withhold []int, err error)

// NewPlan is [Diff] for a repair. It writes nothing, and fails early if the
// target is not ready for a repair. The caller must close the plan.
func NewPlan(ctx context.Context, job Job, options RepairOptions, each func(Difference) error) (*Plan, error) {
	return nil, errors.ErrUnsupported
}

// Repair carries the plan out, once. It returns what it did even with an error.
func (p *Plan) Repair(ctx context.Context) (*Outcome, error) {
	return nil, errors.ErrUnsupported
}

// Close frees the plan's files.
func (p *Plan) Close() {}
