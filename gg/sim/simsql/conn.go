package simsql

import (
	"context"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"reflect"

	"github.com/ebrgate/ebrgate/gg/sim/internal/sqlwire"
)

// A conn is one session.
type conn struct {
	socket net.Conn
	in     *gob.Decoder
	out    *gob.Encoder
	lost   bool
}

// exchange sends something and reads the reply. Cancelling it ends the session.
func (c *conn) exchange(ctx context.Context, send func() error) (reply sqlwire.Reply, err error) {
	if c.lost {
		return reply, driver.ErrBadConn
	}
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	if err = send(); err == nil {
		err = c.in.Decode(&reply)
	}
	c.lost = !stop() || err != nil || reply.Err != nil && reply.Err.Number == sqlwire.LostSession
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
	return c.exchange(ctx, func() error { return c.out.Encode(request) })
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
func (c *conn) Close() error                   { return c.socket.Close() }

func (c *conn) exec(ctx context.Context, sql string) error {
	_, err := c.ExecContext(ctx, sql, nil)
	return err
}

func (c *conn) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("simsql prepares no statements: call ExecContext or QueryContext")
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
