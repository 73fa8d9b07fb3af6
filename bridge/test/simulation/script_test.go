package simulation

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A script is a history that can be played again. Any of its steps may be left
// out, since a move that is not possible does nothing.
type script struct {
	setting setting
	steps   []step
}

type step struct {
	*move
	n int // in place of the N in the move's text
}

var number = regexp.MustCompile(`\b\d+\b`)

func (s step) String() string { return strings.Replace(s.text, " N", " "+strconv.Itoa(s.n), 1) }

func (s script) String() string {
	lines := []string{string(s.setting)}
	for _, step := range s.steps {
		lines = append(lines, step.String())
	}
	return strings.Join(lines, "\n") + "\n"
}

// parse reads what String wrote. A # begins a comment.
func parse(text string) (s script, err error) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		i := slices.IndexFunc(moves, func(m *move) bool { return m.text == number.ReplaceAllString(line, "N") })
		switch {
		case line == "":
		case s.setting == "" && slices.Contains(settings, setting(line)):
			s.setting = setting(line)
		case s.setting == "":
			return s, fmt.Errorf("a script begins with one of %s, not %q", settings, line)
		case i < 0:
			return s, fmt.Errorf("%q is not a move: they are listed in moves_test.go and moves_rows_test.go", line)
		default:
			n, _ := strconv.Atoi(number.FindString(line)) // most moves have none
			s.steps = append(s.steps, step{moves[i], n})
		}
	}
	return s, nil
}

// shrink drops steps and lowers numbers for as long as the script still fails.
func shrink(s script, fails func(script) bool) script {
	try := func(steps []step) {
		if smaller := (script{s.setting, steps}); fails(smaller) {
			s = smaller
		}
	}
	for before := ""; before != s.String(); {
		before = s.String()
		for _, size := range []int{16, 8, 4, 3, 2, 1} {
			for i := len(s.steps) - size; i >= 0; i-- {
				if i+size <= len(s.steps) {
					try(slices.Concat(s.steps[:i], s.steps[i+size:]))
				}
			}
		}
		for i := range s.steps {
			for _, n := range []int{0, 1, s.steps[i].n / 2, s.steps[i].n - 1} {
				if lower := slices.Clone(s.steps); 0 <= n && n < lower[i].n {
					lower[i].n = n
					try(lower)
				}
			}
		}
	}
	return s
}
