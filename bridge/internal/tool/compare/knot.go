package compare

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A knot is rows that cannot be repaired one by one: they swap a unique value, or
// refer to each other, or a parent has a new key and its old unique value. They are
// written in one transaction, with interim values that no one else ever sees.
const (
	maxKnotRows  = 10_000
	maxKnotBytes = 3 << 20
	knotTries    = 10
)

// untie takes all tied rows as one knot, or as several if they are too many. Then
// it goes over them again, as long as that helps.
func (r *repair) untie(ctx context.Context) error {
	for {
		before := r.written
		if err := r.untieOnce(ctx); err != nil || r.written == before {
			return err
		}
	}
}

func (r *repair) untieOnce(ctx context.Context) error {
	type backlog struct {
		table *repairTable
		tasks *spool
	}
	var backlogs []backlog
	for _, t := range r.ordered {
		for op := range t.tied {
			backlogs = append(backlogs, backlog{t, t.tied[op].take()})
			defer backlogs[len(backlogs)-1].tasks.close()
		}
	}
	var knot []*item
	var size int
	for _, b := range backlogs {
		for record, err := range b.tasks.all() {
			if err != nil {
				return err
			}
			if size += len(record); len(knot) == maxKnotRows || size > maxKnotBytes && len(knot) > 0 {
				if err := r.untieKnot(ctx, knot); err != nil {
					return err
				}
				knot, size = nil, len(record)
			}
			task, _ := decodeTask((*decoder)(&record))
			knot = append(knot, &item{task: task, table: b.table})
		}
	}
	return r.untieKnot(ctx, knot)
}

func (r *repair) untieKnot(ctx context.Context, knot []*item) error {
	defer r.record(knot)
	return r.tryKnot(ctx, knot)
}

// tryKnot tries again without the rows that were refused, until the rest can be committed.
func (r *repair) tryKnot(ctx context.Context, knot []*item) error {
	for try := 0; try < knotTries && len(pending(knot)) > 0; try++ {
		items := pending(knot)
		r.engine.progress(Progress{Repairing, items[0].table.result.Source, 0, int64(len(items))})
		var refusal *Refusal
		switch err := r.transact(ctx, items, maxKnotBytes, writeTogether); {
		case errors.As(err, &refusal):
			// The commit does not say which rows. Those that a commit has refused before are likely.
			suspected := filter(pending(items), func(it *item) bool { return it.deferred })
			if len(suspected) == 0 {
				suspected = pending(items)
			}
			setFate(suspected, tiedToOthers)
		case errors.Is(err, errTooBig):
			if err := r.tryKnot(ctx, items[:len(items)/2]); err != nil {
				return err
			}
		case errors.Is(err, ErrTryAgain):
			setFate(pending(items), lookAgain)
		case err != nil:
			return err
		}
	}
	setFate(pending(knot), tiedToOthers)
	return nil
}

// writeTogether writes all of the items, which come parents first, or fails some.
func writeTogether(ctx context.Context, tx Tx, items []*item) (bool, error) {
	refusals := map[*item]*Refusal{}
	limit := time.Now().Add(allowance(items) / 2)
	outOfTime := func() bool { return len(refusals) > 0 && time.Now().After(limit) }
	changed, err := makeWay(ctx, tx, items, limit)
	if err != nil {
		return false, err
	}
	steps := knotSteps(items, changed)
	unwritten := len(steps)
	for before := 0; unwritten > 0 && unwritten != before && !outOfTime(); {
		var refused []step
		before = unwritten
		clear(refusals)
		for _, stage := range groupBy(steps, func(s step) Op { return s.op }) {
			waits := func(s step) bool { return refusals[s.item] != nil } // for its own insert
			refused = append(refused, filter(stage, waits)...)
			err := writeSteps(ctx, tx, slices.DeleteFunc(stage, waits), outOfTime, func(s step, refusal *Refusal) {
				if refusal == nil {
					unwritten--
				} else {
					refused, refusals[s.item] = append(refused, s), refusal
				}
			})
			if err != nil {
				return false, err
			}
		}
		steps = refused
	}
	for _, it := range items {
		if it.wrote = true; refusals[it] != nil {
			it.refuse(refusals[it], false)
		}
	}
	strand(items)
	return unwritten == 0, nil
}

// makeWay moves the rows' unique values aside, and cuts the references of those to
// be deleted. It returns the fields that it changed. Where the target accepts no
// interim value the row stays as it is, which a deferred constraint may allow.
func makeWay(ctx context.Context, tx Tx, items []*item, limit time.Time) (map[*item][]int, error) {
	changed := map[*item][]int{}
	for try := 0; try < interimTries && len(items) > 0; try++ {
		var steps []step
		for i, it := range items {
			if change, needed := interimChange(it.table.target, it.op, it.change, try, i); needed {
				steps = append(steps, step{it, Update, change})
			}
		}
		items = nil
		err := writeSteps(ctx, tx, steps, func() bool { return time.Now().After(limit) }, func(s step, refusal *Refusal) {
			if refusal != nil {
				items = append(items, s.item)
			} else {
				changed[s.item] = s.change.Fields
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// knotSteps are the inserts, the updates, and the deletes, children first. A row is
// inserted without its optional references to tables that do not come before its
// own, and gets them with the updates.
func knotSteps(items []*item, changed map[*item][]int) []step {
	var inserts, updates, deletes []step
	later := map[Name]bool{}
	for _, it := range items {
		later[it.table.result.Target] = true
	}
	for _, group := range byTable(items) {
		r := group[0].table.target
		optional := r.optionalReferences(func(parent Name) bool { return later[parent] })
		delete(later, r.Table.Name)
		for _, it := range group {
			change := it.change
			switch it.op {
			case Delete:
				deletes = append(deletes, step{it, Delete, change})
			case Update:
				change.Fields = r.writable(slices.Concat(change.Fields, changed[it]))
				updates = append(updates, step{it, Update, change})
			case Insert:
				if set := filter(optional, func(f int) bool { return !change.New[f].IsNull() }); len(set) > 0 {
					change.New = slices.Clone(change.New)
					for _, f := range set {
						change.New[f] = Value{}
					}
					updates = append(updates, step{it, Update, Change{Key: change.Key, Old: change.New, New: it.change.New, Fields: set}})
				}
				inserts = append(inserts, step{it, Insert, change})
			}
		}
	}
	slices.Reverse(deletes)
	return slices.Concat(inserts, updates, deletes)
}

// strand gives up the items that want a unique value which a refused one keeps,
// and so on. The target would refuse them one in each try.
func strand(items []*item) {
	type claim struct {
		table  *repairTable
		unique int
		digest uint64
	}
	var scratch encoder
	claims := func(it *item, row []Value) (all []claim) {
		if row == nil {
			return nil
		}
		for i, columns := range it.table.target.Table.Unique {
			var values []Value
			for _, f := range it.table.target.fieldsNamed(columns) {
				values = append(values, row[f])
			}
			if len(values) == len(columns) && !slices.ContainsFunc(values, Value.IsNull) {
				all = append(all, claim{it.table, i, digestRow(&scratch, values)})
			}
		}
		return all
	}
	refused := filter(items, func(it *item) bool { return it.fate != open })
	if len(refused) == 0 {
		return
	}
	wantedBy := map[claim]*item{}
	for _, it := range pending(items) {
		for _, c := range claims(it, it.change.New) {
			wantedBy[c] = it
		}
	}
	for ; len(refused) > 0; refused = refused[1:] {
		for _, c := range claims(refused[0], refused[0].change.Old) {
			if it := wantedBy[c]; it != nil && it.fate == open {
				it.fate, refused = tiedToOthers, append(refused, it)
			}
		}
	}
}
