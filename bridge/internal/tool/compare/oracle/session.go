package oracle

import (
	"context"
	"database/sql"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// New is a database on the caller's sessions. It connects when it is first used.
func New(pool *sql.DB, address string) *DB { return &DB{pool: pool, address: address} }

// A Session runs a caller's own statements, with values in the forms of package compare.
type Session struct{ session }

// Use lends a session, in which each statement commits.
func (db *DB) Use(ctx context.Context, use func(Session) error) error {
	return db.with(ctx, func(s session) error { return use(Session{s}) })
}

// Transact lends a session for one transaction, which it commits unless use fails.
func (db *DB) Transact(ctx context.Context, use func(Session) error) error {
	t, err := db.Begin(ctx, compare.Audit{})
	if err != nil {
		return err
	}
	defer t.Rollback()
	if err := use(SessionOf(t)); err != nil {
		return err
	}
	return t.Commit(ctx)
}

// SessionOf is the session of a transaction that [DB.Begin] returned.
func SessionOf(t compare.Tx) Session { return Session{t.(*tx).session} }

// Exec returns how many rows a statement changed.
func (s Session) Exec(ctx context.Context, text string, args ...any) (int64, error) {
	return s.exec(ctx, text, args...)
}

// Texts returns a small result as text, in which NULL is empty.
func (s Session) Texts(ctx context.Context, text string, args ...any) ([][]string, error) {
	return s.texts(ctx, text, args...)
}

// Select reads the rows of a relation that some clauses choose, from WHERE on.
func (s Session) Select(ctx context.Context, r *compare.Relation, clauses string, args []any, each func(compare.Row) error) error {
	rows := newReader(r)
	return rows.read(ctx, s.session, rows.text+" "+clauses, args, each)
}

// Fetch is [DB.Fetch]. The relation's key need not be unique.
func (s Session) Fetch(ctx context.Context, r *compare.Relation, keys []compare.Key, each func(compare.Row) error) error {
	return s.fetch(ctx, r, keys, "", each)
}

// Insert adds rows, each with a value for every field and none that is long.
func (s Session) Insert(ctx context.Context, r *compare.Relation, rows [][]compare.Value) error {
	fields := make([]int, len(r.Fields))
	for i := range fields {
		fields[i] = i
	}
	b := batch{session: s.session}
	for _, row := range rows {
		st, err := statementFor(r, compare.Insert, compare.Change{New: row, Fields: fields})
		if err == nil {
			err = b.add(ctx, st)
		}
		if err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

// Delete removes the rows with these keys.
func (s Session) Delete(ctx context.Context, r *compare.Relation, keys []compare.Key) error {
	for some := range slices.Chunk(keys, keysAtATime) {
		var st statement
		st.add("DELETE FROM ", r.Table.Name.SQL())
		st.whereKeys(r, some)
		if _, err := s.exec(ctx, st.text.String(), st.binds...); err != nil {
			return err
		}
	}
	return nil
}

// IsBusy reports whether a statement failed on another session's lock.
func IsBusy(err error) bool { return code(err) == 54 || code(err) == 30006 }

// IsMissing reports whether a statement failed on a table that is absent or not granted.
func IsMissing(err error) bool { return slices.Contains(noGrantCodes, code(err)) }
