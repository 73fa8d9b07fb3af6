// Package testkit is what the tests under bridge share: assertions, waiting,
// files and background tasks. It imports nothing of the product, so any test can
// use it. Package bustest adds NATS servers, and package rig a whole simulated site.
package testkit

import (
	"errors"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// T is what an assertion needs of a test. A property test has it too.
type T interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

// Must returns a call's value, and panics on its error.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// OK ends the test if there is an error.
func OK(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test, and shows the difference, unless two values are deeply equal.
// Where the line alone does not tell, what says which values they are.
func Equal[V any](t T, got, want V, what ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", strings.Join(what, " "), diff)
	}
}

// Contains ends the test unless a text holds each of some parts.
func Contains(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// ErrorContains ends the test unless there is an error whose text holds each of some parts.
func ErrorContains(t T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// ErrorIs ends the test unless err wraps want and its text holds each of some parts.
func ErrorIs(t T, err, want error, parts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	if len(parts) > 0 {
		ErrorContains(t, err, parts...)
	}
}
