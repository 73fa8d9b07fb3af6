package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A verdict is whether a row passes, in an order that makes AND a min and OR a max.
type verdict int

const (
	never verdict = iota
	sometimes
	always
)

// anyoneElse is a value that no parameter file mentions.
const anyoneElse = "\x00"

// A row is what is known of a change. Its other columns may hold anything.
type row struct {
	user    string
	columns map[string]string
}

// passes says whether a row gets through all of a statement's filters.
func (r row) passes(s *prm.Statement) verdict {
	result := always
	for _, f := range s.Filters {
		v := r.test(f.Expr)
		if len(f.Operations) < 3 {
			v = max(v, sometimes)
		}
		result = min(result, v)
	}
	return result
}

func (r row) test(e prm.Expr) verdict {
	if e.Kind == prm.Operator {
		switch e.Text {
		case "AND":
			return min(r.test(e.Args[0]), r.test(e.Args[1]))
		case "OR":
			return max(r.test(e.Args[0]), r.test(e.Args[1]))
		case "NOT":
			return always - r.test(e.Args[0])
		}
	}
	switch v, known := r.value(e); {
	case !known:
		return sometimes
	case v == "0":
		return never
	}
	return always
}

// value evaluates e as GoldenGate does, where true is 1 and false is 0.
func (r row) value(e prm.Expr) (v string, known bool) {
	switch {
	case e.Kind == prm.String, e.Kind == prm.Number:
		return e.Text, true
	case e.Kind == prm.Column:
		v, known = r.columns[e.Text]
		return v, known
	case isEnv(e, "USERNAME"):
		return r.user, true
	case e.Text == "AND", e.Text == "OR", e.Text == "NOT":
		result := r.test(e)
		return boolean(result == always), result != sometimes
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i], known = r.value(arg); !known {
			return "", false
		}
	}
	return apply(e.Text, args)
}

func apply(function string, args []string) (v string, known bool) {
	switch n := len(args); {
	case n == 2 && (function == "@STREQ" || function == "="):
		return boolean(args[0] == args[1]), true
	case n == 2 && function == "<>":
		return boolean(args[0] != args[1]), true
	case n == 2 && (function == ">" || function == "<"):
		a, errA := strconv.Atoi(args[0])
		b, errB := strconv.Atoi(args[1])
		return boolean(function == ">" && a > b || function == "<" && a < b), errA == nil && errB == nil
	case n == 2 && function == "@STRCMP":
		return strconv.Itoa(strings.Compare(args[0], args[1])), true
	case n == 1 && (function == "@UPPER" || function == "@STRUP"):
		return strings.ToUpper(args[0]), true
	case n == 1 && function == "@STRTRIM":
		return strings.TrimSpace(args[0]), true
	case n >= 2 && function == "@VALONEOF":
		return boolean(slices.Contains(args[1:], args[0])), true
	case n == 3 && function == "@IF":
		if args[0] == "0" {
			return args[2], true
		}
		return args[1], true
	}
	return "", false
}

func boolean(b bool) string {
	if b {
		return "1"
	}
	return "0"
}

// isEnv reports whether e is @GETENV ('TRANSACTION', key) for one of the keys.
func isEnv(e prm.Expr, keys ...string) bool {
	return e.Kind == prm.Call && e.Text == "@GETENV" && len(e.Args) == 2 &&
		e.Args[0].Kind == prm.String && strings.EqualFold(e.Args[0].Text, "TRANSACTION") &&
		e.Args[1].Kind == prm.String && slices.Contains(keys, strings.ToUpper(e.Args[1].Text))
}

func mentionsEnv(e prm.Expr, keys ...string) bool {
	return isEnv(e, keys...) || slices.ContainsFunc(e.Args, func(arg prm.Expr) bool { return mentionsEnv(arg, keys...) })
}

func mentionsUser(e prm.Expr) bool { return mentionsEnv(e, "USERNAME", "USERID") }

func filtersByUser(s *prm.Statement) bool {
	return slices.ContainsFunc(s.Filters, func(f prm.Filter) bool { return mentionsUser(f.Expr) })
}

// literals lists the strings that a statement's filters may compare something with.
func literals(s *prm.Statement) []string {
	var found []string
	var walk func(prm.Expr)
	walk = func(e prm.Expr) {
		if e.Kind == prm.String {
			found = append(found, e.Text)
		}
		if e.Text != "@GETENV" {
			for _, arg := range e.Args {
				walk(arg)
			}
		}
	}
	for _, f := range s.Filters {
		walk(f.Expr)
	}
	return found
}

// usersSingledOut lists the users whose rows pass a statement more readily than anyone else's.
func usersSingledOut(s *prm.Statement) []string {
	baseline := row{user: anyoneElse}.passes(s)
	return slices.DeleteFunc(literals(s), func(user string) bool { return row{user: user}.passes(s) <= baseline })
}

// rowConditions spells what a statement asks of a row apart from its user, so
// that the two paths can be compared.
func rowConditions(s *prm.Statement) string {
	var conditions []string
	var add func(prm.Expr)
	add = func(e prm.Expr) {
		switch {
		case e.Kind == prm.Operator && e.Text == "AND":
			add(e.Args[0])
			add(e.Args[1])
		case !mentionsUser(e):
			conditions = append(conditions, fmt.Sprint(e))
		}
	}
	for _, f := range s.Filters {
		add(f.Expr)
	}
	slices.Sort(conditions)
	return strings.Join(conditions, " ")
}
