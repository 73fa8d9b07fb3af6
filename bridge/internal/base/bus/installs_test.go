package bus_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

var announced = events.Install{ID: " 42", Source: "URN:ems#", Kind: events.Completed, Gate: "crew", Run: "RUN_001"}

func wantAnnounced(t *testing.T, server *bustest.Server, want uint64) {
	t.Helper()
	stream, err := server.JetStream().Stream(t.Context(), events.InstallStream)
	testkit.OK(t, err)
	if got := stream.CachedInfo().State.Msgs; got != want {
		t.Errorf("the stream holds %d events, want %d", got, want)
	}
}

func TestAnnounceKnowsARepeatAfterTheDuplicateWindowAndARestart(t *testing.T) {
	server := bustest.Start(t)
	js := server.JetStream()
	stream, err := js.Stream(t.Context(), events.InstallStream)
	testkit.OK(t, err)
	config := stream.CachedInfo().Config
	config.Duplicates = 100 * time.Millisecond
	if _, err := js.UpdateStream(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	if duplicate, err := server.Connect().PublishInstall(t.Context(), announced); duplicate || err != nil {
		t.Fatalf("first: %t, %v", duplicate, err)
	}
	time.Sleep(2 * config.Duplicates)
	server.Stop()
	server.Resume()
	b := server.Connect()

	restamped, contrary, elsewhere := announced, announced, announced
	restamped.Time, contrary.Kind, elsewhere.Source = time.Now(), events.RolledBack, "/ems/us"
	if duplicate, err := b.PublishInstall(t.Context(), restamped); !duplicate || err != nil {
		t.Errorf("a repeat: %t, %v", duplicate, err)
	}
	if _, err := b.PublishInstall(t.Context(), contrary); !errors.Is(err, bus.ErrIDReused) {
		t.Errorf("another event with that id: %v", err)
	}
	if duplicate, err := b.PublishInstall(t.Context(), elsewhere); duplicate || err != nil {
		t.Errorf("that id from another source: %t, %v", duplicate, err)
	}
	wantAnnounced(t, server, 2)
}

func TestOneOfManyAnnouncersComesFirst(t *testing.T) {
	server := bustest.Start(t)
	var firsts atomic.Int32
	var senders sync.WaitGroup
	for range 8 {
		b := server.Connect()
		senders.Go(func() {
			if duplicate, err := b.PublishInstall(t.Context(), announced); err != nil {
				t.Error(err)
			} else if !duplicate {
				firsts.Add(1)
			}
		})
	}
	senders.Wait()
	if n := firsts.Load(); n != 1 {
		t.Errorf("%d came first", n)
	}
	wantAnnounced(t, server, 1)
}
