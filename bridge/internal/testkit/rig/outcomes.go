package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

// An Outcome is one that a subscriber can read, and the message that carries it.
type Outcome = bustest.Outcome

// An outcomeLog is a copy of the outcomes.
type outcomeLog struct {
	mu     sync.Mutex
	reader *bustest.OutcomeReader
	all    []Outcome
}

// read returns what it has, and why that may not be all.
func (l *outcomeLog) read(ctx context.Context) ([]Outcome, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	added, err := l.reader.ReadNew(ctx)
	l.all = append(l.all, added...)
	return slices.Clip(l.all), err
}

// Outcomes returns every outcome so far, oldest first.
func (r *Rig) Outcomes() (all []Outcome) {
	r.t.Helper()
	r.eventually(func() (err error) {
		all, err = r.outcomes.read(r.t.Context())
		return err
	})
	return all
}

// AwaitOutcome returns the first outcome that matches, once there is one.
func (r *Rig) AwaitOutcome(what string, matches func(Outcome) bool) (found Outcome) {
	r.t.Helper()
	r.eventually(func() error {
		all, err := r.outcomes.read(r.t.Context())
		if i := slices.IndexFunc(all, matches); i >= 0 {
			found = all[i]
			return nil
		}
		return errors.Join(fmt.Errorf("still waiting for %s; the latest outcomes are %q", what, all[max(len(all)-shownLines, 0):]), err)
	})
	return found
}

// LoseStreams deletes both streams. The outcomes read so far are kept, as a subscriber would keep them.
func (r *Rig) LoseStreams() {
	r.t.Helper()
	r.Outcomes()
	r.outcomes.mu.Lock()
	defer r.outcomes.mu.Unlock()
	for _, name := range []string{events.InstallStream, events.OutcomeStream} {
		r.OK(r.JetStream.DeleteStream(r.t.Context(), name))
	}
	r.outcomes.reader = bustest.NewOutcomeReader(r.t, r.JetStream)
}
