package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/events"
)

// An Outcome is one that a subscriber can read, and the message that carries it.
type Outcome struct {
	events.Outcome
	Message *jetstream.RawStreamMsg // its Time is when the bus stored it
}

// An outcomeLog is a copy of the outcomes. It needs no consumer, so it outlasts any outage.
type outcomeLog struct {
	mu     sync.Mutex
	stream jetstream.Stream
	all    []Outcome
	last   uint64
}

// read returns what it has, and why that may not be all.
func (l *outcomeLog) read(r *Rig) ([]Outcome, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Second)
	defer cancel()
	var err error
	if l.stream == nil {
		l.stream, err = r.JetStream.Stream(ctx, events.OutcomeStream)
	}
	for err == nil {
		var o Outcome
		if o.Message, err = l.stream.GetMsg(ctx, l.last+1, jetstream.WithGetMsgSubject("ebrgate.outcome.>")); err != nil {
			break
		}
		if o.Outcome, err = events.DecodeOutcome(o.Message.Data); err != nil {
			r.t.Errorf("outcome %d is not valid: %v", o.Message.Sequence, err)
		}
		l.all, l.last = append(l.all, o), o.Message.Sequence
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return slices.Clip(l.all), err
}

// Outcomes returns every outcome so far, oldest first.
func (r *Rig) Outcomes() []Outcome {
	r.t.Helper()
	var all []Outcome
	r.Await("the outcome stream to answer", func() bool {
		var err error
		all, err = r.outcomes.read(r)
		return err == nil
	})
	return all
}

// AwaitOutcome returns the first outcome that matches, once there is one.
func (r *Rig) AwaitOutcome(what string, matches func(Outcome) bool) Outcome {
	r.t.Helper()
	var all []Outcome
	var err error
	found := -1
	if !r.poll(func() bool {
		all, err = r.outcomes.read(r)
		found = slices.IndexFunc(all, matches)
		return found >= 0
	}) {
		r.t.Fatalf("waited %s for %s (last error: %v); the latest outcomes are %q", r.patience, what, err, all[max(len(all)-shownLines, 0):])
	}
	return all[found]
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
	r.outcomes.last = 0
}

func (o Outcome) String() string {
	text := fmt.Sprintf("%s/%s: %s %s", o.Deployment, o.Gate, o.Kind, o.Run)
	switch {
	case o.Ended:
		return fmt.Sprintf("%s (%s ended)", text, o.Cause)
	case o.Cause != "":
		return fmt.Sprintf("%s (%s: %s)", text, o.Cause, o.Reason)
	}
	return text
}
