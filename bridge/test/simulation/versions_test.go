package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// A version is what one side had under a key, from a commit until the next.
type version struct {
	row sim.Row // nil if it had no row
	csn sim.SCN

	// Only on the source.
	stamps  map[string]*stamp // by column. That of the key stands for the row being there, or gone.
	touched []*write          // those that changed a row under this key, or one that has moved to it since
}

// A stamp says that the installer wrote a value. It moves with the row, and ends when the column is written again.
type stamp struct {
	*write
	shown bool // the target has had that value too, so carrying it reveals nothing
}

func (s *stamp) mayBeCarried() bool { return s == nil || s.shown || s.released }

// has takes the row's absence for a nil key, and a missing row for having no other column.
func (v version) has(column string, value sim.Value) bool {
	return v.row[column] == value && (v.row != nil || column == keyColumn)
}

// A side is every version of every row.
type side map[rowID][]version

func (s side) now(id rowID) version {
	if n := len(s[id]); n > 0 {
		return s[id][n-1]
	}
	return version{}
}

// since returns the versions that a read could have seen after a commit.
func (s side) since(id rowID, csn sim.SCN) []version {
	for i, v := range slices.Backward(s[id]) {
		if v.csn <= csn {
			return s[id][i:]
		}
	}
	return append([]version{{}}, s[id]...)
}

// apply adds the versions that a change makes. The write is nil unless it is the installer's.
func (s side) apply(table string, c sim.RowChange, csn sim.SCN, w *write) {
	from, to := idOf(table, c.Before), idOf(table, c.After)
	was := s.now(from)
	add := func(id rowID, v version, columns ...string) {
		for _, column := range columns {
			if delete(v.stamps, column); w != nil {
				v.stamps[column] = &stamp{write: w}
			}
		}
		v.csn, v.touched = csn, s.now(id).touched
		for _, earlier := range append(slices.Clip(was.touched), w) {
			if earlier != nil && !slices.Contains(v.touched, earlier) {
				v.touched = append(slices.Clip(v.touched), earlier)
			}
		}
		s[id] = append(s[id], v)
	}
	if c.Before != nil && from != to {
		add(from, version{stamps: map[string]*stamp{}}, keyColumn)
	}
	if c.Before == nil {
		add(to, version{row: c.After, stamps: map[string]*stamp{}}, slices.Collect(maps.Keys(c.After))...)
	} else if c.After != nil {
		add(to, version{row: c.After, stamps: maps.Clone(was.stamps)}, c.Columns...)
	}
}

func idOf(table string, row sim.Row) rowID {
	key, _ := row[keyColumn].(int64)
	return rowID{table, key}
}

// changedColumns takes a row that comes or goes for a change of its key.
func changedColumns(before, after sim.Row) (columns []string) {
	if before != nil && after == nil {
		return []string{keyColumn}
	}
	for column, value := range after {
		if before == nil || before[column] != value {
			columns = append(columns, column)
		}
	}
	slices.Sort(columns)
	return columns
}

// describe spells a change for the trace.
func describe(table string, before, after sim.Row) string {
	if after == nil {
		return fmt.Sprint("deletes ", idOf(table, before))
	}
	var values []string
	for _, column := range changedColumns(before, after) {
		if before != nil || column != keyColumn && column != "REMARK" {
			values = append(values, fmt.Sprint(column, "=", after[column]))
		}
	}
	if before == nil {
		return fmt.Sprint("inserts ", idOf(table, after), ": ", strings.Join(values, ", "))
	}
	return fmt.Sprint("updates ", idOf(table, before), ": ", strings.Join(values, ", "))
}
