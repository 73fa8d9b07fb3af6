package marker

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/ebrgate/ebrgate/events"
)

// PageSize is the most markers that [DB.From] returns.
const PageSize = 1000

var (
	selectMarkers = `SELECT seq, gate, gate_seq, run_id, kind, scn, install_user, edition_name, ` +
		asText("created_at") + ` FROM ebrgate.marker `

	selectFrom   = selectMarkers + `WHERE seq >= :1 ORDER BY seq FETCH FIRST ` + strconv.Itoa(PageSize) + ` ROWS ONLY`
	selectAround = selectMarkers + `WHERE gate = :1 AND gate_seq >= :2 ORDER BY gate_seq FETCH FIRST 2 ROWS ONLY`
	selectLast   = selectMarkers + `WHERE gate = :1 ORDER BY gate_seq DESC FETCH FIRST 1 ROWS ONLY`

	selectRollbacks = selectMarkers + `WHERE gate = :1 AND kind = 'ROLLBACK' ORDER BY gate_seq`
)

// From returns a page of every gate's markers in commit order, starting at seq.
func (db *DB) From(ctx context.Context, seq uint64) ([]events.Install, error) {
	return query(ctx, db, scanMarker, selectFrom, int64(seq))
}

// GateFrom returns the first two of a gate's markers, starting at a number.
func (db *DB) GateFrom(ctx context.Context, gate events.Gate, number uint64) ([]events.Install, error) {
	return query(ctx, db, scanMarker, selectAround, string(gate), int64(number))
}

// Last returns a gate's newest marker, or nil. A run is open if that is a start.
func (db *DB) Last(ctx context.Context, gate events.Gate) (*events.Install, error) {
	last, err := query(ctx, db, scanMarker, selectLast, string(gate))
	if len(last) == 0 {
		return nil, err
	}
	return &last[0], err
}

// Rollbacks returns all of a gate's rollback markers, oldest first.
func (db *DB) Rollbacks(ctx context.Context, gate events.Gate) ([]events.Install, error) {
	return query(ctx, db, scanMarker, selectRollbacks, string(gate))
}

var kinds = map[string]events.InstallKind{"START": events.Started, "COMPLETE": events.Completed, "ROLLBACK": events.RolledBack}

// scanMarker makes the event from the row alone, so every tailer sends the same
// bytes. It does not validate: a bad row matters only to its own gate.
func scanMarker(rows *sql.Rows) (events.Install, error) {
	var (
		e                   events.Install
		seq, number, scn    int64
		gate, run, kind, at string
		edition             sql.NullString
	)
	err := rows.Scan(&seq, &gate, &number, &run, &kind, &scn, &e.User, &edition, &at)
	if err == nil {
		e.Time, err = time.Parse(textTime, at)
	}
	if err != nil {
		return e, fmt.Errorf("read EBRGATE.MARKER: %w", err)
	}
	e.Marker = &events.Marker{Seq: uint64(seq), Number: uint64(number), SCN: events.SCN(scn)}
	e.ID, e.Source = strconv.FormatInt(seq, 10)+"-"+e.Marker.SCN.String(), "/ebrgate/markers/"+gate
	e.Gate, e.Run, e.Kind, e.Edition = events.Gate(gate), events.RunID(run), kinds[kind], edition.String
	return e, nil
}

// Gates returns the installer user of each gate that the database knows.
func (db *DB) Gates(ctx context.Context) (map[events.Gate]string, error) {
	rows, err := db.Texts(ctx, `SELECT name, install_user FROM ebrgate.gate`)
	users := map[events.Gate]string{}
	for _, row := range rows {
		users[events.Gate(row[0])] = row[1]
	}
	return users, err
}
