package compare

import (
	"io"
	"slices"
)

// A task is the repair of one row, as it was confirmed.
type task struct {
	key    packedKey
	op     Op
	fields []int // that differ, for an update
	// source and target are digests by field, from before the wait for replication as far as they matter.
	source, target []uint64
	image          []Value // the row to insert
	moved          bool    // the row was being written while it was confirmed

	long      []int // the fields to write whose values are long
	longBytes int64

	refusal  string // of the last try
	deferred bool   // the refusal came at the commit
}

func newTask(f finding) *task {
	s := f.suspect
	t := &task{key: s.key, op: f.Op, fields: f.Fields, moved: s.moved}
	values := f.Source
	if t.op == Insert {
		t.image, values = s.image, s.image
	} else {
		t.source, t.target = s.source.digests, s.target.digests
	}
	for i, v := range values {
		if v.IsLong() && (t.op == Insert || slices.Contains(t.fields, i)) {
			t.long, t.longBytes = append(t.long, i), t.longBytes+v.Len()
		}
	}
	return t
}

// expects reports whether v is what was confirmed for the source's field.
func (t *task) expects(field int, v Value) bool {
	if t.op == Insert {
		return t.image[field] == v
	}
	return t.source[field] == digestValue(v)
}

// decide turns a task into a change, given the locked target row and a later read
// of the source. It declines if what it would write or replace has changed since
// it was confirmed, or if the row was not locked.
func (t *task) decide(r *Relation, key Key, source, target []Value, long map[int]*io.SectionReader) (Change, bool) {
	change := Change{Key: key, Old: target, Long: long}
	switch {
	case (source == nil) != (t.op == Delete), (target == nil) != (t.op == Insert), len(long) < len(t.long):
		return change, false
	case t.op == Delete:
		return change, slices.Equal(digestValues(target), t.target)
	case t.op == Insert:
		// A row that never rests would never be inserted. Its later changes are mended once it is there.
		change.New, change.Fields = t.image, r.writable(nil)
		return change, t.moved || slices.Equal(source, t.image)
	}
	change.New, change.Fields = slices.Clone(target), r.writable(t.fields)
	for _, f := range t.fields {
		if !t.expects(f, source[f]) || digestValue(target[f]) != t.target[f] {
			return change, false
		}
		change.New[f] = source[f]
	}
	return change, true
}

// writable leaves out the generated ones among some fields, or among all if fields is nil.
func (r *Relation) writable(fields []int) []int {
	var kept []int
	for i, f := range r.Fields {
		if !f.Generated && (fields == nil || slices.Contains(fields, i)) {
			kept = append(kept, i)
		}
	}
	return kept
}

func (t *task) encode() encoder {
	e := make(encoder, 0, 256)
	e.text(string(t.key))
	e.number(uint64(t.op))
	e.indexes(t.fields)
	e.digests(t.source)
	e.digests(t.target)
	e.values(t.image)
	e.flag(t.moved)
	e.indexes(t.long)
	e.number(uint64(t.longBytes))
	e.text(t.refusal)
	e.flag(t.deferred)
	return e
}

// Long values are copied one by one, so a short transaction takes few of them.
const (
	longValuesPerBatch = 100
	longBytesPerBatch  = 16 << 20
)

// decodeTask also says what share of a batch the task's long values take.
func decodeTask(d *decoder) (*task, float64) {
	t := &task{
		key: packedKey(d.text()), op: Op(d.number()), fields: d.indexes(), source: d.digests(), target: d.digests(),
		image: d.values(), moved: d.flag(), long: d.indexes(), longBytes: int64(d.number()), refusal: d.text(), deferred: d.flag(),
	}
	return t, max(float64(len(t.long))/longValuesPerBatch, float64(t.longBytes)/longBytesPerBatch)
}
