package bustest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

// An Outcome is one that a subscriber can read, and the message that carries it.
type Outcome struct {
	events.Outcome
	Message *jetstream.RawStreamMsg // its Time is when the bus stored it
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

// An OutcomeReader reads each outcome once, oldest first. It needs no consumer, so it outlasts any outage.
type OutcomeReader struct {
	t      testing.TB
	js     jetstream.JetStream
	stream jetstream.Stream
	last   uint64
}

// NewOutcomeReader begins at the first outcome. One that is not valid fails the test.
func NewOutcomeReader(t testing.TB, js jetstream.JetStream) *OutcomeReader {
	return &OutcomeReader{t: t, js: js}
}

// ReadNew returns the outcomes since its last call. Only the server's word that
// there is no more ends the list: with an error, the list may be incomplete.
func (r *OutcomeReader) ReadNew(ctx context.Context) (outcomes []Outcome, err error) {
	if r.stream == nil {
		if r.stream, err = r.js.Stream(ctx, events.OutcomeStream); err != nil {
			return nil, err
		}
	}
	for {
		msg, err := r.stream.GetMsg(ctx, r.last+1, jetstream.WithGetMsgSubject("ebrgate.outcome.>"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return outcomes, nil
		} else if err != nil {
			return outcomes, err
		}
		o, err := events.DecodeOutcome(msg.Data)
		if err != nil {
			r.t.Errorf("outcome %d is not valid: %v", msg.Sequence, err)
		}
		outcomes, r.last = append(outcomes, Outcome{o, msg}), msg.Sequence
	}
}

// Recreate replaces a stream with an empty one, whose settings are changed first.
func Recreate(t testing.TB, js jetstream.JetStream, name string, change func(*jetstream.StreamConfig)) {
	t.Helper()
	config := testkit.Must(js.Stream(t.Context(), name)).CachedInfo().Config
	change(&config)
	testkit.OK(t, js.DeleteStream(t.Context(), name))
	testkit.Must(js.CreateStream(t.Context(), config))
}
