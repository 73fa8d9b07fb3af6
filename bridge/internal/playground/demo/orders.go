package demo

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// orders are a table's STATUS_TEXT by ORDER_ID.
type orders map[int]string

const null = "null"

// A span is the orders from first to last, at a distance.
type span struct{ first, last, step int }

func only(order int) span { return span{order, order, 1} }

func (s span) ids() (ids []int) {
	for id := s.first; id <= s.last; id += s.step {
		ids = append(ids, id)
	}
	return ids
}

// and returns a copy with more orders.
func (o orders) and(more orders) orders {
	all := maps.Clone(o)
	maps.Copy(all, more)
	return all
}

// with returns a copy in which some orders have a text.
func (o orders) with(s span, text string) orders {
	all := maps.Clone(o)
	for _, id := range s.ids() {
		all[id] = text
	}
	return all
}

// String lists the first orders, and counts the backfills' by their text.
func (o orders) String() string {
	var rows, sums []string
	counts := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(o)) {
		if id >= firstBulk {
			counts[o[id]]++
		} else {
			rows = append(rows, fmt.Sprintf("order %d: %-20s", id, o[id]))
		}
	}
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		sums = append(sums, fmt.Sprint(counts[text], " ", text))
	}
	listed := strings.TrimSpace(strings.Join(rows, "  "))
	if len(sums) == 0 {
		return listed
	}
	return listed + "; the others: " + strings.Join(sums, ", ")
}

// A table is the orders of one side.
type table struct {
	label string
	db    *sim.Database
	name  string
}

func idOf(row sim.Row) int {
	id, _ := strconv.Atoi(fmt.Sprint(row["ORDER_ID"]))
	return id
}

func (t table) read() (orders, error) {
	rows, err := t.db.Rows(t.name)
	have := orders{}
	for _, row := range rows {
		if have[idOf(row)] = null; row["STATUS_TEXT"] != nil {
			have[idOf(row)] = fmt.Sprint(row["STATUS_TEXT"])
		}
	}
	return have, err
}

// wholeRows has every column, as text.
func (t table) wholeRows() (map[int]string, error) {
	rows, err := t.db.Rows(t.name)
	have := map[int]string{}
	for _, row := range rows {
		have[idOf(row)] = fmt.Sprint(row)
	}
	return have, err
}
