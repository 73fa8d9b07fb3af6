package converge

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/oracle"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// pageSize is how many entries are in memory at a time.
const pageSize = 10_000

// A selection is some entries of one table, with from <= CSN < to.
type selection struct {
	table       *table
	inMoveTable bool
	writer      string // or any
	from, to    gg.SCN
	shape       entryShape
}

type entryShape uint8

const (
	anyEntry entryShape = iota
	onlyMoves
	noMoves
)

func (s selection) storedIn() compare.Name {
	if s.inMoveTable {
		return s.table.moveTable()
	}
	return s.table.keyTable()
}

// binds are numbered in the order of the text, as Oracle takes them.
type binds []any

func (b *binds) add(value any) string {
	*b = append(*b, value)
	return ":" + strconv.Itoa(len(*b))
}

// condition spells the selection, with the given expressions for WRITER and CSN.
func (s selection) condition(b *binds, writer, csn string) string {
	text := fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", csn, b.add(int64(s.from)), b.add(int64(s.to)))
	if s.writer != "" {
		text += " AND " + writer + " = " + b.add(s.writer)
	}
	if s.shape == anyEntry {
		return text
	}
	var moved []string
	for i := range s.table.Key {
		moved = append(moved, fmt.Sprintf("old%[1]d <> key%[1]d", i+1))
	}
	return fmt.Sprintf("%s AND CASE WHEN %s THEN %d ELSE %d END = %d", text, strings.Join(moved, " OR "), onlyMoves, noMoves, s.shape)
}

// A bundle is one writer's entries in a selection. It holds their counts and ranges, and [View.pages] reads them.
type bundle struct {
	selection
	origin            *origin // nil until all its entries are known to have the same one
	changes           events.Changes
	firstCSN, lastCSN gg.SCN
	firstID, lastID   int64
}

// selectionsAtATime keeps a statement short.
const selectionsAtATime = 100

// count returns a bundle for each selection and writer that has entries.
func (l *Ledger) count(ctx context.Context, selections ...selection) (bundles []bundle, err error) {
	for some := range slices.Chunk(selections, selectionsAtATime) {
		var b binds
		var parts []string
		for i, s := range some {
			parts = append(parts, fmt.Sprintf(`SELECT %d, writer, COUNT(*), COUNT(CASE op WHEN 'INSERT' THEN 1 END), COUNT(CASE op WHEN 'DELETE' THEN 1 END),
MIN(csn), MAX(csn), MIN(ebrgate_entry), MAX(ebrgate_entry) FROM %s WHERE %s GROUP BY writer`, i, s.storedIn().SQL(), s.condition(&b, "writer", "csn")))
		}
		rows, err := l.query(ctx, strings.Join(parts, " UNION ALL ")+" ORDER BY 1, 2", b...)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			s, inserted, deleted := some[number[int](row[0])], number[int64](row[3]), number[int64](row[4])
			s.writer = row[1]
			bundles = append(bundles, bundle{
				selection: s, changes: events.Changes{Inserted: inserted, Updated: number[int64](row[2]) - inserted - deleted, Deleted: deleted},
				firstCSN: number[gg.SCN](row[5]), lastCSN: number[gg.SCN](row[6]), firstID: number[int64](row[7]), lastID: number[int64](row[8]),
			})
		}
	}
	return bundles, nil
}

// inEachTable repeats a selection for the view's tables.
func (v *View) inEachTable(s selection) (all []selection) {
	for _, s.table = range v.tables {
		all = append(all, s)
	}
	return all
}

// countByOrigin counts the entries of the key tables below a CSN by origin. It reads the
// history after them, and so has each marker that their writers had.
func (v *View) countByOrigin(ctx context.Context, below gg.SCN) (byOrigin []bundle, err error) {
	bundles, err := v.count(ctx, v.inEachTable(selection{to: below})...)
	if err != nil {
		return nil, err
	}
	if err := v.readHistory(ctx); err != nil {
		return nil, err
	}
	for len(bundles) > 0 {
		var parts []selection
		for _, b := range bundles {
			b.origin = v.history.originOf(b.writer, b.firstCSN)
			if b.lastCSN < b.origin.to {
				b.from, b.to = b.firstCSN, b.lastCSN+1
				byOrigin = append(byOrigin, b)
				continue
			}
			first, rest := b.selection, b.selection
			first.to, rest.from, rest.to = b.origin.to, b.origin.to, b.lastCSN+1
			parts = append(parts, first, rest)
		}
		if bundles, err = v.count(ctx, parts...); err != nil {
			return nil, err
		}
	}
	return byOrigin, nil
}

// An entryFormat reads and writes the entries of one table. It has the fields of the table's key.
type entryFormat []compare.Field

func plainField(name string, kind compare.Kind) compare.Field {
	return compare.Field{Column: compare.Column{Name: name, Kind: kind}, Form: kind}
}

var (
	idField     = plainField("EBRGATE_ENTRY", compare.Number)
	entryFields = []compare.Field{plainField("CSN", compare.Number), plainField("OP", compare.Text), plainField("WRITER", compare.Text)}
)

func (f entryFormat) columns(prefix string) []compare.Field {
	fields := slices.Clone(f)
	for i := range fields {
		fields[i].Name = prefix + strconv.Itoa(i+1)
	}
	return fields
}

// relation has the entry's fields after those to look it up by, KEY or OLD.
func (f entryFormat) relation(name compare.Name, by string) *compare.Relation {
	other := map[string]string{"KEY": "OLD", "OLD": "KEY"}[by]
	return &compare.Relation{Table: &compare.Table{Name: name}, Keys: len(f), Fields: slices.Concat(f.columns(by), f.columns(other), entryFields, []compare.Field{idField})}
}

// decoding turns the rows of a relation into entries.
func decoding(r *compare.Relation, each func(entry)) func(compare.Row) error {
	return func(row compare.Row) error {
		n := r.Keys
		key, old, rest := compare.Key(row.Values[:n:n]), compare.Key(row.Values[n:2*n:2*n]), row.Values[2*n:]
		if r.Fields[0].Name == "OLD1" {
			key, old = old, key
		}
		e := entry{key: key, csn: number[gg.SCN](rest[0].Data()), writer: rest[2].Data(), id: number[int64](rest[3].Data())}
		hasOld := !slices.ContainsFunc(old, compare.Value.IsNull)
		if slices.ContainsFunc(key, compare.Value.IsNull) || !hasOld && rest[1].Data() == "PK UPDATE" {
			return fmt.Errorf("entry %d of %s, which %s wrote, lacks a part of its key: check the source's supplemental logging", e.id, r.Table.Name, e.writer)
		}
		if hasOld && !slices.Equal(key, old) {
			e.old = old
		}
		each(e)
		return nil
	}
}

// pages reads a bundle in the order of its ids. It holds no session between two
// pages, and reads the next while the caller works on a full one.
func (v *View) pages(ctx context.Context, b bundle) iter.Seq2[[]entry, error] {
	return func(yield func([]entry, error) bool) {
		m, err := v.match(ctx, b.table)
		if err != nil {
			yield(nil, err)
			return
		}
		var page []entry
		read := func(first int64) (err error) {
			page, err = v.readPage(ctx, b, m.format, first)
			return err
		}
		for err = read(b.firstID); err == nil && len(page) == pageSize; {
			full := page
			var ahead errgroup.Group
			ahead.Go(func() error { return read(full[pageSize-1].id + 1) })
			more := yield(full, nil)
			if err = ahead.Wait(); !more {
				return
			}
		}
		if err != nil || len(page) > 0 {
			yield(page, err)
		}
	}
}

func (v *View) readPage(ctx context.Context, b bundle, format entryFormat, first int64) (page []entry, err error) {
	if first > b.lastID {
		return nil, nil
	}
	var args binds
	// The expressions keep Oracle to the index of ids, so that no page is sorted.
	clauses := fmt.Sprintf("WHERE ebrgate_entry BETWEEN %s AND %s AND %s ORDER BY ebrgate_entry FETCH FIRST %d ROWS ONLY",
		args.add(first), args.add(b.lastID), b.condition(&args, "writer || ''", "csn + 0"), pageSize)
	r := format.relation(b.storedIn(), "KEY")
	err = v.use(ctx, func(s oracle.Session) error {
		return s.Select(ctx, r, clauses, args, decoding(r, func(e entry) { page = append(page, e) }))
	})
	return page, err
}

// eachPage is [View.pages] for several bundles.
func (v *View) eachPage(ctx context.Context, bundles []bundle, do func(bundle, []entry) error) error {
	for _, b := range bundles {
		for page, err := range v.pages(ctx, b) {
			if err == nil {
				err = do(b, page)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// keysIn returns the keys that some entries touched, each once.
func keysIn(entries []entry) (keys []compare.Key) {
	seen := make(map[packedKey]bool, len(entries))
	for _, e := range entries {
		for _, key := range e.keys() {
			if packed := pack(key); !seen[packed] {
				keys, seen[packed] = append(keys, key), true
			}
		}
	}
	return keys
}

// A noteLabel is the WRITER and CSN of some notes. A note is an entry that this package writes.
// It says that a row must be compared again, under any key that it has got since that CSN.
type noteLabel struct {
	writer string
	since  gg.SCN
}

func (f entryFormat) insertNotes(ctx context.Context, s oracle.Session, t *table, label noteLabel, keys []compare.Key) error {
	rest := []compare.Value{compare.ValueOf(strconv.FormatUint(uint64(label.since), 10)), compare.ValueOf("NOTE"), compare.ValueOf(label.writer)}
	rows := make([][]compare.Value, len(keys))
	for i, key := range keys {
		rows[i] = slices.Concat(key, rest)
	}
	return s.Insert(ctx, &compare.Relation{Table: &compare.Table{Name: t.keyTable()}, Fields: slices.Concat(f.columns("KEY"), entryFields)}, rows)
}

// deleteEntries deletes exactly these. Another gate's job may be deleting the same, and then they are left to it.
func (j *job) deleteEntries(ctx context.Context, b bundle, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	ids := make([]compare.Key, len(entries))
	for i, e := range entries {
		ids[i] = compare.Key{compare.ValueOf(strconv.FormatInt(e.id, 10))}
	}
	r := &compare.Relation{Table: &compare.Table{Name: b.storedIn()}, Fields: []compare.Field{idField}, Keys: 1}
	err := j.write(ctx, func(s oracle.Session) error { return s.Delete(ctx, r, ids) })
	if oracle.IsBusy(err) {
		return nil
	}
	return err
}

// deletesAtATime bounds a transaction.
const deletesAtATime = 50_000

// deleteBundle deletes what was counted, without reading it. Its writer must have passed the selection's end, or be this job.
func (j *job) deleteBundle(ctx context.Context, b bundle) error {
	for first := b.firstID; first <= b.lastID; first += deletesAtATime {
		var args binds
		text := fmt.Sprintf("DELETE FROM %s WHERE ebrgate_entry BETWEEN %s AND %s AND %s",
			b.storedIn().SQL(), args.add(first), args.add(min(first+deletesAtATime-1, b.lastID)), b.condition(&args, "writer || ''", "csn + 0"))
		if err := j.exec(ctx, text, args...); err != nil {
			return err
		}
	}
	return nil
}
