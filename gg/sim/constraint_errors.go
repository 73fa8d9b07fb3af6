package sim

import (
	"errors"
	"slices"
)

// violatesConstraint reports whether err is a violation of a constraint. SQLite
// has then undone the statement, and kept the rest of the transaction.
func violatesConstraint(err error) bool {
	e, ok := errors.AsType[*OraError](err)
	return ok && slices.Contains([]int{oraDuplicate, oraNull, oraCheck, oraNoParent, oraChildExists}, e.Number)
}

// nameForeignKeyError tells a missing parent from a remaining child, for which
// SQLite has one error. It looks at the rows that the failed statement tried to change.
func (s *store) nameForeignKeyError(cause error) error {
	if asOra(cause).Number != oraNoParent || len(s.images) == 0 {
		return cause
	}
	for _, image := range s.images {
		if image.op == Delete {
			continue
		}
		if orphan, err := s.lacksParent(image); err != nil {
			return err
		} else if orphan || image.op == Insert {
			return cause
		}
	}
	return ora(oraChildExists, "integrity constraint violated - child record found")
}

// lacksParent reports whether a row's new values refer to a row that does not exist.
func (s *store) lacksParent(image rowImages) (bool, error) {
	t, err := s.table(image.table)
	if err != nil {
		return false, err
	}
	// A reference that names no columns is to the parent's primary key.
	result, err := s.query(`SELECT f.id, upper(f."table"), upper(f."from"),
		upper(coalesce(f."to", (SELECT name FROM pragma_table_info(f."table", ?2) WHERE pk = f.seq + 1)))
		FROM pragma_foreign_key_list(?1, ?2) f`, t.name, t.schema)
	if err != nil {
		return false, err
	}
	type reference struct{ id, parent string }
	row, keys, hasNull := zip(t.columns, image.after), map[reference]Row{}, map[reference]bool{}
	for _, v := range result.Values {
		ref, value := reference{text(v[0]), text(v[1])}, row[text(v[2])]
		if keys[ref] == nil {
			keys[ref] = Row{}
		}
		keys[ref][text(v[3])], hasNull[ref] = value, hasNull[ref] || value == nil
	}
	for ref, key := range keys {
		if hasNull[ref] {
			continue
		}
		parent, err := s.table(tableName{t.schema, ref.parent})
		if err != nil {
			return false, err
		}
		if found, err := s.hasRow(parent, key); err != nil || !found {
			return !found, err
		}
	}
	return false, nil
}
