package compare

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sync/errgroup"
)

// readBudget is the bytes of rows that the sessions of one side may have read at a time.
const readBudget = 4 << 20

func (e *engine) budget() int { return readBudget / e.Sessions }

// errTooBig says that the rows of a batch do not fit in memory. The table's batch is smaller afterwards.
var errTooBig = errors.New("the batch is too big")

// A fetcher is [Database.Fetch] or [Tx.Lock].
type fetcher func(ctx context.Context, r *Relation, keys []Key, each func(Row) error) error

// A keyList is the keys of a batch, as a database takes them and as rows are matched to them.
type keyList struct {
	keys  []Key
	index map[packedKey]int
}

func (t *table) keyList(n int, key func(i int) packedKey) keyList {
	list := keyList{make([]Key, n), make(map[packedKey]int, n)}
	for i := range n {
		list.keys[i], list.index[key(i)] = t.source.unpackKey(key(i)), i
	}
	return list
}

// read returns the row of each key, with no values if it is absent.
func (t *table) read(ctx context.Context, fetch fetcher, r *Relation, list keyList, budget int) ([]Row, error) {
	rows := make([]Row, len(list.keys))
	var packed []byte
	var count, size int
	take := func(row Row) (err error) {
		packed, err = r.appendKey(packed[:0], row.Values)
		i, asked := list.index[packedKey(packed)]
		switch {
		case err != nil || !asked:
			return nil //nolint:nilerr // no such key can have been asked for
		case rows[i].Values != nil:
			return errUnusableKey
		}
		rows[i] = row
		if size += sizeOf(row.Values); size > budget && count > 0 {
			t.batch.Store(int64(max(count*3/4, 1)))
			return errTooBig
		}
		count++
		return nil
	}
	for keys := range slices.Chunk(list.keys, MaxBatch) {
		if err := fetch(ctx, r, keys, take); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func sizeOf(values []Value) int {
	size := len(values) * int(unsafe.Sizeof(Value{}))
	for _, v := range values {
		size += len(v.data)
	}
	return size
}

// inPieces calls do for consecutive parts of a batch, each small enough to be read at once.
func inPieces[T any](t *table, batch []T, do func(piece []T) error) error {
	for len(batch) > 0 {
		n := min(len(batch), int(t.batch.Load()))
		if err := do(batch[:n]); err == nil {
			batch = batch[n:]
		} else if !errors.Is(err, errTooBig) {
			return err
		}
	}
	// A few large rows should not slow the rest of the table.
	t.batch.Store(min(t.batch.Load()*9/8+1, MaxBatch))
	return nil
}

// A turn is a batch's place in the queue for handing in results.
type turn struct{ previous <-chan struct{} }

// wait returns once all earlier batches have ended, so what follows needs no lock and keeps their order.
func (t turn) wait(ctx context.Context) error {
	select {
	case <-t.previous:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// inBatches works through a spool, several batches at a time. Decode also gives
// the share of a batch, from 0 to 1, that an item takes for reasons of its own.
func inBatches[T any](ctx context.Context, e *engine, t *table, from *spool, workers int,
	decode func(*decoder) (T, float64), work func(context.Context, []T, turn) error,
) error {
	group, workCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	previous := make(chan struct{})
	close(previous)
	var batch []T
	var full float64
	start := func() {
		items, mine, done := batch, turn{previous}, make(chan struct{})
		batch, full, previous = nil, 0, done
		group.Go(func() error {
			if err := work(workCtx, items, mine); err != nil {
				return err
			}
			defer close(done)
			return mine.wait(workCtx)
		})
	}
	for record, err := range from.all() {
		if err != nil || workCtx.Err() != nil {
			group.Go(func() error { return errors.Join(err, ctx.Err()) })
			return group.Wait()
		}
		d := decoder(record)
		item, share := decode(&d)
		batch, full = append(batch, item), full+share+float64(len(record))/float64(e.budget())
		if full >= 1 || len(batch) >= int(t.batch.Load()) {
			start()
		}
	}
	if len(batch) > 0 {
		start()
	}
	return group.Wait()
}
