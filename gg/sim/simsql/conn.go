package simsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"

	"github.com/ebrgate/ebrgate/gg/sim/internal/sqlwire"
)

// A Request is what a [Link] carries to the database.
type Request = sqlwire.Request

// A Reply is the database's answer to a [Request].
type Reply = sqlwire.Reply

// A Link carries the requests of one session. Any error of its own ends the session.
type Link interface {
	Exchange(ctx context.Context, request Request) (Reply, error)
	io.Closer
}

// Over is a session on a link of the caller's, which can delay or lose each request.
func Over(l Link) driver.Conn { return &conn{link: l} }

// A conn is one session.
type conn struct {
	link Link
	lost bool
}

func (c *conn) exchange(ctx context.Context, request Request) (Reply, error) {
	if c.lost {
		return Reply{}, driver.ErrBadConn
	}
	reply, err := c.link.Exchange(ctx, request)
	c.lost = err != nil || ctx.Err() != nil || reply.Err != nil && reply.Err.Number == sqlwire.LostSession
	switch {
	case err != nil:
		return reply, failure(ctx, sqlwire.LostSession, "end-of-file on communication channel", err)
	case reply.Err != nil:
		return reply, reply.Err
	}
	return reply, nil
}

func (c *conn) do(ctx context.Context, request sqlwire.Request, args []driver.NamedValue) (sqlwire.Reply, error) {
	rows := [][]any{nil}
	for i, arg := range args {
		array, isArray := arg.Value.([]driver.Value)
		if !isArray {
			array = []driver.Value{arg.Value}
		}
		if i == 0 {
			rows = make([][]any, len(array))
		}
		switch {
		case arg.Name != "":
			return sqlwire.Reply{}, errors.New("simsql binds by position: write :1, :2 and so on")
		case len(array) != len(rows) || len(array) == 0:
			return sqlwire.Reply{}, errors.New("array DML takes slices of one length, and no empty ones")
		}
		for row, v := range array {
			rows[row] = append(rows[row], v)
		}
	}
	request.Args, request.MoreArgs = rows[0], rows[1:]
	return c.exchange(ctx, request)
}

// CheckNamedValue takes a slice for array DML, as godror does.
func (c *conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	slice := reflect.ValueOf(arg.Value)
	if slice.Kind() != reflect.Slice || slice.Type().Elem().Kind() == reflect.Uint8 {
		return driver.ErrSkip
	}
	array := make([]driver.Value, slice.Len())
	for i := 0; i < len(array) && err == nil; i++ {
		array[i], err = driver.DefaultParameterConverter.ConvertValue(slice.Index(i).Interface())
	}
	arg.Value = array
	return err
}

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	reply, err := c.do(ctx, sqlwire.Request{SQL: sql}, args)
	return driver.RowsAffected(reply.Affected), err
}

func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	reply, err := c.do(ctx, sqlwire.Request{SQL: sql}, args)
	var last sqlwire.Result
	if n := len(reply.Results); n > 0 {
		last = reply.Results[n-1]
	}
	return &rows{last}, err
}

func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	_, err := c.do(ctx, sqlwire.Request{Begin: true}, nil)
	return c, err
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) Ping(ctx context.Context) error { return c.exec(ctx, "") }
func (c *conn) Commit() error                  { return c.exec(context.Background(), "COMMIT") }
func (c *conn) Rollback() error                { return c.exec(context.Background(), "ROLLBACK") }
func (c *conn) IsValid() bool                  { return !c.lost }
func (c *conn) Close() error                   { return c.link.Close() }

func (c *conn) exec(ctx context.Context, sql string) error {
	_, err := c.ExecContext(ctx, sql, nil)
	return err
}

func (c *conn) Prepare(sql string) (driver.Stmt, error) { return statement{conn: c, sql: sql}, nil }

// A statement is sent whole each time that it runs.
type statement struct {
	driver.Stmt // nil: database/sql calls the forms that take a context
	conn        *conn
	sql         string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.sql, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.sql, args)
}

type rows struct{ result sqlwire.Result }

func (r *rows) Columns() []string { return r.result.Columns }
func (r *rows) Close() error      { return nil }

func (r *rows) Next(dest []driver.Value) error {
	if len(r.result.Rows) == 0 {
		return io.EOF
	}
	for i, v := range r.result.Rows[0] {
		if dest[i] = v; v == nil && r.result.IsText[i] {
			dest[i] = "" // as Oracle's driver gives NULL text
		}
	}
	r.result.Rows = r.result.Rows[1:]
	return nil
}
