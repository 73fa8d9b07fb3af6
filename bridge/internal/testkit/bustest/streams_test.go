package bustest_test

import (
	"context"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

func TestAFailedReadDoesNotPassForNoOutcomes(t *testing.T) {
	server := bustest.Start(t)
	js := server.JetStream()
	reader := bustest.NewOutcomeReader(t, js)
	testkit.Equal(t, len(testkit.Must(reader.ReadNew(t.Context()))), 0)

	held := events.Outcome{ID: "1", Kind: events.Held, Time: time.Now(), Gate: "crew", Deployment: "north", Run: "R1"}
	testkit.Must(js.Publish(t.Context(), held.Subject(), testkit.Must(held.Encode())))
	server.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := reader.ReadNew(ctx)
	testkit.ErrorIs(t, err, context.DeadlineExceeded)

	server.Resume()
	reader = bustest.NewOutcomeReader(t, server.JetStream())
	testkit.Equal(t, len(testkit.Must(reader.ReadNew(t.Context()))), 1)
	testkit.Equal(t, len(testkit.Must(reader.ReadNew(t.Context()))), 0, "outcomes that are read again")
}
