package postgres_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/postgres"
)

func TestValuesAreComparedExactly(t *testing.T) {
	s := newSite(t, `CREATE TYPE mood AS ENUM ('sad', 'fine'); CREATE DOMAIN code AS varchar(3);
		CREATE TYPE pair AS (a int, b mood)`)
	const equal, differ = true, false
	for i, c := range []struct {
		sourceType, source, targetType, target string
		equal                                  bool
	}{
		{"numeric(38)", "99999999999999999999999999999999999998", "numeric(38)", "99999999999999999999999999999999999999", differ},
		{"bigint", "4294967297", "bigint", "0", differ}, // the same to hashint8
		{"numeric(9,2)", "1.5", "numeric(12,4)", "1.5", equal},
		{"numeric", "1.50", "numeric", "1.5", differ},
		{"int", "-120", "numeric(9,2)", "-120", equal},
		{"numeric(9,2)", "'NaN'", "float8", "'NaN'", equal},
		{"float8", "0.1::float8 + 0.2::float8", "float8", "0.3", differ},
		{"float8", "'-0'", "float8", "0", differ},
		{"float8", "'-0'", "numeric", "0", equal},
		{"float8", "'5e-324'", "float8", "'-Infinity'", differ},
		{"real", "16777216", "float8", "16777217", differ},
		{"bool", "true", "numeric(1)", "1", equal},
		{"bool", "true", "smallint", "0", differ},
		{"date", "'2024-02-29'", "timestamp", "'2024-02-29'", equal},
		{"date", "'0044-03-15 BC'", "timestamp", "'0044-03-15'", differ},
		{"date", "'infinity'", "timestamp", "'infinity'", equal},
		{"timestamp", "'2024-01-01 00:00:00.000001'", "timestamp", "'2024-01-01'", differ},
		{"timestamptz", "'2024-10-27 02:30+02'", "timestamptz", "'2024-10-27 02:30+01'", differ},
		{"timestamptz", "'2024-10-27 02:30+02'", "timestamptz(3)", "'2024-10-27 00:30Z'", equal},
		{"timestamptz", "'0001-01-01 00:00Z BC'", "timestamptz", "'-infinity'", differ},
		{"interval", "'1 day'", "interval", "'24 hours'", differ},
		{"char(5)", "'ab'", "varchar(9)", "'ab'", equal},
		{"char(5)", "' ab'", "char(7)", "'ab'", differ},
		{"text", "'ab '", "text", "'ab'", differ},
		{"text", "''", "text", "NULL", differ},
		{"text", "'NULL'", "text", "NULL", differ},
		{"text", `U&'e\0301'`, "text", "'é'", differ},
		{"text", `E'🛫 "{a,\\b}''\n$$;--'`, "varchar", "'東京'", differ},
		{"code", "'abc'", "text", "'abc'", equal},
		{"bytea", `'\x00'`, "bytea", `'\x0000'`, differ},
		{"bytea", "''", "bytea", "NULL", differ},
		{"uuid", "'00000000-0000-0000-0000-00000000000a'", "text", "'00000000-0000-0000-0000-00000000000a'", equal},
		{"json", `'{"a": 1}'`, "json", `'{"a":1}'`, differ},
		{"jsonb", "'null'", "jsonb", "NULL", differ},
		{"int[]", "'[0:1]={1,2}'", "int[]", "'{1,2}'", differ},
		{"text[]", `'{NULL,"a,b"}'`, "text[]", `'{"NULL","a,b"}'`, differ},
		{"mood[]", "'{sad}'", "mood[]", "'{sad}'", equal},
		{"pair", "ROW(NULL, NULL)", "pair", "NULL", differ},
		{"bit(3)", "'101'", "bit(3)", "'100'", differ},
		{"money", "'1234.56'", "money", "'1234.57'", differ},
		{"xml", "'<a/>'", "xml", "'<a></a>'", differ},
		{"box", "'(1,1),(0,0)'", "box", "'(2,2),(1,1)'", differ},
		{"text", "repeat('é', 40000) || 'a'", "text", "repeat('é', 40000) || 'b'", differ},
		{"text", "repeat('x', 65536)", "varchar", "repeat('x', 65537)", differ},
		{"text", "repeat('é', 700001)", "varchar", "repeat('é', 700001)", equal},
		{"text", "repeat('é''\\', 700001)", "text", "NULL", differ},
		{"bytea", `decode(repeat('00ff', 600000), 'hex')`, "bytea", `decode(repeat('ff00', 600000), 'hex')`, differ},
		{"jsonb", `to_jsonb(repeat('x', 70000))`, "jsonb", "'1'", differ},
	} {
		t.Run(fmt.Sprint(c.sourceType, " ", c.targetType), func(t *testing.T) {
			s, table := *s, fmt.Sprint("t", i)
			s.t = t
			const create = "CREATE TABLE %[1]s (id int PRIMARY KEY, v %s); INSERT INTO %[1]s VALUES (1, %[3]s)"
			s.source.Exec(t, fmt.Sprintf(create, table, c.sourceType, c.source))
			s.target.Exec(t, fmt.Sprintf(create, table, c.targetType, c.target))
			if !c.equal {
				s.differs(table, "update 1 v")
				testkit.Equal(t, reasons(s.repair(nil, table)), "")
				if c.sourceType == c.targetType {
					s.same(table)
				}
			}
			testkit.Equal(t, s.differs(table).Agree(), true)
		})
	}
	s.targetHas("SELECT count(*) FROM pg_largeobject_metadata", "0")
}

func TestChangesThatFoolAChecksum(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY, a text, b text)`)
	s.source.Exec(t, `INSERT INTO t VALUES (1, 'x', NULL), (2, 'ab', 'c'), (3, 'p', ''), (4, 'q', ''), (5, 'on', ''), (6, 'on', '')`)
	s.target.Exec(t, `INSERT INTO t VALUES (1, NULL, 'x'), (2, 'a', 'bc'), (3, 'q', ''), (4, 'p', ''), (5, 'no', ''), (6, 'no', '')`)
	result := s.differs("t", "update 1 a,b", "update 2 a,b", "update 3 a", "update 4 a", "update 5 a", "update 6 a")
	testkit.Equal(t, result.ByField, []int64{0, 6, 2})
}

func TestNoSessionSettingChangesTheAnswer(t *testing.T) {
	t.Parallel()
	source, target := pgtest.NewDatabase(t), pgtest.NewDatabase(t, "ENCODING LATIN1")
	s := siteOf(t, source, target, `CREATE TABLE t (k text, at timestamptz, f float8, d date, i interval, b bytea, a text[], PRIMARY KEY (k, at));
		INSERT INTO t VALUES ('é\', '2024-01-02 03:04Z', 0.30000000000000004, '2024-01-02', '-1 day +2 hours', '\x5c00', '{NULL}')`)
	source.Exec(t, `INSERT INTO t SELECT 'ü''', at, f, d, i, b, a FROM t; INSERT INTO t (k, at) VALUES ('東京', '2024-01-01Z')`)
	for _, setting := range []string{
		"TimeZone = 'Asia/Kathmandu'", "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "extra_float_digits = -10",
		"bytea_output = escape", "standard_conforming_strings = off", "array_nulls = off", "client_encoding = LATIN1",
		"default_transaction_isolation = serializable", "quote_all_identifiers = on",
	} {
		testkit.OK(t, target.Server.Exec("ALTER DATABASE "+target.Name+" SET "+setting))
	}
	s.differs("t", "insert ü'|2024-01-02 03:04:00 UTC", "insert 東京|2024-01-01 00:00:00 UTC")
	testkit.Contains(t, reasons(s.repair(nil, "t")), "1 a value does not fit")
	source.Exec(t, `DELETE FROM t WHERE k = '東京'`)
	s.same("t") // the test's own session is older than the settings
}

func TestKeys(t *testing.T) {
	s := newSite(t, `CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'fine'); CREATE DOMAIN feeling AS mood;
		CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)`)
	for i, c := range []struct {
		sourceType, targetType, source, target string
		want                                   []string
		left                                   int64
	}{
		{`text COLLATE "C"`, `text COLLATE "de-x-icu"`, `('a'), ('B'), ('ä'), ('')`, `('a'), ('B'), ('b')`, []string{"delete b", "insert", "insert ä"}, 0},
		{"text", "text COLLATE loose", `('A')`, `('á')`, []string{"delete á", "insert A"}, 0},
		{"citext", "citext", `('A')`, `('a')`, []string{"delete a", "insert A"}, 0},
		{"char(4)", "varchar(4)", `('a'), ('b')`, `('a  '), ('c ')`, []string{"delete c", "insert b"}, 0},
		{"bigint", "smallint", `(-1), (9223372036854775807)`, `(2)`, []string{"delete 2", "insert -1", "insert 9223372036854775807"}, 1},
		{"numeric", "numeric(4,1)", `(1.0), (1.25)`, `(1)`, []string{"insert 1.25"}, 1},
		{"text", "uuid", `('none'), ('00000000-0000-0000-0000-000000000001')`, `('00000000-0000-0000-0000-000000000001')`, []string{"insert none"}, 1},
		{"bytea", "bytea", `('\x'), ('\x00'), ('\x0001'), ('\x00ff')`, `('\x00')`, []string{`insert \x`, `insert \x0001`, `insert \x00ff`}, 0},
		{"int[]", "int[]", `('{1,2}')`, `('{}')`, []string{"delete {}", "insert {1,2}"}, 0},
		{"feeling", "feeling", `('sad')`, `('fine')`, []string{"delete fine", "insert sad"}, 0},
		{"inet", "inet", `('127.0.0.1')`, `('127.0.0.1/8')`, []string{"delete 127.0.0.1/8", "insert 127.0.0.1/32"}, 0},
	} {
		t.Run(c.sourceType+" "+c.targetType, func(t *testing.T) {
			s, table := *s, fmt.Sprint("t", i)
			s.t = t
			const create = "CREATE TABLE %[1]s (id %s PRIMARY KEY); INSERT INTO %[1]s VALUES %[3]s"
			s.source.Exec(t, fmt.Sprintf(create, table, c.sourceType, c.source))
			s.target.Exec(t, fmt.Sprintf(create, table, c.targetType, c.target))
			s.differs(table, c.want...)
			testkit.Equal(t, s.repair(nil, table).Tables[0].Left, c.left)
			_, after := s.diff(table)
			testkit.Equal(t, int64(len(after)), c.left, after...)
		})
	}
}

func TestNamesStayText(t *testing.T) {
	const table = `"we""ird"."T; DROP TABLE x --%s$1'"`
	s := newSite(t, `CREATE SCHEMA "we""ird"; CREATE TABLE `+table+` ("t" int PRIMARY KEY, "v" text, "V" text, "j" int, "a""b%d'" int, "k0" int)`)
	s.source.Exec(t, `INSERT INTO `+table+` VALUES (1, 'a', 'b', 1, 1, 1), (2, 'a', 'b', 1, 1, 1)`)
	s.target.Exec(t, `INSERT INTO `+table+` VALUES (1, 'b', 'a', 2, 2, 2), (3, 'a', 'b', 1, 1, 1)`)
	s.options.Reason = `it's \'; --`
	s.mends(table)
	s.targetHas("SELECT DISTINCT reason, table_name FROM ebrgate.repair_log", `it's \'; --|T; DROP TABLE x --%s$1'`)
	for _, name := range []string{"absent", "a b; c", `"`, "a.b.c.d", "", "nowhere.t"} {
		_, err := compare.Diff(t.Context(), s.on(name), nil)
		testkit.ErrorContains(t, err, "there is no table")
	}
}

func TestColumnsThatAreNotCompared(t *testing.T) {
	s := newSite(t, "")
	s.source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, added numeric(7,2), picture oid, at timestamp, "Case" int, noise int)`)
	s.target.Exec(t, `CREATE TABLE t ("CASE" int, id int PRIMARY KEY, picture oid, at timestamptz, noise int, own int)`)
	s.job.Tables = []compare.Pair{{Source: "t", Target: "t", Ignore: []string{"NOISE"}}}
	result, _ := s.diff()
	table := result.Tables[0]
	testkit.Equal(t, result.Agree(), false)
	testkit.Equal(t, table.Absent, []compare.AbsentColumn{{Name: "added", Alter: `ALTER TABLE "public"."t" ADD COLUMN "added" numeric(7,2)`}})
	testkit.Equal(t, table.Uncompared, []compare.UncomparedColumn{
		{Name: "picture", SourceType: "oid", TargetType: "oid"},
		{Name: "at", SourceType: "timestamp without time zone", TargetType: "timestamp with time zone"},
	})
	testkit.Equal(t, table.TargetOnly, []string{"own"})
	testkit.Equal(t, len(table.Fields), 2)
	testkit.Equal(t, s.repair(nil).Complete(), false)
}

func TestATableWithNoKeyIsComparedAndNotRepaired(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (a int UNIQUE, b text); INSERT INTO t VALUES (1, 'same'), (NULL, 'twice')`)
	s.source.Exec(t, `INSERT INTO t VALUES (NULL, 'twice'), (NULL, 'twice')`)
	s.target.Exec(t, `INSERT INTO t VALUES (2, NULL)`)
	s.differs("t", "delete 2|NULL", "insert NULL|twice ×2")
	testkit.Equal(t, reasons(s.repair(nil, "t")), "3 it has no key")

	for _, key := range []string{"a", "b"} {
		s.job.Tables = []compare.Pair{{Source: "t", Target: "t", Key: []string{key}}}
		testkit.Equal(t, reasons(s.repair(nil)), "3 its key is NULL, very long or not unique in some rows")
	}
	s.targetHas("SELECT count(*) FROM t", "3")
}

func TestGivenKeysAreTheOnlyRowsCompared(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY)`)
	s.source.Exec(t, `INSERT INTO t VALUES (1), (2), (3)`)
	s.job.Tables = []compare.Pair{{Source: "t", Target: "t", Keys: func([]compare.Field) iter.Seq2[compare.Key, error] {
		return func(yield func(compare.Key, error) bool) {
			for _, id := range []string{"3", "1", "9", "3"} {
				yield(compare.Key{compare.ValueOf(id)}, nil)
			}
		}
	}}}
	testkit.Equal(t, s.repair(nil).Tables[0].Counts, compare.Counts{Inserts: 2})
	s.targetHas("SELECT id FROM t ORDER BY id", "1", "3")
}

func TestWrongSettingsNeverPassAsEqual(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t ENABLE ROW LEVEL SECURITY`)
	job := s.on("t")
	job.Target = job.Source
	_, err := compare.Diff(t.Context(), job, nil)
	testkit.ErrorContains(t, err, "the same table")

	login := s.source.Name + "_reader"
	s.source.Exec(t, "CREATE ROLE "+login+" LOGIN; GRANT SELECT ON t TO "+login)
	job = s.on("t")
	job.Source = open(t, s.source.Server.URL(login, s.source.Name))
	_, err = compare.Diff(t.Context(), job, nil)
	testkit.ErrorContains(t, err, "on the source", "row-level security")

	_, err = postgres.Open(t.Context(), postgres.Login{URL: "postgres://u:se/cr@et@127.0.0.1:x/db"})
	if err == nil || strings.Contains(err.Error(), "cr@et") {
		t.Fatal("a bad URL gave ", err)
	}
}

func TestAChangeInFlightIsNotReported(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0); CREATE TABLE bag AS TABLE t`)
	const inFlight = `UPDATE t SET v = 1 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 0); INSERT INTO bag VALUES (4, 0)`
	s.source.Exec(t, inFlight+`; UPDATE t SET v = 1 WHERE id = 3`)

	s.job.Replication = nil
	s.differs("t", "delete 2 (unproven)", "insert 4 (unproven)", "update 1 v (unproven)", "update 3 v (unproven)")

	s.job.Patience, s.job.Replication = time.Millisecond, replication(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	s.differs("bag", "insert 4|0 (unconfirmed)")
	outcome := s.repair(nil, "t")
	testkit.ErrorIs(t, outcome.Behind, compare.ErrBehind)
	testkit.Equal(t, reasons(outcome), "4 the difference could not be confirmed")

	pending := inFlight
	s.job.Patience, s.job.Replication = 0, replication(func(context.Context) error {
		s.target.Exec(t, pending)
		pending = ""
		return nil
	})
	_, lines := s.diff("t", "bag")
	testkit.Equal(t, lines, []string{"update 3 v"})
}

// At every read the source says on and the target off, though replication loses nothing.
func TestAValueThatChangesAndChangesBackIsNotConfirmed(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'off')`)
	s.source.Exec(t, `UPDATE t SET v = 'on'`)
	waits := 0
	s.job.Replication = replication(func(context.Context) error {
		s.target.Exec(t, `UPDATE t SET v = 'on'`)
		if waits++; waits < 5 {
			s.both(`UPDATE t SET v = 'off'`)
			s.source.Exec(t, `UPDATE t SET v = 'on'`)
		}
		return nil
	})
	s.differs("t")
}

func TestACounterThatNeverRestsHidesNothing(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t SELECT i, 0, 'right' FROM generate_series(1, 4) i`)
	s.source.Exec(t, `UPDATE t SET n = 1`)
	s.target.Exec(t, `UPDATE t SET v = 'wrong' WHERE id = 2; DELETE FROM t WHERE id = 3`)
	n := 0
	s.job.Replication = replication(func(context.Context) error {
		n += 2
		s.source.Exec(t, `UPDATE t SET n = $1 + 1`, n)
		s.target.Exec(t, `UPDATE t SET n = $1 WHERE id <> 4`, n) // the changes of 4 are lost
		return nil
	})
	testkit.Equal(t, s.differs("t", "insert 3", "update 2 v", "update 4 n (unconfirmed)").Busy, 1)
	testkit.Equal(t, reasons(s.repair(nil, "t")), "1 the difference could not be confirmed")
	s.targetHas("SELECT id FROM t WHERE v = 'right' ORDER BY id", "1", "2", "3", "4")
}

func TestASubscriptionProvesHowFarItHasCome(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int)`)
	s.source.Exec(t, `CREATE PUBLICATION p FOR TABLE t`)
	s.source.Exec(t, `SELECT pg_create_logical_replication_slot('feed', 'pgoutput')`)
	s.target.Exec(t, `CREATE SUBSCRIPTION feed CONNECTION '`+s.source.URL+`' PUBLICATION p WITH (create_slot = false, copy_data = false)`)
	t.Cleanup(func() { s.target.Exec(t, `DROP SUBSCRIPTION feed`) })
	find := func(tables ...string) compare.Replication {
		return testkit.Must(postgres.Subscription(t.Context(), s.job.Source.(*postgres.DB), s.job.Target.(*postgres.DB), s.on(tables...).Tables))
	}
	testkit.Equal(t, find("t", "other"), nil)
	subscription := find("t")

	// The subscription is held up until the engine waits for it.
	obstacle := testkit.Must(s.target.Pool.Begin(t.Context()))
	testkit.Must(obstacle.Exec(t.Context(), `LOCK t IN SHARE MODE; INSERT INTO other VALUES (1)`))
	s.source.Exec(t, `INSERT INTO t SELECT generate_series(1, 3000)`)
	s.job.Replication = replication(func(ctx context.Context) error {
		_ = obstacle.Rollback(ctx) // only the first has an effect
		return subscription.Await(ctx)
	})
	s.differs("t")

	s.target.Exec(t, `DELETE FROM t WHERE id = 7`)
	s.differs("t", "insert 7")
	s.target.Exec(t, `ALTER SUBSCRIPTION feed DISABLE`)
	s.differs("t", "insert 7 (unconfirmed)")
}

func TestAWatermarkIsNeverWrittenToAnotherTable(t *testing.T) {
	s := newSite(t, `CREATE TABLE t (id int PRIMARY KEY, n bigint)`)
	_, err := s.job.Source.(*postgres.DB).RaiseWatermark(t.Context(), "t", 1)
	testkit.ErrorContains(t, err, "not a watermark table")
}
