package bus_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

func numberedMarker(gate events.Gate, n uint64) events.Install {
	return events.Install{
		ID: fmt.Sprint(n), Source: "/test", Kind: events.Started, Gate: gate, Run: "r",
		Marker: &events.Marker{Seq: n, Number: n, SCN: 1},
	}
}

func wantLastMarker(t *testing.T, b *bus.Bus, gate events.Gate, number, tip uint64) {
	t.Helper()
	last, gotTip, err := b.LastMarker(t.Context(), gate)
	var got uint64
	if last != nil {
		got = last.Marker.Number
	}
	if err != nil || got != number || gotTip != tip {
		t.Fatalf("gate %s ends with marker %d at %d (%v), want %d at %d", gate, got, gotTip, err, number, tip)
	}
}

func TestAppendMarkersIsAllOrNone(t *testing.T) {
	b := bustest.Start(t).Connect()
	tips := bus.LastSeqs{}
	testkit.OK(t, b.AppendMarkers(t.Context(), tips, []events.Install{numberedMarker("a", 1), numberedMarker("b", 1), numberedMarker("a", 2)}))
	if tips["a"] != 3 || tips["b"] != 2 {
		t.Fatalf("tips are %v", tips)
	}
	for _, batch := range [][]events.Install{{numberedMarker("b", 1)}, {numberedMarker("a", 3), numberedMarker("b", 1)}} {
		if err := b.AppendMarkers(t.Context(), bus.LastSeqs{"a": 3}, batch); !errors.Is(err, bus.ErrRace) {
			t.Fatalf("with a stale tip: %v", err)
		}
	}
	wantLastMarker(t, b, "a", 2, 3)
	wantLastMarker(t, b, "b", 1, 2)
	wantLastMarker(t, b, "c", 0, 0)
}

func TestLastMarkerPassesOverWhatIsNoMarker(t *testing.T) {
	server := bustest.Start(t)
	b, js, tips := server.Connect(), server.JetStream(), bus.LastSeqs{}
	junk := func(gate events.Gate) {
		ack, err := js.Publish(t.Context(), bus.MarkerSubject(gate), []byte("junk"))
		testkit.OK(t, err)
		tips[gate] = ack.Sequence
	}
	junk("a")
	wantLastMarker(t, b, "a", 0, 1)
	for n := uint64(1); n <= 6; n++ {
		testkit.OK(t, b.AppendMarkers(t.Context(), tips, []events.Install{numberedMarker("a", n)}))
		for range n {
			junk("a")
			wantLastMarker(t, b, "a", n, tips["a"])
			for range n % 3 {
				junk("b")
			}
		}
	}
	wantLastMarker(t, b, "b", 0, tips["b"])
}

func TestAStaleBookmarkStoresNoEvent(t *testing.T) {
	b := bustest.Start(t).Connect()
	event := func(id string) []events.Install {
		return []events.Install{{ID: id, Source: "/test", Kind: events.Started, Gate: "a", Run: "r"}}
	}
	tip, err := b.AppendBookmarked(t.Context(), "a", 0, event("first"), []byte("one"))
	testkit.OK(t, err)
	if _, err := b.AppendBookmarked(t.Context(), "a", 0, event("second"), []byte("two")); !errors.Is(err, bus.ErrRace) {
		t.Fatalf("got %v", err)
	}
	if text, at, err := b.Bookmark(t.Context(), "a"); err != nil || string(text) != "one" || at != tip {
		t.Errorf("the bookmark is %q at %d (%v)", text, at, err)
	}
	if last, err := b.LastInstall(t.Context(), "a"); err != nil || last == nil || last.ID != "first" {
		t.Errorf("the last event is %+v (%v)", last, err)
	}
}
