package compare

import (
	"fmt"
	"slices"
	"strings"
)

// A matched pair of tables is ready to be compared.
type matched struct {
	result         *TableResult
	source, target *Relation
}

// match decides which columns are compared, in what form, and by what key.
// The result's absent columns lack their statements.
func match(source, target *Table, pair Pair) (matched, error) {
	if source.Identity != "" && source.Identity == target.Identity {
		return matched{}, fmt.Errorf("the source and the target of %s are the same table: check both addresses", source.Name)
	}
	ignored, err := resolve(source, pair.Ignore)
	if err != nil {
		return matched{}, err
	}
	key := source.Key
	if len(pair.Key) > 0 {
		if key, err = resolve(source, pair.Key); err != nil {
			return matched{}, err
		}
	}
	m := matched{
		result: &TableResult{Source: source.Name, Target: target.Name},
		source: &Relation{Table: source},
		target: &Relation{Table: target},
	}
	paired := map[string]bool{}
	for _, s := range keyFirst(source.Columns, key) {
		t, found := counterpart(s, source, target)
		paired[t.Name] = found
		isKey := slices.Contains(key, s.Name)
		sourceField, targetField, ok := agreeOnForm(s, t, source.Product, target.Product, isKey)
		switch {
		case slices.Contains(ignored, s.Name):
		case !found:
			m.result.Absent = append(m.result.Absent, AbsentColumn{Name: s.Name})
		case !ok:
			m.result.Uncompared = append(m.result.Uncompared, UncomparedColumn{s.Name, s.Type, t.Type})
		default:
			m.source.Fields = append(m.source.Fields, sourceField)
			m.target.Fields = append(m.target.Fields, targetField)
			if isKey {
				m.result.Keys++
			}
		}
	}
	for _, t := range target.Columns {
		if !paired[t.Name] {
			m.result.TargetOnly = append(m.result.TargetOnly, t.Name)
		}
	}
	m.result.Fields, m.result.ByField = m.source.Fields, make([]int64, len(m.source.Fields))
	m.source.Keys, m.target.Keys = m.result.Keys, m.result.Keys
	switch {
	case len(m.source.Fields) == 0 && m.result.Agree():
		return matched{}, fmt.Errorf("%s has no column left to compare", source.Name)
	case len(key) == 0:
		m.dropKey("it has no key")
	case m.result.Keys < len(key):
		m.dropKey("a column of its key is not compared")
	}
	return m, nil
}

// dropKey has the tables compared as bags of whole rows.
func (m matched) dropKey(why string) {
	m.source.Keys, m.target.Keys, m.result.Keys = 0, 0, 0
	m.result.NotRepaired = why
}

func keyFirst(columns []Column, key []string) []Column {
	rank := func(c Column) int {
		if i := slices.Index(key, c.Name); i >= 0 {
			return i
		}
		return len(key)
	}
	return slices.SortedStableFunc(slices.Values(columns), func(a, b Column) int { return rank(a) - rank(b) })
}

// column finds a name as it is spelt, or else the only one that differs in case alone.
func (t *Table) column(name string) (Column, bool) {
	var alike []Column
	for _, c := range t.Columns {
		if c.Name == name {
			return c, true
		}
		if strings.EqualFold(c.Name, name) {
			alike = append(alike, c)
		}
	}
	if len(alike) != 1 {
		return Column{}, false
	}
	return alike[0], true
}

func counterpart(s Column, source, target *Table) (Column, bool) {
	t, found := target.column(s.Name)
	if back, _ := source.column(t.Name); !found || back.Name != s.Name {
		return Column{}, false
	}
	return t, true
}

// resolve spells the user's column names as the catalog does, each once.
func resolve(t *Table, names []string) ([]string, error) {
	var resolved []string
	for _, name := range names {
		c, found := t.column(name)
		if !found {
			return nil, fmt.Errorf("%s has no column %s", t.Name, Quote(name))
		}
		if !slices.Contains(resolved, c.Name) {
			resolved = append(resolved, c.Name)
		}
	}
	return resolved, nil
}

// agreeOnForm says how each side must read a column for the two to be comparable.
func agreeOnForm(s, t Column, sourceProduct, targetProduct Product, isKey bool) (source, target Field, ok bool) {
	source = Field{Column: s, Form: formBeside(s, t, sourceProduct, targetProduct, isKey)}
	target = Field{Column: t, Form: formBeside(t, s, targetProduct, sourceProduct, isKey)}
	numeric := func(f Field) bool { return f.Form == Number || f.Form == Float }
	switch {
	case numeric(source) && numeric(target):
	case source.Form != target.Form, source.Form == Unsupported, source.Form == Native && sourceProduct != targetProduct:
		return source, target, false
	case source.Form == Text, source.Form == Bytes:
		// Oracle has an empty LOB, but no empty string.
		source.EmptyIsNull = sourceProduct == Oracle && s.Size > 0 || targetProduct == Oracle && t.Size > 0
		source.Trim = s.Padded || t.Padded
		target.EmptyIsNull, target.Trim = source.EmptyIsNull, source.Trim
	}
	return source, target, true
}

// formBeside is the form of c that keeps all that the other column can hold too.
func formBeside(c, other Column, product, otherProduct Product, isKey bool) Kind {
	switch {
	case c.Kind == Zoned && other.Kind == Instant:
		return Instant
	case c.Kind == Boolean && other.Kind == Number:
		return Number
	case c.Kind == Native && other.Kind == Text:
		return Text
	case product != PostgreSQL:
		return c.Kind
	case c.Kind == Float && (other.Kind == Number || otherProduct == Oracle):
		return Number // the other has no -0
	case c.Kind == Number && other.Kind == Number && otherProduct == PostgreSQL && c.Size+other.Size == 0 && !isKey:
		return Native // both keep 1.50 apart from 1.5
	}
	return c.Kind
}

// sameTypes reports whether equal values have equal bytes on both sides.
func (m matched) sameTypes() bool {
	return m.source.Table.Product == m.target.Table.Product &&
		slices.EqualFunc(m.source.Fields, m.target.Fields, func(s, t Field) bool { return s.Type == t.Type && s.Kind == t.Kind })
}
