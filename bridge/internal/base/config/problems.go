package config

import (
	"fmt"
	"slices"
	"strings"
)

// A Problem is one mistake in the settings.
type Problem struct {
	File    string // empty for a variable or a flag
	Line    int
	Setting string // the variable, or the key's path such as gates.crew.user
	Message string
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place = fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return strings.Join(slices.DeleteFunc([]string{place, p.Setting, p.Message}, func(s string) bool { return s == "" }), ": ")
}

// An Error is all the mistakes that were found, in the order of their lines.
type Error []Problem

const maxProblems = 50 // printed

func (e Error) Error() string {
	if len(e) == 1 {
		return e[0].String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%d mistakes in the settings:", len(e))
	for _, p := range e[:min(len(e), maxProblems)] {
		fmt.Fprintf(&b, "\n  %s", p)
	}
	if len(e) > maxProblems {
		fmt.Fprintf(&b, "\n  and %d more", len(e)-maxProblems)
	}
	return b.String()
}
