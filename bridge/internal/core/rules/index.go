package rules

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// An index finds the entries that bear on a name without visiting the others,
// which keeps the comparison of two files linear.
//
// Two names can share a table only if their text agrees up to the first wildcard.
// That tells S.A_* from S.B_* but not S.*_A from S.*_B, so there is an order for
// each way to read a name, built when the earlier ones prove too coarse.
type index struct {
	entries []*entry
	orders  []func() *order
}

var sortKeys = []func(prm.Name) string{
	qualified,
	func(n prm.Name) string {
		backwards := []byte(qualified(n))
		slices.Reverse(backwards)
		return string(backwards)
	},
	func(n prm.Name) string { return n.Table },
	func(n prm.Name) string { return cmp.Or(n.Catalog, "*") + "." + qualified(n) },
}

func qualified(n prm.Name) string { return cmp.Or(n.Schema, "*") + "." + n.Table }

// fewEnough entries are quicker to visit than to narrow down.
const fewEnough = 8

func newIndex(entries []*entry) index {
	x := index{entries: entries}
	for _, read := range sortKeys {
		x.orders = append(x.orders, sync.OnceValue(func() *order { return newOrder(entries, read) }))
	}
	return x
}

func indexOf(names []prm.Name) index {
	entries := make([]*entry, len(names))
	for i, name := range names {
		entries[i] = &entry{name: name}
	}
	return newIndex(entries)
}

// overlapping yields the entries that may share a table with n.
func (x index) overlapping(n prm.Name) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		fewest := entryRanges{x.entries}
		for _, order := range x.orders {
			if fewest.count() <= fewEnough {
				break
			}
			if c := order().candidates(n); c.count() < fewest.count() {
				fewest = c
			}
		}
		for _, run := range fewest {
			for _, e := range run {
				if e.name.Overlaps(n) && !yield(e) {
					return
				}
			}
		}
	}
}

func (x index) covers(n prm.Name) bool {
	for e := range x.overlapping(n) {
		if e.name.Matches(n) {
			return true
		}
	}
	return false
}

// An order is entries by their start: the text before the first wildcard, in one reading.
type order struct {
	read    func(prm.Name) string
	byStart map[string][]*entry
	lengths []int // of the starts that end at a wildcard

	starts []string // sorted, one for each of sorted
	sorted []*entry
}

func newOrder(entries []*entry, read func(prm.Name) string) *order {
	o := &order{read: read, byStart: make(map[string][]*entry, len(entries))}
	for _, e := range entries {
		start, wild := o.startOf(e.name)
		o.starts, o.byStart[start] = append(o.starts, start), append(o.byStart[start], e)
		if wild && !slices.Contains(o.lengths, len(start)) {
			o.lengths = append(o.lengths, len(start))
		}
	}
	slices.Sort(o.starts)
	for len(o.sorted) < len(entries) {
		o.sorted = append(o.sorted, o.byStart[o.starts[len(o.sorted)]]...)
	}
	return o
}

func (o *order) startOf(n prm.Name) (start string, wild bool) {
	text := o.read(n)
	if i := strings.IndexAny(text, "*?"); i >= 0 {
		return text[:i], true
	}
	return text, false
}

// entryRanges are several slices of entries.
type entryRanges [][]*entry

func (r entryRanges) count() (n int) {
	for _, run := range r {
		n += len(run)
	}
	return n
}

// candidates are the entries whose start agrees with that of n.
func (o *order) candidates(n prm.Name) (found entryRanges) {
	start, wild := o.startOf(n)
	for _, length := range o.lengths {
		if length < len(start) {
			found = append(found, o.byStart[start[:length]])
		}
	}
	if !wild {
		return append(found, o.byStart[start])
	}
	first, _ := slices.BinarySearch(o.starts, start)
	count := sort.Search(len(o.starts)-first, func(i int) bool { return !strings.HasPrefix(o.starts[first+i], start) })
	return append(found, o.sorted[first:first+count])
}
