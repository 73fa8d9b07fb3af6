package oracle

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// keysAtATime is a power of two below Oracle's limit of 1,000 for a list.
const keysAtATime = 512

// A reader selects a relation's fields and decodes its rows.
type reader struct {
	*compare.Relation
	text    string // SELECT ... FROM ...
	ends    []int  // of each field's selectors
	atATime int
}

func newReader(r *compare.Relation) reader {
	var list []string
	rowSize, ends := 0, make([]int, len(r.Fields))
	for i, f := range r.Fields {
		list = append(list, selectors(f)...)
		ends[i] = len(list)
		if rowSize += 64 + 4*f.Size; isLOB(f) {
			rowSize += 1 << 20 // it comes whole, with its row
		}
	}
	const buffer = 8 << 20
	return reader{r, "SELECT " + strings.Join(list, ", ") + " FROM " + r.Table.Name.SQL(), ends, min(1+buffer/rowSize, 5000)}
}

func (r reader) read(ctx context.Context, s session, text string, binds []any, each func(compare.Row) error) error {
	return s.query(ctx, text, binds, r.atATime, func(got []any) (err error) {
		row, from := compare.Row{Values: make([]compare.Value, len(r.Fields))}, 0
		for i, f := range r.Fields {
			if row.Values[i], err = decode(f, got[from:r.ends[i]]); err != nil {
				return fmt.Errorf("column %s of %s: %w", f.Name, r.Table.Name, err)
			}
			from = r.ends[i]
		}
		return each(row)
	})
}

// Scan implements [compare.Database].
func (db *DB) Scan(ctx context.Context, r *compare.Relation, each func(compare.Row) error) error {
	rows := newReader(r)
	return db.with(ctx, func(s session) error { return rows.read(ctx, s, rows.text, nil, each) })
}

// Fetch implements [compare.Database].
func (db *DB) Fetch(ctx context.Context, r *compare.Relation, keys []compare.Key, each func(compare.Row) error) error {
	return db.with(ctx, func(s session) error { return s.fetch(ctx, r, keys, "", each) })
}

func (s session) fetch(ctx context.Context, r *compare.Relation, keys []compare.Key, locking string, each func(compare.Row) error) error {
	rows := newReader(r)
	rows.atATime = min(rows.atATime, keysAtATime+1)
	keys = slices.DeleteFunc(slices.Clone(keys), func(key compare.Key) bool { return !keyConvertible(r, key) })
	for some := range slices.Chunk(keys, keysAtATime) {
		var st statement
		st.add(rows.text)
		st.whereKeys(r, some)
		if err := rows.read(ctx, s, st.text.String()+locking, st.binds, each); err != nil {
			return err
		}
	}
	return nil
}

func keyConvertible(r *compare.Relation, key compare.Key) bool {
	for i, v := range key {
		if !convertible(r.Fields[i], v) {
			return false
		}
	}
	return true
}

// CopyLong implements [compare.Database]. It does hold the value in memory:
// godror's LOB streams miscount the characters of a CLOB.
func (db *DB) CopyLong(ctx context.Context, r *compare.Relation, key compare.Key, field int, w io.Writer) error {
	f := r.Fields[field]
	var st statement
	st.add("SELECT ", strings.Join(selectors(f), ", "), " FROM ", r.Table.Name.SQL())
	st.whereKey(r, key)
	return db.with(ctx, func(s session) error {
		return s.query(ctx, st.text.String(), st.binds, 1, func(got []any) error {
			text := wholeLOB(f, got)
			if f.Trim {
				text = strings.TrimRight(text, " ")
			}
			_, err := io.WriteString(w, text)
			return err
		})
	})
}
