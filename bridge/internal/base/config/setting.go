package config

import (
	"cmp"
	"fmt"
	"slices"
)

// A setting is a value as the user wrote it, and where. One that was left out
// still has the place where it would go.
type setting struct {
	file string
	line int
	name string
	text string

	preset       bool   // the text is a default of ours
	fallbackName string // the setting that it would have fallen back on
}

func (s setting) given() bool { return s.text != "" }

// or falls back on a variable or a wider key. The place stays with s unless
// the user wrote the fallback, so that a mistake is reported where it can be corrected.
func (s setting) or(fallback setting) setting {
	switch {
	case s.given():
		return s
	case s.file == "" || fallback.given() && !fallback.preset:
		return fallback
	}
	s.fallbackName = fallback.name
	return s.orText(fallback.text)
}

func (s setting) orText(text string) setting {
	if !s.given() {
		s.text, s.preset = text, true
	}
	return s
}

// A reader turns settings into values, and carries on after a mistake to find the rest.
type reader struct {
	problems Error
	reported map[Problem]bool
}

func (r *reader) fail(at setting, format string, args ...any) {
	p := Problem{at.file, at.line, at.name, fmt.Sprintf(format, args...)}
	if r.reported[p] { // a variable is read once for each gate that falls back on it
		return
	}
	if r.reported == nil {
		r.reported = map[Problem]bool{}
	}
	r.reported[p] = true
	r.problems = append(r.problems, p)
}

func (r *reader) require(s setting, what string) {
	switch {
	case s.given():
	case s.fallbackName != "":
		r.fail(s, "is not set, nor is %s; give %s", s.fallbackName, what)
	default:
		r.fail(s, "is not set; give %s", what)
	}
}

func (r *reader) failIfGiven(why string, settings ...setting) {
	for _, s := range settings {
		if s.given() {
			r.fail(s, "%s", why)
		}
	}
}

func (r *reader) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	return r.sorted()
}

func (r *reader) sorted() Error {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}

// read parses a setting. One that is not given, or is wrong, yields the zero value.
func read[T any](r *reader, s setting, parse func(string) (T, error)) T {
	var zero T
	if !s.given() {
		return zero
	}
	v, err := parse(s.text)
	if err != nil {
		r.fail(s, "%v", err)
		return zero
	}
	return v
}
