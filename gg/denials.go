package gg

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// DenialPause is how long a client sends nothing that GoldenGate has just denied.
const DenialPause = 5 * time.Minute

// A right is a kind of call, which a role allows or denies as a whole.
type right string

// login is the right that every role has. Releases differ on whether a wrong
// password is 401 or 403, so a 403 here is taken to be about the password.
const login right = "login"

// A latch keeps hundreds of gates from locking their account out.
type latch struct {
	now   func() time.Time
	trial *semaphore.Weighted // held by the one call that tries an unproved login

	mu     sync.Mutex
	proved bool
	denied map[right]pause
}

type pause struct {
	cause *Error
	until time.Time
}

func newLatch(now func() time.Time) *latch {
	return &latch{now: now, trial: semaphore.NewWeighted(1), denied: map[right]pause{}}
}

// enter lets calls through one at a time until the login is known to work.
func (l *latch) enter(ctx context.Context) (leave func(), err error) {
	if l.isProved() {
		return func() {}, nil
	}
	if err := l.trial.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if l.isProved() {
		l.trial.Release(1)
		return func() {}, nil
	}
	return func() { l.trial.Release(1) }, nil
}

func (l *latch) isProved() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.proved
}

// denial repeats the refusal that still stands against a right, if there is one.
func (l *latch) denial(r right) *Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range []right{login, r} {
		if p, ok := l.denied[r]; ok && l.now().Before(p.until) {
			again := *p.cause
			again.RetryAfter = p.until.Sub(l.now())
			return &again
		}
	}
	return nil
}

func (l *latch) accepted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A reply that was under way when the login was refused proves nothing.
	l.proved = !l.now().Before(l.denied[login].until)
}

func (l *latch) failed(r right, e *Error) {
	if !errors.Is(e, ErrDenied) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Status == http.StatusUnauthorized || r == login {
		r, l.proved = login, false
	}
	e.RetryAfter, e.login = DenialPause, r == login
	l.denied[r] = pause{cause: e, until: l.now().Add(DenialPause)}
}

func (l *latch) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.denied)
}
