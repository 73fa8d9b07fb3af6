package marker

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/events"
)

// A Row is one of the three rows of a business table that the published pattern
// merges in place, as it is now.
type Row struct {
	Kind    events.InstallKind `json:"kind"`
	Run     string             `json:"run,omitempty"`
	Edition string             `json:"edition,omitempty"`
	Time    time.Time          `json:"time,omitzero"` // the database host's wall clock, not UTC; zero if null
}

// Rows reads a table's marker rows in one statement, so as of one moment. A row
// whose text is not its marker's is left out.
func (db *DB) Rows(ctx context.Context, t config.MarkerRows) ([]Row, error) {
	scan := func(rows *sql.Rows) (Row, error) { return scanRow(t, rows) }
	rows, err := query(ctx, db, scan, fmt.Sprintf(`SELECT %s, %s, %s, %s, %s FROM %s WHERE %[1]s IN (%[7]d, %d, %d)`,
		t.KeyColumn, t.TextColumn, t.RunColumn, t.EditionColumn, asText(t.TimeColumn), t.Table, t.StartKey, t.CompleteKey, t.RollbackKey))
	if f, ok := errors.AsType[*permanentError](err); ok && errors.Is(f, ErrNoAccess) {
		f.fix = "check the names of the table and its columns, and GRANT READ ON " + t.Table + " to the user in ORACLE_USER"
	}
	return slices.DeleteFunc(rows, func(row Row) bool { return row.Kind == "" }), err
}

func scanRow(t config.MarkerRows, rows *sql.Rows) (row Row, err error) {
	var (
		key                    int64
		text, run, edition, at sql.NullString
	)
	if err = rows.Scan(&key, &text, &run, &edition, &at); err == nil && at.String != "" {
		row.Time, err = time.Parse(textTime, at.String)
	}
	if err != nil {
		return row, fmt.Errorf("read %s: %w", t.Table, err)
	}
	switch text := strings.TrimSpace(text.String); {
	case key == t.StartKey && text == "INSTALL_START":
		row.Kind = events.Started
	case key == t.CompleteKey && text == "INSTALL_COMPLETE":
		row.Kind = events.Completed
	case key == t.RollbackKey && text == "INSTALL_ROLLBACK":
		row.Kind = events.RolledBack
	}
	// Valid text survives the tailer's bookmark unchanged, and so does not look like a new merge.
	row.Run, row.Edition = strings.ToValidUTF8(run.String, "?"), edition.String
	return row, nil
}
