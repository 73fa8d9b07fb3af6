package tailer

import (
	"errors"
	"fmt"

	"github.com/ebrgate/ebrgate/events"
)

// Why the tailer stops reading a marker table.
var (
	// ErrGap means that a marker's row was deleted.
	ErrGap = errors.New("a marker is missing from EBRGATE.MARKER")
	// ErrRewound means that the table no longer holds a marker that was read from it.
	ErrRewound = errors.New("EBRGATE.MARKER went backwards, was recreated, or is another database's")
	// ErrBadRow means that a row was not written by the package.
	ErrBadRow = errors.New("a row of EBRGATE.MARKER is not a valid marker")
)

const seeDocs = `see "When the tailer stops" in docs/oracle.md`

// A cursor is how far a marker table has been copied. It does no I/O.
type cursor struct {
	// anchor is the row at which the next page starts, or nil at the top of the
	// table. Each poll reads it again: if it has changed, so has the table's history.
	anchor *events.Install
	// last is the stream's last marker, or nil, for each gate that is served.
	last map[events.Gate]*events.Install
}

// from is the seq of the next page's first row.
func (c *cursor) from() uint64 {
	if c.anchor == nil {
		return 1
	}
	return c.anchor.Marker.Seq
}

// selectNew returns how many of a page's rows are valid, and those of them that the
// stream lacks. The error is about the row after these.
func (c *cursor) selectNew(page []events.Install) (valid int, fresh []events.Install, err error) {
	if err := checkUnchanged(c.anchor, page); err != nil {
		return 0, nil, err
	}
	numbers := map[events.Gate]uint64{} // of the last marker in fresh
	for i, row := range page {
		if want := c.from() + uint64(i); row.Marker.Seq != want {
			return i, fresh, fmt.Errorf("%w: there is no row with SEQ %d; %s", ErrGap, want, seeDocs)
		}
		last, served := c.last[row.Gate]
		if !served || (last != nil && row.Marker.Seq <= last.Marker.Seq) {
			continue
		}
		if want := max(numbers[row.Gate], markerCount(last)) + 1; row.Marker.Number != want {
			return i, fresh, fmt.Errorf("%w: gate %s needs GATE_SEQ %d next, but the row with SEQ %d has %d; %s",
				ErrGap, row.Gate, want, row.Marker.Seq, row.Marker.Number, seeDocs)
		}
		if err := row.Validate(); err != nil {
			return i, fresh, fmt.Errorf("%w: SEQ %d: %w; %s", ErrBadRow, row.Marker.Seq, err, seeDocs)
		}
		fresh, numbers[row.Gate] = append(fresh, row), row.Marker.Number
	}
	return len(page), fresh, nil
}

// advance moves past valid rows, once the fresh ones among them are stored.
func (c *cursor) advance(valid, fresh []events.Install) {
	for _, e := range fresh {
		c.last[e.Gate] = &e
	}
	if len(valid) > 0 {
		c.anchor = new(valid[len(valid)-1])
	}
}

func (c *cursor) runOpen() bool {
	for _, last := range c.last {
		if last != nil && last.Kind == events.Started {
			return true
		}
	}
	return false
}

// checkUnchanged checks that rows begin with a marker that was read before, if there is one.
func checkUnchanged(known *events.Install, rows []events.Install) error {
	if known == nil || (len(rows) > 0 && sameMarker(*known, rows[0])) {
		return nil
	}
	cause, found := ErrRewound, "is gone"
	switch {
	case len(rows) == 0:
	case rows[0].Marker.Seq > known.Marker.Seq && (rows[0].Gate != known.Gate || rows[0].Marker.Number > known.Marker.Number):
		cause = ErrGap
	default:
		found = "has changed"
	}
	return fmt.Errorf("%w: the row with SEQ %d (gate %s, run %s, %s) %s; %s",
		cause, known.Marker.Seq, known.Gate, known.Run.Display(), known.Kind, found, seeDocs)
}

func sameMarker(a, b events.Install) bool {
	return *a.Marker == *b.Marker && a.Gate == b.Gate && a.Run == b.Run && a.Kind == b.Kind && a.Time.Equal(b.Time)
}

// markerCount is how many markers a gate has, given its last.
func markerCount(last *events.Install) uint64 {
	if last == nil {
		return 0
	}
	return last.Marker.Number
}
