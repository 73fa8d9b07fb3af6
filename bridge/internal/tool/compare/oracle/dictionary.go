package oracle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/gg/prm"
)

const (
	selectManyColumns = `SELECT c.owner, c.table_name, c.column_name, c.data_type, c.data_length, c.data_precision, c.data_scale,
c.char_length, c.char_used, c.nullable, c.virtual_column
FROM all_tab_cols c JOIN all_tables t ON t.owner = c.owner AND t.table_name = c.table_name WHERE c.user_generated = 'YES' AND `

	selectReferences = `SELECT c.constraint_name, k.column_name, r.column_name, r.owner, r.table_name
FROM all_constraints c
JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
JOIN all_cons_columns r ON r.owner = c.r_owner AND r.constraint_name = c.r_constraint_name AND r.position = k.position
WHERE c.owner = :1 AND c.table_name = :2 AND c.constraint_type = 'R' AND c.status = 'ENABLED' ORDER BY c.constraint_name, k.position`

	selectDeferredOrCascading = `SELECT c.constraint_name, c.owner, c.table_name, c.deferred
FROM dba_constraints c LEFT JOIN dba_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name
WHERE (c.owner = :1 AND c.table_name = :2 OR p.owner = :3 AND p.table_name = :4) AND c.status = 'ENABLED'
AND (c.deferred = 'DEFERRED' OR c.delete_rule <> 'NO ACTION') ORDER BY c.owner, c.constraint_name`
)

var likePattern = strings.NewReplacer("*", "%", "?", "_")

// Columns returns the tables that some names match, in order, with nothing but
// their columns. It leaves out those that are not granted, and makes one query for each schema.
func (db *DB) Columns(ctx context.Context, names []prm.Name) (tables []*compare.Table, err error) {
	bySchema := map[string][]prm.Name{}
	for _, name := range names {
		bySchema[name.Schema] = append(bySchema[name.Schema], name)
	}
	found := map[compare.Name]*compare.Table{}
	for _, schema := range slices.Sorted(maps.Keys(bySchema)) {
		wanted := bySchema[schema]
		st := columnsStatement(schema, wanted)
		var rows [][]string
		if err := db.with(ctx, func(s session) (err error) {
			rows, err = s.texts(ctx, st.text.String(), st.binds...)
			return err
		}); err != nil {
			return nil, err
		}
		for len(rows) > 0 {
			t := &compare.Table{Name: compare.Name{Schema: rows[0][0], Table: rows[0][1]}, Product: compare.Oracle}
			for ; len(rows) > 0 && rows[0][0] == t.Name.Schema && rows[0][1] == t.Name.Table; rows = rows[1:] {
				t.Columns = append(t.Columns, columnOf(rows[0][2:]))
			}
			if slices.ContainsFunc(wanted, func(n prm.Name) bool { return n.Matches(prm.Name{Schema: t.Name.Schema, Table: t.Name.Table}) }) {
				found[t.Name] = t
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *compare.Table) int { return strings.Compare(a.Name.SQL(), b.Name.SQL()) }), nil
}

// columnsStatement may select more tables than were named.
func columnsStatement(schema string, names []prm.Name) *statement {
	st := &statement{}
	if strings.ContainsAny(schema, "*?") {
		st.add(selectManyColumns, "c.owner LIKE ", st.bind(likePattern.Replace(schema)))
	} else {
		st.add(selectManyColumns, "c.owner = ", st.bind(schema))
	}
	if len(names) <= keysAtATime && !slices.ContainsFunc(names, prm.Name.HasWildcard) {
		for i, name := range names {
			st.add(separator(i, " AND c.table_name IN (", ", "), st.bind(name.Table))
		}
		st.add(")")
	}
	st.add(" ORDER BY c.owner, c.table_name, c.internal_column_id")
	return st
}

// A Reference is a foreign key with both of its ends.
type Reference struct {
	compare.ForeignKey
	Referred []string // the parent's columns
}

// References are a table's foreign keys to the tables that this user may read.
func (db *DB) References(ctx context.Context, child compare.Name) (references []Reference, err error) {
	err = db.with(ctx, func(s session) error {
		rows, err := s.texts(ctx, selectReferences, child.Schema, child.Table)
		for i, row := range rows {
			if i == 0 || row[0] != rows[i-1][0] {
				references = append(references, Reference{ForeignKey: compare.ForeignKey{Parent: compare.Name{Schema: row[3], Table: row[4]}}})
			}
			r := &references[len(references)-1]
			r.Columns, r.Referred = append(r.Columns, row[1]), append(r.Referred, row[2])
		}
		return err
	})
	return references, err
}

// A Constraint is one that does not simply refuse a statement: it is deferred, or else it cascades.
type Constraint struct {
	Name     string
	Table    compare.Name
	Deferred bool
}

// DeferredOrCascading returns such constraints of a table, and such foreign keys to it.
func (db *DB) DeferredOrCascading(ctx context.Context, t compare.Name) (constraints []Constraint, err error) {
	err = db.with(ctx, func(s session) error {
		rows, err := s.texts(ctx, selectDeferredOrCascading, t.Schema, t.Table, t.Schema, t.Table)
		for _, row := range rows {
			constraints = append(constraints, Constraint{row[0], compare.Name{Schema: row[1], Table: row[2]}, row[3] == "DEFERRED"})
		}
		return err
	})
	return constraints, err
}
