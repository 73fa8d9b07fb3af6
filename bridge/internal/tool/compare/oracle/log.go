package oracle

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

var logTable = compare.Name{Schema: "EBRGATE_TARGET", Table: "REPAIR_LOG"}

// log writes an entry for each change, with the old row as JSON, and one more
// for each LOB that is too long for that and is about to be lost.
func (t *tx) log(ctx context.Context, r *compare.Relation, op compare.Op, changes []compare.Change) error {
	rows, lobs := batch{session: t.session}, batch{session: t.session}
	for _, c := range changes {
		entry, common := t.logEntry(r, op, c, "old_values")
		entry.add("VALUES (", common, ", ", entry.bind(asJSON(r, c.Old)), ")")
		if err := rows.add(ctx, entry); err != nil {
			return err
		}
		for i, old := range c.Old {
			if f := r.Fields[i]; old.IsLong() && (op == compare.Delete || slices.Contains(c.Fields, i)) {
				into := "column_name, old_text"
				if f.Kind == compare.Bytes {
					into = "column_name, old_bytes"
				}
				entry, common := t.logEntry(r, op, c, into)
				entry.add("SELECT ", common, ", ", entry.bind(f.Name), ", ", compare.Quote(f.Name), " FROM ", r.Table.Name.SQL())
				entry.whereKey(r, c.Key)
				if err := lobs.add(ctx, entry); err != nil {
					return err
				}
			}
		}
	}
	if err := rows.flush(ctx); err != nil {
		return err
	}
	return lobs.flush(ctx)
}

// logEntry begins an insert, and returns the values of the columns that every entry has.
func (t *tx) logEntry(r *compare.Relation, op compare.Op, c compare.Change, moreColumns string) (st *statement, common string) {
	st = &statement{}
	st.add("INSERT INTO ", logTable.SQL(), " (repair_id, reason, run_id, table_name, operation, row_key, ", moreColumns, ") ")
	values := []string{t.audit.ID, t.audit.Reason, t.audit.Run, r.Table.Name.String(), op.String(), asJSON(r, c.Key)}
	for i, v := range values {
		values[i] = st.bind(v)
	}
	return st, strings.Join(values, ", ")
}

// asJSON is empty, and so NULL, if there are no values.
func asJSON(r *compare.Relation, values []compare.Value) string {
	if values == nil {
		return ""
	}
	object := make(map[string]*string, len(values))
	for i, v := range values {
		f := r.Fields[i]
		if object[f.Name] = nil; !v.IsNull() {
			object[f.Name] = new(v.Format(f.Form))
		}
	}
	text, _ := json.Marshal(object) // strings cannot fail
	return string(text)
}
