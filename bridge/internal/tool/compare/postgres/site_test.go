package postgres_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/postgres"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A site is a source and a target, with a job on them.
type site struct {
	t              testkit.T
	source, target *pgtest.Database
	job            compare.Job
	options        compare.RepairOptions
}

// replication is a function that the engine calls between its rounds.
type replication func(context.Context) error

func (r replication) Await(ctx context.Context) error { return r(ctx) }

var nothingInFlight = replication(func(context.Context) error { return nil })

// newSite runs the statements on both sides.
func newSite(t *testing.T, both string) *site {
	t.Parallel()
	return siteOf(t, pgtest.NewDatabase(t), pgtest.NewDatabase(t), both)
}

func siteOf(t *testing.T, source, target *pgtest.Database, both string) *site {
	s := &site{t: t, source: source, target: target, options: compare.RepairOptions{Reason: "a test"}}
	s.both(both)
	target.InstallRepair(t)
	s.job = compare.Job{Source: open(t, source.URL), Target: open(t, target.URL), Replication: nothingInFlight}
	return s
}

func open(t *testing.T, url string) *postgres.DB {
	db, err := postgres.Open(t.Context(), postgres.Login{URL: url})
	testkit.OK(t, err)
	t.Cleanup(db.Close)
	return db
}

func (s *site) both(sql string) {
	s.t.Helper()
	s.source.Exec(s.t, sql)
	s.target.Exec(s.t, sql)
}

// on is the job for some tables, or for those that it names already.
func (s *site) on(tables ...string) compare.Job {
	job := s.job
	for _, name := range tables {
		job.Tables = append(job.Tables, compare.Pair{Source: name, Target: name})
	}
	return job
}

// diff returns the differences as sorted lines, such as "update 7 price,seat".
func (s *site) diff(tables ...string) (*compare.Result, []string) {
	s.t.Helper()
	var lines []string
	result, err := compare.Diff(context.Background(), s.on(tables...), func(d compare.Difference) error {
		lines = append(lines, describe(d))
		return nil
	})
	testkit.OK(s.t, err)
	slices.Sort(lines)
	return result, lines
}

func describe(d compare.Difference) string {
	identity := []compare.Value(d.Key)
	if identity == nil {
		identity = slices.Concat(d.Source, d.Target)
	}
	var values, columns []string
	for i, v := range identity {
		values = append(values, v.Format(d.Table.Fields[i].Form))
	}
	for _, f := range d.Fields {
		columns = append(columns, d.Table.Fields[f].Name)
	}
	line := strings.TrimSpace(fmt.Sprint(d.Op, " ", strings.Join(values, "|"), " ", strings.Join(columns, ",")))
	if d.Copies > 1 {
		line += fmt.Sprint(" ×", d.Copies)
	}
	if d.Certainty != compare.Confirmed {
		line += fmt.Sprintf(" (%s)", d.Certainty)
	}
	return line
}

func (s *site) differs(table string, want ...string) *compare.TableResult {
	s.t.Helper()
	result, lines := s.diff(table)
	testkit.Equal(s.t, lines, want)
	return result.Tables[0]
}

// repair calls meanwhile, if it is not nil, between the plan and its execution.
func (s *site) repair(meanwhile func(), tables ...string) *compare.Outcome {
	s.t.Helper()
	plan, err := compare.NewPlan(context.Background(), s.on(tables...), s.options, nil)
	testkit.OK(s.t, err)
	defer plan.Close()
	if meanwhile != nil {
		meanwhile()
	}
	outcome, err := plan.Repair(context.Background())
	testkit.OK(s.t, err)
	return outcome
}

// mends repairs the tables, which must then be the same.
func (s *site) mends(tables ...string) *compare.Outcome {
	s.t.Helper()
	outcome := s.repair(nil, tables...)
	if !outcome.Complete() {
		s.t.Fatalf("the repair is not complete: %s", reasons(outcome))
	}
	s.same(tables...)
	return outcome
}

// same judges by the databases' own text for the rows.
func (s *site) same(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		sql := `SELECT CASE WHEN length(x) > 200 THEN md5(x) ELSE x END COLLATE "C" FROM (SELECT (t.*)::text FROM ` + table + ` t) r (x) ORDER BY 1`
		testkit.Equal(s.t, s.target.Texts(s.t, sql), s.source.Texts(s.t, sql), table)
	}
}

func reasons(o *compare.Outcome) string {
	var lines []string
	for _, t := range o.Tables {
		for _, reason := range slices.Sorted(maps.Keys(t.Reasons)) {
			lines = append(lines, fmt.Sprint(t.Reasons[reason], " ", reason))
		}
	}
	return strings.Join(lines, "\n")
}

func (s *site) targetHas(sql string, want ...string) {
	s.t.Helper()
	testkit.Equal(s.t, strings.Join(s.target.Texts(s.t, sql), "\n"), strings.Join(want, "\n"), sql)
}
