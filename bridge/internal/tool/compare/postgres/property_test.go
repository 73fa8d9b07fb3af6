package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// A columnType has a wider twin whose text for the same values is the same. With
// the twin on the target, rows are decoded and not compared raw.
type columnType struct {
	name, twin string
	values     *rapid.Generator[string]
	canBeKey   bool
}

func oneOf(values ...string) *rapid.Generator[string] { return rapid.SampledFrom(values) }

var (
	texts = rapid.OneOf(oneOf("", " ", "a", "a ", "A", "NULL", `\`, `"`, "'", "{}", ",", "\n"),
		rapid.StringN(0, 12, -1).Filter(func(s string) bool { return !strings.Contains(s, "\x00") }))

	columnTypes = []columnType{
		{"int", "bigint", rapid.Map(rapid.Int32(), func(n int32) string { return fmt.Sprint(n) }), true},
		{"bigint", "numeric(19)", rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) }), true},
		{"numeric(38,10)", "numeric(40,10)", rapid.StringMatching(`-?[0-9]{1,28}(\.[0-9]{1,10})?`), true},
		{"numeric", "numeric", rapid.StringMatching(`-?[01]{1,3}(\.[01]{1,3})?|NaN`), false},
		{"float8", "float8", rapid.OneOf(oneOf("0", "-0", "NaN", "Infinity"), rapid.Map(rapid.Float64(), func(f float64) string { return fmt.Sprint(f) })), false},
		{"real", "real", rapid.Map(rapid.Float32(), func(f float32) string { return fmt.Sprint(f) }), false},
		{"bool", "bool", oneOf("t", "f"), true},
		{"text", `varchar COLLATE "sv-x-icu"`, texts, true},
		{"char(12)", "char(14)", texts, true},
		{"bytea", "bytea", rapid.StringMatching(`\\x(00|01|ff|5c){0,4}`), true},
		{"date", "date", rapid.StringMatching(`[1-3][0-9]{3}-0[1-9]-1[0-9]( BC)?|infinity`), true},
		{"timestamp(3)", "timestamp", rapid.StringMatching(`202[0-9]-03-31 0[0-3]:00:00\.[0-9]{1,3}`), true},
		{"timestamptz", "timestamptz(6)", rapid.StringMatching(`(1850|2024)-10-27 0[0-3]:30:00\.[0-9]{6}[-+]0[0-2]`), true},
		{"uuid", "text", rapid.StringMatching(`0{8}-0{4}-0{4}-0{4}-0{11}[0-9a-f]`), true},
		{"interval", "interval", oneOf("1 mon", "30 days", "720 hours", "-1 day +1 second"), false},
		{"jsonb", "jsonb", oneOf("null", "1", "1.0", `{"a": ["\""]}`), false},
		{"text[]", "varchar[]", oneOf("{}", "{NULL}", `{""}`, "{{a},{b}}", "{a,b}"), false},
	}
)

// The naive comparison loads each side's own text for every value.
func TestAgainstANaiveComparison(t *testing.T) {
	s := newSite(t, "")
	rapid.Check(t, func(t *rapid.T) {
		s := *s
		s.t = t
		keyTypes := slices.DeleteFunc(slices.Clone(columnTypes), func(c columnType) bool { return !c.canBeKey })
		key := rapid.SliceOfN(rapid.SampledFrom(keyTypes), 0, 3).Draw(t, "key")
		columns := slices.Concat(key, rapid.SliceOfN(rapid.SampledFrom(columnTypes), 1, 5).Draw(t, "columns"))
		createTables(t, &s, columns, len(key))
		fillTables(t, &s, columns, len(key))

		want := compareNaively(t, &s, len(columns), len(key))
		result, _ := s.diff("t")
		got := result.Tables[0]
		testkit.Equal(t, naiveResult{got.Counts, got.ByField}, want)
		testkit.Equal(t, result.Agree(), want.Total() == 0)

		outcome := s.repair(nil, "t")
		if len(key) == 0 {
			testkit.Equal(t, compareNaively(t, &s, len(columns), 0), want)
			return
		}
		testkit.Equal(t, outcome.Tables[0].Counts, want.Counts, reasons(outcome))
		testkit.Equal(t, compareNaively(t, &s, len(columns), len(key)).Counts, compare.Counts{})
	})
}

func columnNames(n int, suffix string) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("c", i, suffix)
	}
	return strings.Join(names, ", ")
}

func createTables(t *rapid.T, s *site, columns []columnType, keys int) {
	var source, target []string
	twins := rapid.Bool().Draw(t, "twins")
	for i, c := range columns {
		source = append(source, fmt.Sprint("c", i, " ", c.name))
		target = append(target, fmt.Sprint("c", i, " ", map[bool]string{false: c.name, true: c.twin}[twins]))
	}
	target = rapid.Permutation(target).Draw(t, "the target's order")
	if keys > 0 {
		primary := "PRIMARY KEY (" + columnNames(keys, "") + ")"
		source, target = append(source, primary), append(target, primary)
	}
	s.source.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+strings.Join(source, ", ")+")")
	s.target.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+strings.Join(target, ", ")+")")
}

func fillTables(t *rapid.T, s *site, columns []columnType, keys int) {
	value := func(column int) string {
		if column >= keys && rapid.IntRange(0, 4).Draw(t, "null") == 0 {
			return "NULL"
		}
		return "'" + strings.ReplaceAll(columns[column].values.Draw(t, "value"), "'", "''") + "'"
	}
	inserts := map[*pgtest.Database]string{}
	insert := func(db *pgtest.Database, row []string) {
		inserts[db] += "INSERT INTO t (" + columnNames(len(row), "") + ") VALUES (" + strings.Join(row, ", ") + ") ON CONFLICT DO NOTHING;"
	}
	for range rapid.IntRange(0, 25).Draw(t, "rows") {
		row := make([]string, len(columns))
		for i := range row {
			row[i] = value(i)
		}
		fate := oneOf("same", "changed", "missing", "extra", "repeated").Draw(t, "fate")
		if fate != "extra" {
			insert(s.source, row)
		}
		switch fate {
		case "missing":
			continue
		case "changed":
			column := rapid.IntRange(0, len(row)-1).Draw(t, "column")
			row[column] = value(column)
		case "repeated":
			insert(s.target, row)
			insert(s.target, row)
		}
		insert(s.target, row)
	}
	for db, sql := range inserts {
		db.Exec(t, sql)
	}
}

type naiveResult struct {
	compare.Counts
	ByField []int64
}

func compareNaively(t *rapid.T, s *site, columns, keys int) naiveResult {
	load := func(db *pgtest.Database) map[string][][]string {
		byKey := map[string][][]string{}
		rows := testkit.Must(db.Pool.Query(context.Background(), "SELECT "+columnNames(columns, "::text")+" FROM t"))
		for rows.Next() {
			var row []string
			for _, v := range testkit.Must(rows.Values()) {
				row = append(row, fmt.Sprintf("%#v", v))
			}
			key := strings.Join(row, "\x00")
			if keys > 0 {
				key = strings.Join(row[:keys], "\x00")
			}
			byKey[key] = append(byKey[key], row)
		}
		testkit.OK(t, rows.Err())
		return byKey
	}
	source, target := load(s.source), load(s.target)
	result := naiveResult{ByField: make([]int64, columns)}
	for key, rows := range target {
		result.Deletes += int64(max(len(rows)-len(source[key]), 0))
	}
	for key, rows := range source {
		result.Inserts += int64(max(len(rows)-len(target[key]), 0))
		if target[key] == nil || slices.Equal(rows[0], target[key][0]) {
			continue
		}
		result.Updates++
		for i := range columns {
			if rows[0][i] != target[key][0][i] {
				result.ByField[i]++
			}
		}
	}
	return result
}
