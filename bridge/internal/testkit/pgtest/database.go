package pgtest

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

var (
	started     *Server
	startShared = sync.OnceValues(func() (_ *Server, err error) {
		started, err = Start("", "fsync=off", "wal_level=logical", "wal_writer_delay=10ms", "max_connections=300")
		return started, err
	})
)

// Main runs a package's tests, and stops the shared server afterwards. Call it from TestMain.
func Main(m *testing.M) {
	defer Stop()
	m.Run()
}

// Stop ends the shared server, for a TestMain that does not call [Main].
func Stop() {
	if started != nil {
		started.Stop()
	}
}

// Shared returns the package's server. Without PostgreSQL the test is skipped, unless CI is true.
func Shared(t testing.TB) *Server {
	t.Helper()
	s, err := startShared()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// A Database is one test's own, on the shared server.
type Database struct {
	Server *Server
	Name   string
	URL    string // for the superuser
	Pool   *pgxpool.Pool
}

// NewDatabase makes an empty database. Options are those of CREATE DATABASE.
func NewDatabase(t testing.TB, options ...string) *Database {
	t.Helper()
	s := Shared(t)
	name, err := s.CreateDatabase(strings.Join(options, " "))
	if err != nil {
		t.Fatal(err)
	}
	db := &Database{Server: s, Name: name, URL: s.URL(Superuser, name)}
	if db.Pool, err = pgxpool.New(t.Context(), db.URL+"&default_query_exec_mode=exec&client_encoding=UTF8&pool_max_conns=32"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Pool.Close)
	return db
}

// Exec runs statements. There can be several if there are no arguments.
func (db *Database) Exec(t testkit.T, sql string, args ...any) {
	t.Helper()
	if _, err := db.Pool.Exec(context.Background(), sql, args...); err != nil {
		t.Fatalf("%v in: %.2000s", err, sql)
	}
}

// Texts returns each row of a query as the text of its columns, with | between them.
func (db *Database) Texts(t testkit.T, sql string, args ...any) []string {
	t.Helper()
	rows, _ := db.Pool.Query(context.Background(), sql, args...) // rows has the error too
	texts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		var columns []string
		for _, raw := range row.RawValues() {
			if raw == nil {
				raw = []byte("NULL")
			}
			columns = append(columns, string(raw))
		}
		return strings.Join(columns, "|"), nil
	})
	if err != nil {
		t.Fatalf("%v in: %.2000s", err, sql)
	}
	return texts
}

// Install runs a script of deploy/postgres for a login.
func (db *Database) Install(t testkit.T, script, login string) {
	t.Helper()
	testkit.OK(t, db.Server.Install(db.Name, script, login))
}

// InstallRepair makes the log that a repair needs.
func (db *Database) InstallRepair(t testkit.T) {
	t.Helper()
	db.Install(t, "target.sql", Superuser)
}
