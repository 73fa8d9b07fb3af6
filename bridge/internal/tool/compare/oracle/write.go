package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

func (t *tx) write(ctx context.Context, r *compare.Relation, op compare.Op, changes []compare.Change) error {
	if op == compare.Delete {
		if err := t.refuseCascade(ctx, r, changes); err != nil {
			return err
		}
	}
	if err := t.log(ctx, r, op, changes); err != nil {
		return err
	}
	b := batch{session: t.session}
	for _, c := range changes {
		st, err := statementFor(r, op, c)
		if err == nil {
			err = b.add(ctx, st)
		}
		if err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

func statementFor(r *compare.Relation, op compare.Op, c compare.Change) (*statement, error) {
	st, table := &statement{}, r.Table.Name.SQL()
	var columns, values, assignments []string
	for _, i := range lobsLast(r, c.Fields) {
		f, v := r.Fields[i], c.New[i]
		if !convertible(f, v) {
			return nil, misfit(f)
		}
		data := v.Data()
		if long := c.Long[i]; v.IsLong() {
			content, err := io.ReadAll(io.NewSectionReader(long, 0, long.Size()))
			if err != nil {
				return nil, err
			}
			data = string(content)
		} else if f.Padded && data == "" && !v.IsNull() {
			data = " "
		}
		column, value := compare.Quote(f.Name), st.value(f, data, v.IsNull())
		columns, values, assignments = append(columns, column), append(values, value), append(assignments, column+" = "+value)
	}
	switch op {
	case compare.Insert:
		st.add("INSERT INTO ", table, " (", strings.Join(columns, ", "), ") VALUES (", strings.Join(values, ", "), ")")
	case compare.Update:
		st.add("UPDATE ", table, " SET ", strings.Join(assignments, ", "))
		st.whereKey(r, c.Key)
	case compare.Delete:
		st.add("DELETE FROM ", table)
		st.whereKey(r, c.Key)
	}
	return st, nil
}

// lobsLast avoids ORA-24816, which Oracle gives for a long text that is bound after a LOB.
func lobsLast(r *compare.Relation, fields []int) []int {
	var first, last []int
	for _, i := range fields {
		if isLOB(r.Fields[i]) {
			last = append(last, i)
		} else {
			first = append(first, i)
		}
	}
	return slices.Concat(first, last)
}

// A batch sends statements of the same text as one, with an array for each bind.
// Each statement must change exactly one row.
type batch struct {
	session
	text    string
	rows    [][]any
	longest int // the driver gives every row the room of the longest
}

const batchBytes = 2 << 20

func (b *batch) add(ctx context.Context, st *statement) error {
	size := 0
	for _, bind := range st.binds {
		switch bind := bind.(type) {
		case string:
			size += len(bind)
		case []byte:
			size += len(bind)
		}
	}
	if st.text.String() != b.text || (len(b.rows)+1)*max(b.longest, size) > batchBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.text, b.rows, b.longest = st.text.String(), append(b.rows, st.binds), max(b.longest, size)
	return nil
}

func (b *batch) flush(ctx context.Context) error {
	rows, longest := b.rows, b.longest
	if b.rows, b.longest = nil, 0; len(rows) == 0 {
		return nil
	}
	arrays := make([]any, len(rows[0]))
	for i, bind := range rows[0] {
		switch bind.(type) {
		case string:
			arrays[i] = arrayOf[string](rows, i)
		case []byte:
			arrays[i] = arrayOf[[]byte](rows, i)
		default:
			arrays[i] = arrayOf[sql.NullFloat64](rows, i)
		}
	}
	// DML has no NOWAIT, and an insert waits for anyone who has written the same key.
	const bytesInASecond = 1 << 20
	bounded, cancel := context.WithTimeout(ctx, compare.MaxPause+time.Duration(longest/bytesInASecond)*time.Second)
	defer cancel()
	n, err := b.exec(bounded, b.text, arrays...)
	switch {
	case err != nil && ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w: a write took too long, as it does when it waits for a lock", compare.ErrTryAgain)
	case err == nil && n != int64(len(rows)):
		return &compare.Refusal{Reason: "the key does not name exactly one row of the target"}
	}
	return err
}

func arrayOf[T any](rows [][]any, bind int) []T {
	array := make([]T, len(rows))
	for i, row := range rows {
		array[i] = row[bind].(T)
	}
	return array
}
