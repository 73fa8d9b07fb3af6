package marker

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"os"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
	"github.com/ebrgate/ebrgate/gg/sim/simsql"
)

// A site is a database with the package installed, in which a test makes its own
// users and gates.
type site interface {
	// user makes a user who owns a table SCRATCH. With a gate, it is that gate's
	// installer. With the role, it is an operator. With neither, it may only log in.
	user(t *testing.T, name, password string, gate events.Gate, operator bool) (dsn string)
	// grantActuator gives a user who has not logged in yet the role EBRGATE_ACTUATOR.
	grantActuator(t *testing.T, name, password string)
	// changeSessionSettings gives a session settings that an installer's may have, and that must change no rule.
	changeSessionSettings(t *testing.T, db *DB)
}

type simSite struct{ db *sim.Database }

func newSimSite(t *testing.T) simSite {
	w := sim.NewWorld(sim.Options{})
	t.Cleanup(w.Close)
	db, err := w.AddDatabase("SRC")
	testkit.OK(t, err)
	return simSite{db}
}

func (s simSite) user(t *testing.T, name, password string, gate events.Gate, operator bool) string {
	s.db.AddUser(sim.User{Name: name, Password: password, Operator: operator, Reader: operator})
	testkit.OK(t, s.db.Exec("CREATE TABLE "+name+".SCRATCH (ID INTEGER PRIMARY KEY)"))
	if gate != "" {
		testkit.OK(t, s.db.AddGate(string(gate), name))
	}
	dsn, err := s.db.Listen()
	testkit.OK(t, err)
	return dsn
}

func (s simSite) grantActuator(_ *testing.T, name, password string) {
	s.db.AddUser(sim.User{Name: name, Password: password, Actuator: true})
}

func (simSite) changeSessionSettings(*testing.T, *DB) {} // it has no such settings

// An oracleSite is a scratch database. Its users are dropped again, but their
// gates and markers stay, as the tables are insert-only.
type oracleSite struct {
	dsn   string
	admin *DB
}

func newOracleSite(t *testing.T) oracleSite {
	dsn := os.Getenv("EBRGATE_TEST_ORACLE_DSN")
	if dsn == "" {
		t.Skip("set EBRGATE_TEST_ORACLE_DSN, EBRGATE_TEST_ORACLE_USER and EBRGATE_TEST_ORACLE_PASSWORD")
	}
	return oracleSite{dsn, connect(t, Login{
		DSN: dsn, User: os.Getenv("EBRGATE_TEST_ORACLE_USER"), Password: os.Getenv("EBRGATE_TEST_ORACLE_PASSWORD"),
	})}
}

func (s oracleSite) user(t *testing.T, name, password string, gate events.Gate, operator bool) string {
	exec(t, s.admin, "CREATE USER "+name+` IDENTIFIED BY "`+password+`"`)
	t.Cleanup(func() {
		if _, err := s.admin.sql.Exec("DROP USER " + name + " CASCADE"); err != nil {
			t.Logf("drop user %s: %v", name, err)
		}
	})
	exec(t, s.admin, "GRANT CREATE SESSION, UNLIMITED TABLESPACE, EXECUTE_CATALOG_ROLE TO "+name) // the role is needed to set a tag
	exec(t, s.admin, "CREATE TABLE "+name+".SCRATCH (ID INTEGER PRIMARY KEY)")
	if gate != "" {
		exec(t, s.admin, "INSERT INTO ebrgate.gate (name, install_user) VALUES (:1, :2)", string(gate), name)
		exec(t, s.admin, "GRANT EXECUTE ON ebrgate.install TO "+name)
		exec(t, s.admin, "GRANT ebrgate_reader TO "+name)
	}
	if operator {
		exec(t, s.admin, "GRANT ebrgate_operator TO "+name)
	}
	return s.dsn
}

func (s oracleSite) grantActuator(t *testing.T, name, _ string) {
	exec(t, s.admin, "GRANT ebrgate_actuator TO "+name)
}

func (oracleSite) changeSessionSettings(t *testing.T, db *DB) {
	exec(t, db, "ALTER SESSION SET NLS_COMP = LINGUISTIC NLS_SORT = BINARY_CI")
	exec(t, db, "ALTER SESSION FORCE PARALLEL DML")
}

// An account is a new user, logged in with one session.
type account struct {
	*DB
	login Login
	gate  events.Gate
}

func newAccount(t *testing.T, s site, installer, operator bool) account {
	tag := rand.Text()[:10]
	a := account{login: Login{User: "EBRGATE_T_" + tag, Password: "Pw1x" + rand.Text()[:20]}}
	if installer {
		a.gate = events.Gate("t-" + strings.ToLower(tag))
	}
	a.login.DSN = s.user(t, a.login.User, a.login.Password, a.gate, operator)
	a.DB = connect(t, a.login)
	a.sql.SetMaxOpenConns(1)
	return a
}

func newInstaller(t *testing.T, s site) account { return newAccount(t, s, true, false) }
func newOperator(t *testing.T, s site) account  { return newAccount(t, s, false, true) }

func newActuator(t *testing.T, s site, installer bool) account {
	a := newAccount(t, s, installer, false)
	s.grantActuator(t, a.login.User, a.login.Password)
	return a
}

// ownSession logs in as the account's user, as a program other than ebrgate does.
func (a account) ownSession(t *testing.T) *DB {
	db := New(sql.OpenDB(testkit.Must(driverFor(a.login))), Oracle)
	db.sql.SetMaxOpenConns(1)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	testkit.OK(t, db.sql.PingContext(t.Context()))
	return db
}

func (a account) mark(t *testing.T, kind events.InstallKind, gate events.Gate, run events.RunID) {
	t.Helper()
	testkit.OK(t, a.Mark(t.Context(), kind, cmp.Or(gate, a.gate), run))
}

func driverFor(l Login) (driver.Connector, error) {
	if simsql.IsDSN(l.DSN) {
		return simsql.Connector(l.DSN, l.User, l.Password)
	}
	return OracleDriver(l)
}

func connect(t *testing.T, l Login) *DB {
	t.Helper()
	db, err := Open(driverFor, l)
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	return db
}

func exec(t *testing.T, db *DB, text string, args ...any) {
	t.Helper()
	_, err := db.sql.ExecContext(t.Context(), text, args...)
	testkit.OK(t, err)
}
