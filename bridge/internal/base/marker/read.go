package marker

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
)

// PageSize is the most markers that [DB.From] returns.
const PageSize = 1000

var (
	// The star serves both versions of the table, and cannot miss a column that is added between two polls.
	selectMarkers = `SELECT m.*, ` + asText("created_at") + ` AS created_text FROM ebrgate.marker m `

	selectFrom   = selectMarkers + `WHERE seq >= :1 ORDER BY seq FETCH FIRST ` + strconv.Itoa(PageSize) + ` ROWS ONLY`
	selectAround = selectMarkers + `WHERE gate = :1 AND gate_seq >= :2 ORDER BY gate_seq FETCH FIRST 2 ROWS ONLY`
	selectRun    = selectMarkers + `WHERE gate = :1 AND run_id = :2 ORDER BY gate_seq`
	selectLast   = selectMarkers + `WHERE gate = :1 ORDER BY gate_seq DESC FETCH FIRST 1 ROWS ONLY`

	selectRollbacks = selectMarkers + `WHERE gate = :1 AND kind = 'ROLLBACK' ORDER BY gate_seq`
)

// From returns a page of every gate's markers in commit order, starting at seq.
func (db *DB) From(ctx context.Context, seq uint64) ([]events.Install, error) {
	return db.markers(ctx, selectFrom, int64(seq))
}

// GateFrom returns the first two of a gate's markers, starting at a number.
func (db *DB) GateFrom(ctx context.Context, gate events.Gate, number uint64) ([]events.Install, error) {
	return db.markers(ctx, selectAround, string(gate), int64(number))
}

// OfRun returns a run's start marker and then its last one, as far as it has them.
func (db *DB) OfRun(ctx context.Context, gate events.Gate, run events.RunID) ([]events.Install, error) {
	markers, err := db.markers(ctx, selectRun, string(gate), string(run))
	return slices.DeleteFunc(markers, func(e events.Install) bool { return e.Run != run }), err // a session's NLS_COMP may ignore case
}

// Last returns a gate's newest marker, or nil. A run is open if that is a start.
func (db *DB) Last(ctx context.Context, gate events.Gate) (*events.Install, error) {
	last, err := db.markers(ctx, selectLast, string(gate))
	if len(last) == 0 {
		return nil, err
	}
	return &last[0], err
}

// Rollbacks returns all of a gate's rollback markers, oldest first.
func (db *DB) Rollbacks(ctx context.Context, gate events.Gate) ([]events.Install, error) {
	return db.markers(ctx, selectRollbacks, string(gate))
}

var kinds = map[string]events.InstallKind{"START": events.Started, "COMPLETE": events.Completed, "ROLLBACK": events.RolledBack}

func (db *DB) markers(ctx context.Context, text string, args ...any) ([]events.Install, error) {
	return query(ctx, db, new(markerRow).scan, text, args...)
}

// A markerRow receives the rows of one query, whichever version the table has.
type markerRow struct {
	seq, number, scn                 int64
	gate, run, kind, user, at        string
	markedBy, edition, note, resumes sql.NullString

	targets []any // of the query's columns
}

func (r *markerRow) bind(columns []string) {
	fields := map[string]any{
		"SEQ": &r.seq, "GATE": &r.gate, "GATE_SEQ": &r.number, "RUN_ID": &r.run, "KIND": &r.kind, "SCN": &r.scn, "INSTALL_USER": &r.user,
		"MARKED_BY": &r.markedBy, "EDITION_NAME": &r.edition, "CREATED_TEXT": &r.at, "NOTE": &r.note, "RESUMES": &r.resumes,
	}
	for _, column := range columns {
		r.targets = append(r.targets, cmp.Or[any](fields[strings.ToUpper(column)], new(any)))
	}
}

// scan makes the event from the row alone, so every tailer sends the same
// bytes. It does not validate: a bad row matters only to its own gate.
func (r *markerRow) scan(rows *sql.Rows) (e events.Install, err error) {
	if r.targets == nil {
		columns, err := rows.Columns()
		if err != nil {
			return e, err
		}
		r.bind(columns)
	}
	if err = rows.Scan(r.targets...); err == nil {
		e.Time, err = time.Parse(textTime, r.at)
	}
	if err != nil {
		return e, fmt.Errorf("read EBRGATE.MARKER: %w", err)
	}
	e.Marker = &events.Marker{Seq: uint64(r.seq), Number: uint64(r.number), SCN: events.SCN(r.scn)}
	e.ID, e.Source = strconv.FormatInt(r.seq, 10)+"-"+e.Marker.SCN.String(), "/ebrgate/markers/"+r.gate
	e.Gate, e.Run, e.Kind, e.User, e.Edition = events.Gate(r.gate), events.RunID(r.run), kinds[r.kind], r.user, r.edition.String
	e.MarkedBy, e.Note, e.Resumes = r.markedBy.String, r.note.String, events.RunID(r.resumes.String)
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
