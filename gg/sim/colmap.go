package sim

import (
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A columnMap is a COLMAP clause. The zero value is that of a MAP without one.
type columnMap struct {
	listedOnly bool // there is a COLMAP, and it lacks USEDEFAULTS
	entries    []columnEntry
}

type columnEntry struct {
	target string
	value  expression
	copies string // the source column, if the value is nothing else
}

func readColumnMap(args prm.Nodes) (columnMap, error) {
	m := columnMap{listedOnly: true}
	for _, part := range args.Split() {
		if len(part) == 1 && part[0].Is("USEDEFAULTS") {
			m.listedOnly = false
			continue
		}
		if len(part) < 3 || part[0].Kind != prm.Word || part[1].Kind != prm.Comparison || part[1].Text != "=" {
			return m, errCannotTake(part)
		}
		e, err := prm.ParseExpr(part[2:])
		if err != nil {
			return m, errCannotTake(part)
		}
		entry := columnEntry{target: strings.ToUpper(prm.Fold(part[0].Text))}
		if entry.value, err = compile(e); err != nil {
			return m, err
		}
		if e.Kind == prm.Column {
			entry.copies = strings.ToUpper(e.Text)
		}
		m.entries = append(m.entries, entry)
	}
	if m.listedOnly && m.entries == nil {
		return m, errCannotTake(args)
	}
	return m, nil
}

// targetRow maps the scope's image to the target's columns. A source column that
// the target lacks is dropped, and so is an entry that needs a column which the record lacks.
func (m columnMap) targetRow(s *scope, target *table) (Row, error) {
	row := Row{}
	if !m.listedOnly {
		row = s.image.only(target.columns)
	}
	for _, e := range m.entries {
		if !slices.Contains(target.columns, e.target) {
			return nil, failure("OGG-00919", "Error in COLMAP clause: table %s has no column %s.", target, e.target)
		}
		s.columnMissing = false
		v, err := e.value(s)
		if err != nil {
			return nil, failure("OGG-00919", "Error in COLMAP clause: %v.", err)
		}
		if row[e.target] = v; s.columnMissing {
			delete(row, e.target)
		}
	}
	return row, nil
}

func (m columnMap) lists(targetColumn string) bool {
	return slices.ContainsFunc(m.entries, func(e columnEntry) bool { return e.target == targetColumn })
}

// fills reports whether the map has a source for a target column.
func (m columnMap) fills(targetColumn string, source *table) bool {
	return m.lists(targetColumn) || !m.listedOnly && slices.Contains(source.columns, targetColumn)
}

// copyOf returns the target column that gets a source column's value unchanged, if there is one.
func (m columnMap) copyOf(sourceColumn string, target *table) (string, bool) {
	if i := slices.IndexFunc(m.entries, func(e columnEntry) bool { return e.copies == sourceColumn }); i >= 0 {
		return m.entries[i].target, true
	}
	return sourceColumn, !m.listedOnly && !m.lists(sourceColumn) && slices.Contains(target.columns, sourceColumn)
}
