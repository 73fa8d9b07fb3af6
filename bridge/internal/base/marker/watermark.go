package marker

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/events"
)

// AppPath is the GATE of the row of EBRGATE.WATERMARK that the app Extract captures.
const AppPath = "*"

// Watermark sends a watermark down the app path and down these gates' trails,
// and returns a number. Each of those paths will get a watermark of at least
// that number, and then has all that was committed before this call. The
// numbers are SCNs, so they rise with gaps.
func (db *DB) Watermark(ctx context.Context, gates []events.Gate) (uint64, error) {
	names := make([]string, len(gates))
	for i, gate := range gates {
		if _, err := events.ParseGate(string(gate)); err != nil {
			return 0, err
		}
		names[i] = string(gate)
	}
	err := db.call(ctx, `BEGIN ebrgate.install.send_watermark(:1); END;`, strings.Join(names, ","))
	if f, ok := errors.AsType[*permanentError](err); ok && errors.Is(f, ErrNoAccess) {
		f.fix = fixSend
	}
	if err != nil {
		return 0, err
	}
	return db.lowestWatermark(ctx, append(names, AppPath))
}

// lowestWatermark is the newest number that all these paths were sent. Another
// caller may have sent some of them a higher one since.
func (db *DB) lowestWatermark(ctx context.Context, paths []string) (uint64, error) {
	ids, err := query(ctx, db, func(rows *sql.Rows) (id uint64, err error) {
		var path string
		if err = rows.Scan(&path, &id); !slices.Contains(paths, path) {
			id = math.MaxUint64
		}
		return id, err
	}, `SELECT gate, id FROM ebrgate.watermark`)
	if err != nil {
		return 0, err
	}
	if len(ids) == 0 {
		return 0, errors.New("EBRGATE.WATERMARK was emptied while a watermark was sent")
	}
	return slices.Min(ids), nil
}

// CheckVersion returns [ErrOutdated] unless the tables are those of version 2.
func (db *DB) CheckVersion(ctx context.Context) error {
	// The outer join gives a row even if there is no marker.
	columns, err := query(ctx, db, (*sql.Rows).Columns, `SELECT m.* FROM (SELECT COUNT(*) AS n FROM ebrgate.gate) g LEFT JOIN ebrgate.marker m ON m.seq = 1`)
	if err == nil && !slices.ContainsFunc(columns[0], func(name string) bool { return strings.EqualFold(name, "RESUMES") }) {
		return errOutdated
	}
	return err
}
