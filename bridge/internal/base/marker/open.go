package marker

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
)

// A Login says how to reach a source database.
type Login struct {
	DSN       string // an Easy Connect string, a TNS alias or a descriptor
	User      string
	Password  string
	ConfigDir string // holds tnsnames.ora and sqlnet.ora; TNS_ADMIN if empty
}

// A Driver makes a database/sql connector: [OracleDriver], or the simulator's.
type Driver func(Login) (driver.Connector, error)

// OpenSource is [Open] for a source in the settings.
func OpenSource(d Driver, site *config.Config, source string) (*DB, error) {
	o, err := site.Oracle(source)
	if err != nil {
		return nil, err
	}
	return Open(d, Login{DSN: o.DSN, User: o.User, Password: o.Password.Reveal(), ConfigDir: o.TNSAdmin})
}

// Open prepares a database. The first call connects.
func Open(d Driver, l Login) (*DB, error) {
	db, err := Pool(d, l, 2)
	if err != nil {
		return nil, err
	}
	return New(db, Oracle), nil
}

// Pool prepares some sessions on any Oracle database, whose logins cannot lock the account.
func Pool(d Driver, l Login, sessions int) (*sql.DB, error) {
	connector, err := d(l)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(newLockoutGuard(connector))
	db.SetMaxOpenConns(sessions)
	db.SetMaxIdleConns(sessions)
	return db, nil
}

// Oracle's default profile locks an account after ten failed logins, however far
// apart. These waits (10 minutes, 1, 6 and 36 hours) allow five in a week.
var loginWaits = retry.Backoff{First: 10 * time.Minute, Max: 365 * 24 * time.Hour, Growth: 6}

// A lockoutGuard keeps callers' retries from locking the account. It logs in one
// session at a time, and after a refusal repeats that error without asking the database.
type lockoutGuard struct {
	driver.Connector
	loggingIn chan struct{} // guards what follows

	refusal error
	until   time.Time
	waits   retry.Delays
}

func newLockoutGuard(c driver.Connector) *lockoutGuard {
	return &lockoutGuard{Connector: c, loggingIn: make(chan struct{}, 1), waits: loginWaits.Start()}
}

// Connect returns when ctx ends, which godror's own does not.
func (c *lockoutGuard) Connect(ctx context.Context) (driver.Conn, error) {
	select {
	case c.loggingIn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	type session struct {
		conn driver.Conn
		err  error
	}
	done := make(chan session)
	go func() {
		conn, err := c.login(ctx)
		<-c.loggingIn
		select {
		case done <- session{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // the caller has given up
			}
		}
	}()
	select {
	case s := <-done:
		return s.conn, s.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *lockoutGuard) login(ctx context.Context) (driver.Conn, error) {
	if time.Now().Before(c.until) {
		return nil, c.refusal
	}
	conn, err := c.Connector.Connect(ctx)
	switch err = explain(err); {
	case err == nil:
		c.waits.Reset()
	case errors.Is(err, ErrLogin):
		c.refusal, c.until = err, time.Now().Add(c.waits.NextBackOff())
	}
	return conn, err
}
