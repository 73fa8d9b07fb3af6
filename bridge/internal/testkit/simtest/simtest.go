// Package simtest runs SQL on simulated databases, and reads and compares their
// orders, which are the rows of the published pattern's table. Any error ends the test.
package simtest

import (
	"fmt"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// Exec runs one transaction as a user.
func Exec(t testkit.T, db *sim.Database, user, sql string, args ...sim.Value) {
	t.Helper()
	testkit.OK(t, db.Session(user).Exec(sql, args...))
}

// InsertOrder adds an order to the source table. An empty text is null.
func InsertOrder(t testkit.T, db *sim.Database, user string, order int, text string) {
	t.Helper()
	Exec(t, db, user, "INSERT INTO "+sim.SourceTable+" (ORDER_ID, STATUS_TEXT) VALUES (:1, :2)", order, text)
}

// SetText changes an order's text in the source table.
func SetText(t testkit.T, db *sim.Database, user string, order int, text string) {
	t.Helper()
	Exec(t, db, user, "UPDATE "+sim.SourceTable+" SET STATUS_TEXT = :1 WHERE ORDER_ID = :2", text, order)
}

var markerKinds = map[events.InstallKind]sim.Kind{events.Started: sim.Start, events.Completed: sim.Complete, events.RolledBack: sim.Rollback}

// Mark calls the marker package as a user. An empty gate is the user's own.
func Mark(t testkit.T, db *sim.Database, user string, gate events.Gate, kind events.InstallKind, run events.RunID) {
	t.Helper()
	testkit.OK(t, db.Session(user).Mark(markerKinds[kind], string(run), string(gate)))
}

// Rows returns a table's rows.
func Rows(t testkit.T, db *sim.Database, table string) []sim.Row {
	t.Helper()
	rows, err := db.Rows(table)
	testkit.OK(t, err)
	return rows
}

// Orders spells a table's rows as "1 2=TEXT", where order 1 has no text.
func Orders(t testkit.T, db *sim.Database, table string) string {
	t.Helper()
	var words []string
	for _, row := range Rows(t, db, table) {
		word := fmt.Sprint(row["ORDER_ID"])
		if text := row["STATUS_TEXT"]; text != nil {
			word += fmt.Sprint("=", text)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// TargetEqualsSource ends the test unless one database's target table equals another's source table in every column.
func TargetEqualsSource(t testkit.T, target, source *sim.Database) {
	t.Helper()
	testkit.Equal(t, Rows(t, target, sim.TargetTable), Rows(t, source, sim.SourceTable), "the target, against the source")
}
