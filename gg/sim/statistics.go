package sim

import (
	"fmt"
	"strings"
)

// A counter is one figure of a table's statistics.
type counter int

// The first three count every change that a rule accepts. The others count those among them that failed.
const (
	countInserts counter = iota
	countUpdates
	countDeletes
	countDiscards
	countIgnores
	countExceptions
	countConflicts // that RESOLVECONFLICT resolved
	countCollisions
	numberOfCounters
)

var (
	counterNames = [numberOfCounters]string{"inserts", "updates", "deletes", "discards", "ignores", "exceptions", "conflicts", "collisions"}
	counterOf    = map[Op]counter{Insert: countInserts, Update: countUpdates, Delete: countDeletes}
)

type tableCounts struct {
	source, target tableName
	counts         [numberOfCounters]int
}

// shown returns the counters that a process reports. Those of failures appear once they are not zero.
func (t *tableCounts) shown() []counter {
	var shown []counter
	for c := range numberOfCounters {
		if c <= countDeletes || t.counts[c] > 0 {
			shown = append(shown, c)
		}
	}
	return shown
}

// statistics are counts by source and target, in the order of their first use.
type statistics []*tableCounts

func (s *statistics) of(source, target tableName) *tableCounts {
	t := find(*s, func(t *tableCounts) bool { return t.source == source && t.target == target })
	if t == nil {
		t = &tableCounts{source: source, target: target}
		*s = append(*s, t)
	}
	return t
}

func (s *statistics) add(more statistics) {
	for _, from := range more {
		to := s.of(from.source, from.target)
		for c, n := range from.counts {
			to.counts[c] += n
		}
	}
}

// reply is the answer to STATS.
func (s statistics) reply() object {
	stats := []object{}
	for _, t := range s {
		var operations []object
		for _, c := range t.shown() {
			operations = append(operations, object{"operation": counterNames[c], "count": t.counts[c]})
		}
		total := t.counts[countInserts] + t.counts[countUpdates] + t.counts[countDeletes]
		stats = append(stats, object{
			"since": "startup", "sourceTable": t.source.String(), "targetTable": t.target.String(),
			"operations": append(operations, object{"operation": "total", "count": total}),
		})
	}
	return object{"$schema": "ogg:stats", "stats": stats}
}

// reportStatistics adds the counts of the present life to its report.
func (g *group) reportStatistics() {
	l := g.life
	if len(l.stats) > 0 {
		l.report = append(l.report, strings.Repeat("*", 71), "** Run Time Statistics **")
	}
	for _, t := range l.stats {
		l.report = append(l.report, fmt.Sprintf("From Table %s to %s:", t.source, t.target))
		for _, c := range t.shown() {
			l.report = append(l.report, fmt.Sprintf("       # %10s: %d", counterNames[c], t.counts[c]))
		}
	}
}
