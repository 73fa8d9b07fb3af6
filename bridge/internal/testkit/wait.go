package testkit

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"
)

// Patience bounds any one wait. It is far more than anything takes, even on a loaded machine.
const Patience = time.Minute

// Poll repeats try until it succeeds, and returns its last error once patience has run out.
func Poll(patience time.Duration, try func() error) error {
	for began := time.Now(); ; {
		err, waited := try(), time.Since(began)
		if err == nil {
			return nil
		}
		if waited > patience {
			return fmt.Errorf("gave up after %s: %w", patience, err)
		}
		time.Sleep(min(2*time.Millisecond+waited/8, 100*time.Millisecond))
	}
}

// Eventually waits for try to succeed, or ends the test with its last error.
func Eventually(t testing.TB, try func() error) {
	t.Helper()
	OK(t, Poll(Patience, try))
}

// Await is [Eventually] for a condition that has no error to tell.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	Eventually(t, Condition(what, done))
}

// Condition turns a condition into something that [Poll] can try.
func Condition(what string, done func() bool) (try func() error) {
	return func() error {
		if done() {
			return nil
		}
		return errors.New("still waiting for " + what)
	}
}

// Context is the test's context, with a deadline of [Patience].
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}
