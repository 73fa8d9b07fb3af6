// Package oracle is Oracle as a side of a comparison.
//
// Rows are read with plain SELECT and written with array DML. Numbers, floats,
// text and bytes travel in their own types, and times as text in a format of ours.
package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
)

// A DB is one database. It implements [compare.Target] and [compare.WatermarkStore].
type DB struct {
	// Tag, if set, is the replication tag of a repair's writes, in hexadecimal.
	Tag string

	pool    *sql.DB
	address string
}

// Open logs in.
func Open(ctx context.Context, d marker.Driver, l marker.Login, sessions int) (*DB, error) {
	pool, err := marker.Pool(d, l, sessions)
	if err != nil {
		return nil, err
	}
	pool.SetConnMaxIdleTime(30 * time.Second) // a profile may end sessions that wait for an operator's answer
	if err := pool.PingContext(ctx); err != nil {
		return nil, errors.Join(marker.WithoutAdvice(err), pool.Close())
	}
	return &DB{pool: pool, address: l.DSN}, nil
}

// Close ends the sessions.
func (db *DB) Close() { _ = db.pool.Close() }

// pinSettings overrides whatever NLS_LANG, the database or a logon trigger has chosen.
const pinSettings = `ALTER SESSION SET NLS_COMP = BINARY NLS_SORT = BINARY NLS_CALENDAR = GREGORIAN ` +
	`NLS_NUMERIC_CHARACTERS = '.,' TIME_ZONE = '+00:00'`

// A session is one connection, or a transaction on it.
type session struct {
	querier
	conn   *sql.Conn
	godror bool
}

type querier interface {
	QueryContext(ctx context.Context, text string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, text string, args ...any) (sql.Result, error)
}

func (db *DB) session(ctx context.Context) (session, error) {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return session{}, marker.WithoutAdvice(err)
	}
	s := session{querier: conn, conn: conn, godror: isGodror(conn)}
	if _, err := s.exec(ctx, pinSettings); err != nil {
		s.close()
		return session{}, err
	}
	return s, nil
}

func (s session) close() { _ = s.conn.Close() }

func (db *DB) with(ctx context.Context, use func(session) error) error {
	s, err := db.session(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	return use(s)
}

// exec returns how many rows a statement changed.
func (s session) exec(ctx context.Context, text string, args ...any) (int64, error) {
	result, err := s.ExecContext(ctx, text, args...)
	if err != nil {
		return 0, said(err)
	}
	n, _ := result.RowsAffected() // it fails only where there is no such count
	return n, nil
}

// query hands each row to each, as the driver gives it, and fetches so many at a time.
func (s session) query(ctx context.Context, text string, args []any, atATime int, each func([]any) error) error {
	if s.godror {
		args = append(fetchOptions(atATime), args...)
	}
	rows, err := s.QueryContext(ctx, text, args...)
	if err != nil {
		return said(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := each(values); err != nil {
			return err
		}
	}
	return said(rows.Err())
}

// texts returns a small result as text, in which NULL is empty.
func (s session) texts(ctx context.Context, text string, args ...any) (rows [][]string, err error) {
	err = s.query(ctx, text, args, 100, func(values []any) error {
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = asText(v)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// An oraError is the first line of what Oracle said. godror adds the statement
// and the connection's parameters to that, and 23ai a line with the row's values.
type oraError struct {
	code int
	text string
}

func (e *oraError) Error() string { return e.text }

func said(err error) error {
	type coded interface {
		error
		Code() int
	}
	ora, ok := errors.AsType[coded](err)
	if !ok {
		return err
	}
	line, _, _ := strings.Cut(ora.Error(), "\n")
	return &oraError{ora.Code(), line}
}

func code(err error) int {
	if ora, ok := errors.AsType[*oraError](err); ok {
		return ora.code
	}
	return 0
}

// RaiseWatermark implements [compare.WatermarkStore].
func (db *DB) RaiseWatermark(ctx context.Context, table string, atLeast int64) (mark int64, err error) {
	err = db.with(ctx, func(s session) error {
		name, err := s.resolve(ctx, table)
		if err != nil {
			return err
		}
		const raise = ` SET ebrgate_mark = CASE WHEN ebrgate_mark < :1 THEN :2 ELSE ebrgate_mark + 1 END WHERE id = 1`
		n, err := s.exec(ctx, "UPDATE "+name.SQL()+raise, atLeast, atLeast)
		if err == nil && n == 0 {
			return fmt.Errorf("%s has no row whose ID is 1; insert (1, 0)", name)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return db.Watermark(ctx, table) // a later mark of someone else's serves as well
}

// Watermark implements [compare.WatermarkStore].
func (db *DB) Watermark(ctx context.Context, table string) (mark int64, err error) {
	err = db.with(ctx, func(s session) error {
		name, err := s.resolve(ctx, table)
		if err != nil {
			return err
		}
		rows, err := s.texts(ctx, "SELECT ebrgate_mark FROM "+name.SQL()+" WHERE id = 1")
		if len(rows) > 0 {
			_, err = fmt.Sscan(rows[0][0], &mark)
		}
		return err
	})
	return mark, err
}
