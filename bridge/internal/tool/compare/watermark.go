package compare

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
)

// ErrBehind marks an error of [Replication.Await] which says that replication is
// down or late. The comparison goes on, and confirms nothing more.
var ErrBehind = errors.New("replication has not caught up")

// A WatermarkStore is a database with a watermark table, which has the columns
// ID (its key) and EBRGATE_MARK, both integers, and one row, whose ID is 1. No
// business table has such a column, so a wrong name writes nothing.
type WatermarkStore interface {
	// RaiseWatermark commits the greater of atLeast and the mark plus one, and returns it.
	RaiseWatermark(ctx context.Context, table string, atLeast int64) (int64, error)
	// Watermark reads the mark. It is 0 if there is no row.
	Watermark(ctx context.Context, table string) (int64, error)
}

// A Watermark follows any replication that carries a watermark table in commit
// order with the compared tables.
type Watermark struct {
	Source, Target           WatermarkStore
	SourceTable, TargetTable string // as for [Database.Describe]
}

// Await implements [Replication].
func (w Watermark) Await(ctx context.Context) error {
	// The clock keeps the mark above one that the target has from an earlier table.
	sent, err := w.Source.RaiseWatermark(ctx, w.SourceTable, time.Now().UnixMicro())
	if err != nil {
		return fmt.Errorf("write the watermark on the source: %w", err)
	}
	return Poll(ctx, func() (bool, error) {
		arrived, err := w.Target.Watermark(ctx, w.TargetTable)
		if err != nil {
			return false, fmt.Errorf("read the watermark on the target: %w", err)
		}
		return arrived >= sent, nil
	})
}

// Poll asks until the answer is yes, at first often and then four times a second.
func Poll(ctx context.Context, arrived func() (bool, error)) error {
	for wait := time.Millisecond; ; wait = min(wait*3/2, 250*time.Millisecond) {
		if yes, err := arrived(); yes || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
