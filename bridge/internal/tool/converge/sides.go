package converge

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/oracle"
)

// A side is a database that reads the dictionary once for each table, however many comparisons a job makes.
type side struct {
	*oracle.DB
	mu         sync.Mutex
	described  map[string]*compare.Table
	repairable map[compare.Name]bool
}

type sides struct{ source, target *side }

func newSides(l *Ledger) sides {
	newSide := func(db oracle.DB) *side {
		return &side{DB: &db, described: map[string]*compare.Table{}, repairable: map[compare.Name]bool{}}
	}
	return sides{newSide(*l.source), newSide(*l.target)}
}

func (s *side) Describe(ctx context.Context, name string) (t *compare.Table, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t = s.described[name]; t == nil {
		t, err = s.DB.Describe(ctx, name)
		s.described[name] = t
	}
	return t, err
}

func (s *side) CheckRepair(ctx context.Context, t *compare.Table) (err error) {
	if !s.repairable[t.Name] {
		err = s.DB.CheckRepair(ctx, t)
		s.repairable[t.Name] = err == nil
	}
	return err
}

// comparison makes one call at a time on each side, and waits for replication without a limit.
func (s sides) comparison(replication compare.Replication, pairs ...compare.Pair) compare.Job {
	return compare.Job{Source: s.source, Target: s.target, Tables: pairs, Replication: replication, Patience: math.MaxInt64, Sessions: 1}
}

// A match is how the two sides of a table are compared now.
type match struct {
	source, target *compare.Table
	result         *compare.TableResult // for its fields
	format         entryFormat
}

func (s sides) match(ctx context.Context, t *table) (m *match, err error) {
	m = &match{}
	if m.source, err = s.source.Describe(ctx, t.Source.SQL()); err != nil {
		return nil, onSide("source", err)
	}
	if m.target, err = s.target.Describe(ctx, t.Target.SQL()); err != nil {
		return nil, onSide("target", err)
	}
	if len(t.Key)+len(m.source.Key) == 0 {
		return nil, cannotConverge(t, "it has no primary key and no unique key of NOT NULL columns; name a key in the settings")
	}
	result, err := compare.Diff(ctx, s.comparison(nil, t.pairWith(nil)), nil)
	if err != nil {
		return nil, err
	}
	m.result = result.Tables[0]
	if u := m.result.Uncompared; len(u) > 0 {
		return nil, cannotConverge(t, fmt.Sprintf("column %s cannot be compared, as it is %s on the source and %s on the target; leave it out in the settings",
			u[0].Name, u[0].SourceType, u[0].TargetType))
	}
	m.format = m.result.Fields[:m.result.Keys]
	return m, nil
}

func (v *View) match(ctx context.Context, t *table) (m *match, err error) {
	if m = v.matches[t]; m == nil {
		m, err = v.sides.match(ctx, t)
		v.matches[t] = m
	}
	return m, err
}

// A collector hands the keys of differences on, a page of one table at a time.
type collector struct {
	view *View
	take func(*table, []compare.Key) error

	table *table
	keys  []compare.Key
}

func (c *collector) add(d compare.Difference) error {
	if d.Key == nil {
		return fmt.Errorf("%s: its key is not unique, or has a NULL; name another in the settings", d.Table.Source)
	}
	if c.table == nil || c.table.Source != d.Table.Source || len(c.keys) == pageSize {
		if err := c.flush(); err != nil {
			return err
		}
		c.table = c.view.table(d.Table.Source)
	}
	c.keys = append(c.keys, d.Key)
	return nil
}

func (c *collector) flush() error {
	keys := c.keys
	if c.keys = nil; len(keys) == 0 {
		return nil
	}
	return c.take(c.table, keys)
}

// differing compares some tables, and gives the keys of the rows that were not seen to agree.
func (v *View) differing(ctx context.Context, comparison compare.Job, take func(*table, []compare.Key) error) error {
	for _, pair := range comparison.Tables {
		if _, err := v.match(ctx, v.tableOf(pair)); err != nil {
			return err
		}
	}
	c := collector{view: v, take: take}
	if _, err := compare.Diff(ctx, comparison, c.add); err != nil {
		return err
	}
	return c.flush()
}

// confirming is a comparison that waits out what is in flight, and reports its progress.
func (v *View) confirming(pairs ...compare.Pair) compare.Job {
	comparison := v.sides.comparison(v, pairs...)
	comparison.Progress = func(p compare.Progress) {
		if p.Stage != compare.Waiting {
			v.reportProgress(gate.JobProgress{Done: p.Done, Total: max(p.Done, p.Total)})
		}
	}
	return comparison
}

// noWaiting ends a comparison once it knows the rows that are plainly equal.
type noWaiting struct{}

func (noWaiting) Await(context.Context) error { return compare.ErrBehind }

func (c catalog) tableOf(pair compare.Pair) *table {
	return c.tables[slices.IndexFunc(c.tables, func(t *table) bool { return t.Source.SQL() == pair.Source })]
}
