package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// An expression is a condition of FILTER or WHERE, a value of COLMAP, or a part of one.
type expression func(*scope) (Value, error)

// A scope is what an expression can read.
type scope struct {
	group  *group
	tx     *transaction
	change *change
	image  Row // of the change; a column's name stands for its value here

	columnMissing bool // an expression has read a column that the record lacks
}

// An operation is a function or an operator, and the least number of arguments it takes.
type operation struct {
	arguments int
	apply     func(v []Value) Value
}

var operations = map[string]operation{
	"@STREQ":  {2, func(v []Value) Value { return truth(v[0] != nil && v[1] != nil && text(v[0]) == text(v[1])) }},
	"@STRCMP": {2, func(v []Value) Value { return int64(strings.Compare(text(v[0]), text(v[1]))) }},
	"@STRUP":  {1, func(v []Value) Value { return strings.ToUpper(text(v[0])) }},
	"@VALONEOF": {2, func(v []Value) Value {
		return truth(slices.ContainsFunc(v[1:], func(other Value) bool { return text(other) == text(v[0]) }))
	}},
	"AND": {2, func(v []Value) Value { return truth(isTrue(v[0]) && isTrue(v[1])) }},
	"OR":  {2, func(v []Value) Value { return truth(isTrue(v[0]) || isTrue(v[1])) }},
	"NOT": {1, func(v []Value) Value { return truth(!isTrue(v[0])) }},
	"+":   {2, func(v []Value) Value { return number(v[0]) + number(v[1]) }},
	"-":   {2, func(v []Value) Value { return number(v[0]) - number(v[1]) }},
	"=":   comparison(0),
	"<>":  comparison(-1, 1),
	"<":   comparison(-1),
	"<=":  comparison(-1, 0),
	">":   comparison(1),
	">=":  comparison(0, 1),
}

func comparison(orders ...int) operation {
	return operation{2, func(v []Value) Value {
		return truth(v[0] != nil && v[1] != nil && slices.Contains(orders, compareValues(v[0], v[1])))
	}}
}

// compareValues compares as text if the first value is text, and otherwise as numbers.
func compareValues(a, b Value) int {
	switch a := a.(type) {
	case string:
		return strings.Compare(a, text(b))
	case int64:
		if b, ok := b.(int64); ok { // a float64 would round a large CSN
			return cmp.Compare(a, b)
		}
	}
	return cmp.Compare(number(a), number(b))
}

func truth(b bool) Value {
	if b {
		return int64(1)
	}
	return int64(0)
}

func isTrue(v Value) bool { return v != int64(0) && (v == int64(1) || number(v) != 0) }

func number(v Value) float64 {
	n, _ := strconv.ParseFloat(text(v), 64) // text that is no number counts as 0
	return n
}

func constant(v Value) expression {
	return func(*scope) (Value, error) { return v, nil }
}

func compile(e prm.Expr) (expression, error) {
	switch {
	case e.Kind == prm.String:
		return constant(e.Text), nil
	case e.Kind == prm.Number:
		if n, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
			return constant(n), nil
		}
		return constant(number(e.Text)), nil
	case e.Kind == prm.Column:
		return column(strings.ToUpper(e.Text)), nil
	case e.Text == "@BEFORE" && len(e.Args) == 1 && e.Args[0].Kind == prm.Column:
		return beforeImage(strings.ToUpper(e.Args[0].Text)), nil
	case e.Text == "@GETENV" && len(e.Args) == 2:
		if get := environment[strings.ToUpper(e.Args[0].Text+" "+e.Args[1].Text)]; get != nil {
			return func(s *scope) (Value, error) { return get(s), nil }, nil
		}
	}
	op, ok := operations[e.Text]
	if !ok || len(e.Args) < op.arguments {
		return nil, fmt.Errorf("has [%s] with arguments that are wrong, or it %w", e.Text, errUnknown)
	}
	args := make([]expression, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if args[i], err = compile(arg); err != nil {
			return nil, err
		}
	}
	return func(s *scope) (_ Value, err error) {
		values := make([]Value, len(args))
		for i, arg := range args {
			if values[i], err = arg(s); err != nil {
				return nil, err
			}
		}
		return op.apply(values), nil
	}, nil
}

// column is NULL where the record lacks the column, as an update often does.
func column(name string) expression {
	return func(s *scope) (Value, error) { return s.valueIn(s.image, name) }
}

// beforeImage is @BEFORE, which Oracle's reference defines for updates and deletes only.
func beforeImage(name string) expression {
	return func(s *scope) (Value, error) {
		switch switches, insert := &s.group.d.switches, s.change.op == Insert; {
		case insert && switches.BeforeOnInsertAbends:
			return nil, fmt.Errorf("an insert has no before image of %s", name)
		case insert && switches.BeforeOnInsertIsNewValue:
			return s.valueIn(s.change.after, name)
		}
		return s.valueIn(s.change.before, name)
	}
}

func (s *scope) valueIn(image Row, column string) (Value, error) {
	v, ok := image[column]
	if !ok && !slices.Contains(s.change.table.columns, column) {
		return nil, fmt.Errorf("table %s has no column %s", s.change.table, column)
	}
	s.columnMissing = s.columnMissing || !ok
	return v, nil
}
