package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

const (
	// ALL_CONSTRAINTS would leave out a child that this user may not read, and a delete reaches that too.
	selectCascades = `SELECT c.owner, c.table_name, c.constraint_name, p.constraint_name
FROM dba_constraints c JOIN dba_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name
WHERE p.owner = :1 AND p.table_name = :2 AND c.constraint_type = 'R' AND c.status = 'ENABLED' AND c.delete_rule <> 'NO ACTION'`

	selectConstraintColumns = `SELECT column_name FROM all_cons_columns WHERE owner = :1 AND constraint_name = :2 ORDER BY position`
)

// A cascade is a foreign key by which a delete changes other rows.
type cascade struct {
	child             compare.Name
	name              string
	columns, referred []string // quoted; no columns if the child cannot be read
}

func (s session) cascades(ctx context.Context, parent compare.Name) ([]cascade, error) {
	rows, err := s.texts(ctx, selectCascades, parent.Schema, parent.Table)
	if slices.Contains(noGrantCodes, code(err)) {
		return nil, fmt.Errorf("DBA_CONSTRAINTS cannot be read, and only that shows every row that a delete would take along: %s", runTargetSQL)
	}
	columnsOf := func(owner, constraint string) (columns []string) {
		var rows [][]string
		if err == nil {
			rows, err = s.texts(ctx, selectConstraintColumns, owner, constraint)
		}
		for _, row := range rows {
			columns = append(columns, compare.Quote(row[0]))
		}
		return columns
	}
	var cascades []cascade
	for _, row := range rows {
		cascades = append(cascades, cascade{compare.Name{Schema: row[0], Table: row[1]}, row[2], columnsOf(row[0], row[2]), columnsOf(parent.Schema, row[3])})
	}
	return cascades, err
}

// refuseCascade refuses deletes that would change rows which are neither compared nor logged.
func (t *tx) refuseCascade(ctx context.Context, r *compare.Relation, deletes []compare.Change) error {
	cascades, err := t.cascades(ctx, r.Table.Name)
	if err != nil {
		return err
	}
	keys := make([]compare.Key, len(deletes))
	for i, c := range deletes {
		keys[i] = c.Key
	}
	for _, c := range cascades {
		if len(c.columns) == 0 {
			return &compare.Refusal{Reason: fmt.Sprintf("a delete could spread to %s, which this user may not read", c.child)}
		}
		for some := range slices.Chunk(keys, keysAtATime) {
			var st statement
			st.add("SELECT 1 FROM ", c.child.SQL(), " WHERE (", strings.Join(c.columns, ", "), ") IN (SELECT ", strings.Join(c.referred, ", "), " FROM ", r.Table.Name.SQL())
			st.whereKeys(r, some)
			children, err := t.texts(ctx, st.text.String()+") FETCH FIRST 1 ROWS ONLY", st.binds...)
			if err != nil {
				return err
			}
			if len(children) > 0 {
				return &compare.Refusal{Reason: fmt.Sprintf("foreign key %s would spread the delete to %s", c.name, c.child), Tied: true}
			}
		}
	}
	return nil
}
