package converge

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// An examination compares the rows of some bundles, wherever they have moved, and repairs none.
type examination struct {
	bundles []bundle // all below the job's horizon
	origins func(*origin) bool

	withTies            bool // diagnoses have their blockers
	absentColumnsDiffer bool // if the target lacks a column, every row differs
}

var seed = maphash.MakeSeed()

// digest stands for a row in sets that may be as large as a run. A collision keeps an entry for longer, or a count one short.
func digest(t *table, key packedKey) uint64 { return maphash.Comparable(seed, tableRow{t.Source, key}) }

// findings has the keys in the lineage of rows that differ. It is true for those that such a row has now.
type findings map[uint64]bool

// without returns the entries that bear on no row that differs.
func (f findings) without(t *table, entries []entry) []entry {
	return filter(entries, func(e entry) bool {
		return !slices.ContainsFunc(e.keys(), func(key compare.Key) bool {
			_, needed := f[digest(t, pack(key))]
			return needed
		})
	})
}

// examine reports each row that is not seen to agree, once.
func (j *job) examine(ctx context.Context, e examination, report func(*table, compare.Key, diagnosis)) (findings, error) {
	found := findings{}
	take := func(t *table, keys []compare.Key) error {
		diagnoses, err := j.diagnoseFor(ctx, e, t, keys)
		for i, d := range diagnoses {
			own := digest(t, pack(keys[i]))
			if found[own] {
				continue
			}
			for _, key := range d.keys {
				found[digest(t, key)] = found[digest(t, key)]
			}
			found[own] = true
			report(t, keys[i], d)
		}
		return err
	}

	// A row that moves as it is read is absent under its old key on both sides, which proves nothing.
	pairs := j.pairsOf(ctx, e.bundles, e.origins, j.horizon)
	p := pursuit{tables: tablesIn(e.bundles), to: j.horizon, wanted: marked(e.origins)}
	for round := 0; len(pairs) > 0; round++ {
		if round == roundsOfPursuit {
			return nil, errRestlessKeys
		}
		err := j.compareFor(ctx, e, pairs, take)
		if err != nil {
			return nil, err
		}
		p.from = p.to
		if p.to, err = j.awaitHorizon(ctx); err != nil {
			return nil, err
		}
		moved, pursued := map[*table][]compare.Key{}, map[uint64]bool{}
		err = j.follow(ctx, p, func(t *table, keys []compare.Key) error {
			moved[t] = append(moved[t], keys...)
			for _, key := range keys {
				pursued[digest(t, pack(key))] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		pairs = nil
		for _, t := range p.tables {
			if moved[t] != nil {
				pairs = append(pairs, t.pairWith(moved[t]))
			}
		}
		p.wanted = func(t *table, l lineage) bool {
			return slices.ContainsFunc(l.keys, func(key packedKey) bool { return pursued[digest(t, key)] })
		}
	}
	return found, nil
}

func (j *job) compareFor(ctx context.Context, e examination, pairs []compare.Pair, take func(*table, []compare.Key) error) error {
	var comparable []compare.Pair
	for _, pair := range pairs {
		t := j.tableOf(pair)
		m, err := j.match(ctx, t)
		if err != nil {
			return err
		}
		if !e.absentColumnsDiffer || len(m.result.Absent) == 0 {
			comparable = append(comparable, pair)
			continue
		}
		c := collector{view: j.View, take: take}
		for key, err := range pair.Keys(m.format) {
			if err == nil {
				err = c.add(compare.Difference{Table: m.result, Key: key})
			}
			if err != nil {
				return err
			}
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
	return j.differing(ctx, j.confirming(comparable...), take)
}

func (j *job) diagnoseFor(ctx context.Context, e examination, t *table, keys []compare.Key) ([]diagnosis, error) {
	if e.withTies {
		return j.diagnose(ctx, t, keys)
	}
	g, err := j.genealogy(ctx, t, keys)
	if err != nil {
		return nil, err
	}
	diagnoses := make([]diagnosis, len(keys))
	for i, key := range keys {
		diagnoses[i].lineage = g.lineage(key, endOfTime)
	}
	return diagnoses, nil
}
