package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// Each of these takes a table's owner and name.
const (
	selectColumns = `SELECT column_name, data_type, data_length, data_precision, data_scale, char_length, char_used, nullable, virtual_column
FROM all_tab_cols WHERE owner = :1 AND table_name = :2 AND user_generated = 'YES' ORDER BY internal_column_id`

	selectConstraints = `SELECT c.constraint_name, k.column_name, c.constraint_type, p.owner, p.table_name
FROM all_constraints c
JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
LEFT JOIN all_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name
WHERE c.owner = :1 AND c.table_name = :2 AND c.constraint_type IN ('P', 'U', 'R') AND c.status = 'ENABLED'
ORDER BY c.constraint_type, c.constraint_name, k.position`

	selectUniqueIndexes = `SELECT i.owner || '.' || i.index_name, k.column_name
FROM all_indexes i JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
WHERE i.table_owner = :1 AND i.table_name = :2 AND i.uniqueness = 'UNIQUE' ORDER BY i.owner, i.index_name, k.column_position`

	selectTriggers = `SELECT trigger_name FROM all_triggers WHERE table_owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY trigger_name`
	selectEstimate = `SELECT num_rows FROM all_tables WHERE owner = :1 AND table_name = :2`
)

// resolve spells a name as the dictionary does.
func (s session) resolve(ctx context.Context, name string) (compare.Name, error) {
	n, err := prm.ParseName(name)
	if err != nil || n.Catalog != "" {
		return compare.Name{}, fmt.Errorf("%.200q is not a table's name; write TABLE or SCHEMA.TABLE, with double quotes where Oracle needs them", name)
	}
	if n.Schema == "" {
		rows, err := s.texts(ctx, `SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual`)
		if err != nil {
			return compare.Name{}, err
		}
		n.Schema = rows[0][0]
	}
	return compare.Name{Schema: n.Schema, Table: n.Table}, nil
}

// Describe implements [compare.Database].
func (db *DB) Describe(ctx context.Context, name string) (*compare.Table, error) {
	t := &compare.Table{Product: compare.Oracle}
	err := db.with(ctx, func(s session) (err error) {
		t.Name, err = s.resolve(ctx, name)
		read := func(query string) (rows [][]string) {
			if err == nil {
				rows, err = s.texts(ctx, query, t.Name.Schema, t.Name.Table)
			}
			return rows
		}
		for _, row := range read(selectColumns) {
			t.Columns = append(t.Columns, columnOf(row))
		}
		if err == nil && len(t.Columns) == 0 {
			return fmt.Errorf("table %s does not exist, or this user has no grant on it", t.Name)
		}
		addKeys(t, read(selectConstraints), read(selectUniqueIndexes))
		t.Triggers = slices.Concat(read(selectTriggers)...)
		for _, row := range read(selectEstimate) {
			t.Rows = int64(number(row[0]))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	t.Identity = db.address + " " + t.Name.SQL()
	return t, nil
}

// number is 0 for NULL.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

const mostDigits = 38

func columnOf(row []string) compare.Column {
	dataType, length, precision, scale, characters, unit := row[1], row[2], row[3], row[4], row[5], row[6]
	c := compare.Column{Name: row[0], Type: dataType, NotNull: row[7] == "N", Generated: row[8] == "YES"}
	switch dataType {
	case "NUMBER":
		if c.Kind = compare.Number; scale != "" {
			c.Size, c.Scale = cmp.Or(number(precision), mostDigits), number(scale)
			c.Type = fmt.Sprintf("NUMBER(%d,%d)", c.Size, c.Scale)
		}
	case "FLOAT": // decimal, for all its name
		c.Kind, c.Type = compare.Number, "FLOAT("+precision+")"
	case "BINARY_FLOAT":
		c.Kind, c.Size = compare.Float, 32
	case "BINARY_DOUBLE":
		c.Kind, c.Size = compare.Float, 64
	case "BOOLEAN":
		c.Kind = compare.Boolean
	case "VARCHAR2", "NVARCHAR2", "CHAR", "NCHAR":
		c.Kind, c.Size, c.Padded = compare.Text, number(characters), strings.HasSuffix(dataType, "CHAR")
		if unit == "C" && dataType[0] != 'N' {
			characters += " CHAR"
		}
		c.Type += "(" + characters + ")"
	case "CLOB", "NCLOB":
		c.Kind = compare.Text
	case "RAW":
		c.Kind, c.Size, c.Type = compare.Bytes, number(length), "RAW("+length+")"
	case "BLOB":
		c.Kind = compare.Bytes
	case "DATE":
		c.Kind = compare.Timestamp
	case "TIMESTAMP(" + scale + ")":
		c.Kind, c.Scale = compare.Timestamp, number(scale)
	case "TIMESTAMP(" + scale + ") WITH LOCAL TIME ZONE":
		c.Kind, c.Scale = compare.Instant, number(scale)
	case "TIMESTAMP(" + scale + ") WITH TIME ZONE":
		c.Kind, c.Scale = compare.Zoned, number(scale)
	default:
		if strings.HasPrefix(dataType, "INTERVAL ") {
			c.Kind = compare.Native
		}
	}
	return c
}

// groups yields each run of rows that share their first column, and the second column of those rows.
func groups(rows [][]string, each func(first []string, columns []string)) {
	for len(rows) > 0 {
		var columns []string
		first := rows[0]
		for ; len(rows) > 0 && rows[0][0] == first[0]; rows = rows[1:] {
			columns = append(columns, rows[0][1])
		}
		each(first, columns)
	}
}

func addKeys(t *compare.Table, constraints, indexes [][]string) {
	addUnique := func(_, columns []string) {
		if !slices.ContainsFunc(t.Unique, func(have []string) bool { return slices.Equal(have, columns) }) {
			t.Unique = append(t.Unique, columns)
		}
	}
	groups(constraints, func(first, columns []string) { // the primary key comes first
		if first[2] == "R" {
			t.References = append(t.References, compare.ForeignKey{Columns: columns, Parent: compare.Name{Schema: first[3], Table: first[4]}})
		} else {
			addUnique(first, columns)
		}
	})
	groups(indexes, addUnique)
	mayBeNull := func(name string) bool {
		return !slices.ContainsFunc(t.Columns, func(c compare.Column) bool { return c.Name == name && c.NotNull })
	}
	for _, key := range t.Unique {
		primary := len(constraints) > 0 && constraints[0][2] == "P"
		if primary || !slices.ContainsFunc(key, mayBeNull) {
			t.Key = key
			break
		}
	}
}

// AddColumn implements [compare.Database].
func (*DB) AddColumn(t *compare.Table, c compare.Column, of compare.Product) string {
	name, dataType := c.Name, c.Type
	if of != compare.Oracle {
		if dataType = nearestType(c); name == strings.ToLower(name) {
			name = strings.ToUpper(name)
		}
	}
	return fmt.Sprintf("ALTER TABLE %s ADD (%s %s)", t.Name.SQL(), compare.Quote(name), dataType)
}

// nearestType holds every value of another product's column.
func nearestType(c compare.Column) string {
	switch {
	case c.Kind == compare.Number && c.Size > 0 && c.Size <= mostDigits:
		return fmt.Sprintf("NUMBER(%d,%d)", c.Size, c.Scale)
	case c.Kind == compare.Number:
		return "NUMBER"
	case c.Kind == compare.Float && c.Size == 32:
		return "BINARY_FLOAT"
	case c.Kind == compare.Float:
		return "BINARY_DOUBLE"
	case c.Kind == compare.Boolean:
		return "NUMBER(1)"
	case c.Kind == compare.Text && c.Size > 0 && c.Size <= 4000:
		return fmt.Sprintf("VARCHAR2(%d CHAR)", c.Size)
	case c.Kind == compare.Bytes:
		return "BLOB"
	case c.Kind == compare.Timestamp:
		return fmt.Sprintf("TIMESTAMP(%d)", c.Scale)
	case c.Kind == compare.Instant:
		return fmt.Sprintf("TIMESTAMP(%d) WITH TIME ZONE", c.Scale)
	}
	return "CLOB"
}
