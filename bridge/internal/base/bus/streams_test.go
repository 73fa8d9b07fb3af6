package bus_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

func TestCreateStreamsMakesOnlyWhatIsMissing(t *testing.T) {
	server := bustest.Start(t)
	testkit.Must(server.Connect().PublishInstall(t.Context(), announced))
	testkit.OK(t, server.JetStream().DeleteStream(t.Context(), events.OutcomeStream))
	b := server.Connect()
	testkit.ErrorIs(t, b.Verify(t.Context()), bus.ErrNotSetUp)

	if _, err := b.CreateStreams(t.Context(), 3); err == nil {
		t.Fatal("one server passed for the three replicas that were asked for")
	}
	for _, want := range [][]string{{events.OutcomeStream}, nil} {
		if got := testkit.Must(b.CreateStreams(t.Context(), 0)); !slices.Equal(got, want) {
			t.Errorf("created %v, want %v", got, want)
		}
	}
	if n := testkit.Must(b.Replicas(t.Context())); n != 1 {
		t.Errorf("one server has %d replicas", n)
	}
	wantAnnounced(t, server, 1)
}

func TestAStreamThatCouldLoseMessagesIsRefused(t *testing.T) {
	type config = jetstream.StreamConfig
	server := bustest.Start(t)
	js := server.JetStream()
	safe := testkit.Must(js.Stream(t.Context(), events.InstallStream)).CachedInfo().Config
	for _, c := range []struct {
		says  string
		spoil func(*config)
	}{
		{"retention", func(c *config) { c.Retention = jetstream.InterestPolicy }},
		{"memory", func(c *config) { c.Storage = jetstream.MemoryStorage }},
		{"asynchronously", func(c *config) { c.PersistMode, c.AllowAtomicPublish = jetstream.AsyncPersistMode, false }},
		{"max age", func(c *config) { c.MaxAge = time.Hour }},
		{"per subject", func(c *config) { c.MaxMsgsPerSubject = 10 }},
		{"discards old", func(c *config) { c.Discard, c.MaxMsgs = jetstream.DiscardOld, 10 }},
		{"discards old", func(c *config) { c.Discard, c.MaxBytes = jetstream.DiscardOld, 1<<20 }},
		{"deletes", func(c *config) { c.DenyDelete = false }},
		{"purges", func(c *config) { c.DenyPurge = false }},
		{"expire", func(c *config) { c.AllowMsgTTL = true }},
		{"roll up", func(c *config) { c.AllowRollup, c.DenyPurge = true, false }},
		{"lagging replica", func(c *config) { c.AllowDirect = true }},
		{"acknowledge", func(c *config) { c.NoAck = true }},
		{"rewrites", func(c *config) {
			c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: ">", Destination: "x.>"}
		}},
		{"imports", func(c *config) { c.Sources = []*jetstream.StreamSource{{Name: events.OutcomeStream}} }},
		{"atomic batches", func(c *config) { c.AllowAtomicPublish = false }},
		{"its subjects", func(c *config) { c.Subjects = []string{"ebrgate.install.crew.>"} }},
	} {
		t.Run(c.says, func(t *testing.T) {
			bustest.Recreate(t, js, events.InstallStream, func(next *config) {
				*next = safe
				c.spoil(next)
			})
			b := server.Connect()
			testkit.ErrorIs(t, b.Verify(t.Context()), bus.ErrUnsafe, c.says, "nats stream edit "+events.InstallStream)
			_, err := b.PublishInstall(t.Context(), announced)
			testkit.ErrorIs(t, err, bus.ErrUnsafe)
		})
	}
}

func TestAFullStreamRefusesNewEventsAndKeepsTheOld(t *testing.T) {
	server := bustest.Start(t)
	bustest.Recreate(t, server.JetStream(), events.InstallStream, func(c *jetstream.StreamConfig) { c.MaxMsgs = 1 })
	b, tips := server.Connect(), bus.LastSeqs{}
	testkit.OK(t, b.Verify(t.Context()))
	testkit.OK(t, b.AppendMarkers(t.Context(), tips, []events.Install{numberedMarker("a", 1)}))
	if err := b.AppendMarkers(t.Context(), tips, []events.Install{numberedMarker("a", 2)}); err == nil {
		t.Error("the stream took more than its limit")
	}
	wantLastMarker(t, b, "a", 1, 1)
}

func TestVerifyTellsARestartFromARecreatedStream(t *testing.T) {
	for _, name := range []string{events.InstallStream, events.OutcomeStream} {
		t.Run(name, func(t *testing.T) {
			server := bustest.Start(t)
			b := server.Connect()
			testkit.OK(t, b.Verify(t.Context()))
			server.Stop()
			server.Resume()
			testkit.Eventually(t, func() error {
				err := b.Verify(t.Context())
				if bus.IsPermanent(err) {
					t.Fatal(err)
				}
				return err
			})

			testkit.OK(t, server.JetStream().DeleteStream(t.Context(), name))
			testkit.ErrorIs(t, b.Verify(t.Context()), bus.ErrRecreated, name+" is gone")
			testkit.Must(server.Connect().CreateStreams(t.Context(), 1))
			testkit.ErrorIs(t, b.Verify(t.Context()), bus.ErrRecreated, name+" dates from")
		})
	}
}
