package compare

import (
	"cmp"
	crand "crypto/rand"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// interimTries is how many values are offered for a row, since a check
// constraint or another row may rule one out.
const interimTries = 8

// interimChange is the update that gets a row out of the way of others, if it is
// in anyone's. Rows of the same try must differ in n.
func interimChange(r *Relation, op Op, c Change, try, n int) (Change, bool) {
	if op == Insert {
		return Change{}, false
	}
	interim := Change{Key: c.Key, Old: c.Old, New: slices.Clone(c.Old), Interim: true}
	fields := []int{}
	if op == Delete && try < interimTries/2 { // later tries allow for a check that wants them
		for _, f := range r.optionalReferences(func(Name) bool { return true }) {
			if !c.Old[f].IsNull() {
				interim.New[f], fields = Value{}, append(fields, f)
			}
		}
	}
	for _, columns := range r.Table.Unique {
		unique := r.fieldsNamed(columns)
		changes := func(f int) bool { return op == Delete || slices.Contains(c.Fields, f) }
		if !slices.ContainsFunc(unique, func(f int) bool { return changes(f) || r.Fields[f].Generated }) {
			continue
		}
		movable := filter(unique, func(f int) bool {
			field := r.Fields[f]
			return f >= r.Keys && !field.Generated && !c.Old[f].IsNull() && !c.Old[f].IsLong() && (!field.NotNull || !r.isReference(f))
		})
		if len(movable) > 0 {
			f := movable[len(movable)-1-try/3%len(movable)]
			if interim.New[f] = (Value{}); !r.isReference(f) {
				interim.New[f] = interimValue(r.Fields[f], c.Old[f], try, n)
			}
			fields = append(fields, f)
		}
	}
	interim.Fields = r.writable(fields)
	return interim, len(fields) > 0
}

// interimValue is a value that the column is likely to accept and no row to have.
// The first tries are far from the old value, and later ones resemble it.
func interimValue(f Field, old Value, try, n int) Value {
	if !f.NotNull && try == 0 {
		return Value{}
	}
	switch f.Kind {
	case Number, Float:
		digits := 6
		if f.Kind == Number {
			digits = min(max(cmp.Or(f.Size-f.Scale, 10)-1, 1), 15)
		}
		far := int64(math.Pow10(digits)) - 1 - int64(n)
		near, _ := strconv.ParseFloat(old.data, 64)
		switch try {
		case 0, 2:
			return ValueOf(strconv.FormatInt(far, 10))
		case 1:
			return ValueOf(strconv.FormatInt(-far, 10))
		}
		return ValueOf(strconv.FormatInt(int64(near)+rand.Int64N(4<<try)-1<<try, 10))
	case Timestamp, Instant, Zoned:
		date, rest, _ := strings.Cut(old.data, " ")
		day, _ := time.Parse(time.DateOnly, date)
		return ValueOf(day.AddDate(0, 0, 1+rand.IntN(100_000>>try)).Format(time.DateOnly) + " " + rest)
	case Boolean:
		return ValueOf(map[string]string{"true": "false", "false": "true", "1": "0", "0": "1"}[old.data])
	case Text, Bytes:
		if random := crand.Text(); try < 2 {
			return ValueOf(random[:min(len(random), cmp.Or(f.Size, len(random)))])
		}
	case Native, Unsupported:
	}
	return ValueOf(strings.Map(lookalike, old.data))
}

// lookalike keeps the pattern of a code, an address or a UUID.
func lookalike(r rune) rune {
	for _, class := range []string{"09", "af", "gz", "AF", "GZ"} {
		if low, high := rune(class[0]), rune(class[1]); low <= r && r <= high {
			return low + rand.N(high-low+1)
		}
	}
	return r
}

// fieldsNamed leaves out the columns that are not compared.
func (r *Relation) fieldsNamed(columns []string) (fields []int) {
	for i, f := range r.Fields {
		if slices.Contains(columns, f.Name) {
			fields = append(fields, i)
		}
	}
	return fields
}

func (r *Relation) isReference(field int) bool {
	return slices.ContainsFunc(r.Table.References, func(k ForeignKey) bool { return slices.Contains(k.Columns, r.Fields[field].Name) })
}

// optionalReferences are the fields that refer to certain parents and may be NULL.
func (r *Relation) optionalReferences(to func(parent Name) bool) []int {
	var columns []string
	for _, k := range r.Table.References {
		if to(k.Parent) {
			columns = append(columns, k.Columns...)
		}
	}
	return filter(r.fieldsNamed(columns), func(f int) bool { return f >= r.Keys && !r.Fields[f].NotNull && !r.Fields[f].Generated })
}
