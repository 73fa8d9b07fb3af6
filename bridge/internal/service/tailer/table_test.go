package tailer

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

func TestRestartsRepeatNothing(t *testing.T) {
	r := newRig(t)
	r.mark("+a1 +b1 =a1")
	first := r.tail("a", "b")
	r.want("+a1 +b1 =a1")
	r.polled(first)
	testkit.OK(r.t, first.Ready())
	first.stop()
	testkit.OK(r.t, r.exit(first))

	r.mark("-b1 +a2")
	second := r.tail("a", "b")
	r.polled(second)
	r.want("+a1 +b1 =a1 -b1 +a2")
	if s := second.Stats()[0]; s.Published != 2 || s.Races != 0 || s.Failures != 0 {
		t.Errorf("stats: %+v", s)
	}
}

func TestAGateAddedLaterLosesNothing(t *testing.T) {
	r := newRig(t)
	r.mark("+b1 +a1 =b1 =a1 +b2")
	first := r.tail("a")
	r.polled(first)
	r.want("+a1 =a1")
	first.stop()

	r.mark("+a2")
	r.polled(r.tail("a", "b", "unknown"))
	r.want("+a1 =a1 +b1 =b1 +b2 +a2")
}

func TestOutages(t *testing.T) {
	r := newRig(t)
	r.db.SetDown(true)
	tailer := r.tail("a")
	r.failing(tailer, "ORA-01034")
	r.db.SetDown(false)
	r.mark("+a1")
	r.want("+a1")

	r.nats.Stop()
	r.mark("=a1 +a2")
	r.failing(tailer, "source SRC: not connected to NATS")
	r.db.SetDown(true)
	r.nats.Resume()
	r.failing(tailer, "ORA-01034")
	r.db.SetDown(false)
	r.polled(tailer)
	r.want("+a1 =a1 +a2")
}

func TestTailersThatOverlapAndDie(t *testing.T) {
	r := newRig(t)
	r.fast, r.idle = time.Millisecond, time.Millisecond
	random := rand.New(rand.NewPCG(1, 2))
	sets := [][]events.Gate{{"a", "b"}, {"a", "b"}, {"b"}}
	var tailers []running
	for _, gates := range sets {
		tailers = append(tailers, r.tail(gates...))
	}
	count := map[string]int{}
	for range 80 {
		gate := []string{"a", "b"}[random.IntN(2)]
		r.mark(fmt.Sprintf("%c%s%d", "+="[count[gate]%2], gate, count[gate]/2))
		count[gate]++
		switch i := random.IntN(12); {
		case i < len(sets):
			tailers[i].stop()
			testkit.OK(r.t, r.exit(tailers[i]))
			tailers[i] = r.tail(sets[i]...)
		case i < 2*len(sets):
			r.polled(tailers[i-len(sets)])
		}
	}
	for _, tailer := range tailers {
		r.polled(tailer)
	}
	r.wantNumbered(count)
}

func (r *rig) wantNumbered(count map[string]int) {
	r.t.Helper()
	got := map[string]int{}
	for _, e := range r.stream() {
		if got[string(e.Gate)]++; int(e.Marker.Number) != got[string(e.Gate)] {
			r.t.Fatalf("marker %d of gate %s is in place %d", e.Marker.Number, e.Gate, got[string(e.Gate)])
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(count) {
		r.t.Fatalf("the stream holds %v, want %v", got, count)
	}
}

func TestBacklogOfSeveralPages(t *testing.T) {
	r := newRig(t)
	const n = 2*marker.PageSize + 2
	testkit.OK(r.t, r.db.Exec(`WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < :1)
		INSERT INTO EBRGATE.MARKER SELECT i, IIF(i % 2, 'a', 'b'), (i + 1) / 2, i, 'START', i, 'A', 'A', NULL, SYSTIMESTAMP FROM s`, n))
	one, other := r.tail("a", "b"), r.tail("a", "b")
	r.until("the backlog", func() bool { return one.Stats()[0].Published+other.Stats()[0].Published >= n })
	r.polled(one)
	r.polled(other)
	r.wantNumbered(map[string]int{"a": n / 2, "b": n / 2})
}

func TestTheLowerNumberCommitsLast(t *testing.T) {
	r := newRig(t)
	r.idle = time.Hour // and so the patience with a gap
	r.mark("+a1")
	testkit.OK(r.t, r.db.Exec(row(3, "b", 1, "1")))
	tailer := r.tail("a", "b")
	r.polled(tailer)
	r.want("+a1")
	testkit.OK(r.t, r.db.Exec(row(2, "a", 2, "2")))
	r.want("+a1 +a2 +b1")
}

func TestPace(t *testing.T) {
	r := newRig(t)
	r.idle = time.Hour
	tailer := r.tail("a")
	r.until("the first poll", func() bool { return tailer.Ready() == nil })
	r.mark("+a1")
	if polls := tailer.Stats()[0].Polls; polls != 1 {
		t.Errorf("%d polls while idle", polls)
	}
	testkit.OK(r.t, r.nats.Connect().Wake("a"))
	r.want("+a1")
	r.mark("=a1") // a run is open, so this needs no waking
	r.want("+a1 =a1")
}

func TestDamageStopsItForGood(t *testing.T) {
	for name, c := range map[string]struct {
		sql  string
		want error
		text string
	}{
		"restored":       {"DELETE FROM EBRGATE.MARKER WHERE SEQ = 3", ErrRewound, "SEQ 3 (gate a, run 2, started) is gone"},
		"emptied":        {"DELETE FROM EBRGATE.MARKER", ErrRewound, "is gone"},
		"recreated":      {"UPDATE EBRGATE.MARKER SET SCN = SCN + 100", ErrRewound, "has changed"},
		"rewritten":      {"UPDATE EBRGATE.MARKER SET KIND = 'COMPLETE' WHERE SEQ = 3", ErrRewound, "has changed"},
		"gap":            {row(5, "b", 1, "x"), ErrGap, "no row with SEQ 4"},
		"gap in a gate":  {row(4, "a", 5, "x"), ErrGap, "needs GATE_SEQ 4"},
		"cursor deleted": {row(4, "a", 4, "x") + "; DELETE FROM EBRGATE.MARKER WHERE SEQ = 3", ErrGap, "SEQ 3"},
		"bad row":        {row(4, "a", 4, "x\ty"), ErrBadRow, "SEQ 4: data.run"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mark("+a1 =a1 +a2")
			tailer := r.tail("a", "b")
			r.polled(tailer)
			testkit.OK(r.t, r.db.Exec(c.sql))
			for _, tailer := range []running{tailer, r.tail("a", "b")} {
				if err := r.exit(tailer); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
					t.Errorf("got %v", err)
				}
				if !errors.Is(tailer.Ready(), c.want) || !tailer.Stats()[0].Stopped {
					t.Errorf("stats: %+v", tailer.Stats())
				}
			}
			r.want("+a1 =a1 +a2")
		})
	}
}

// row inserts a start marker, as only a DBA could.
func row(seq int, gate string, number int, run string) string {
	return fmt.Sprintf(`INSERT INTO EBRGATE.MARKER VALUES (%d, '%s', %d, '%s', 'START', 77, 'A', 'A', NULL, SYSTIMESTAMP)`, seq, gate, number, run)
}

func TestOneSourceHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	broken, locked := r.database("BROKEN", "c"), r.database("LOCKED", "d")
	testkit.OK(r.t, broken.Exec(row(2, "c", 2, "x")))
	tailer := r.run(r.source(r.db, "right", "a"), r.source(broken, "right", "c"), r.source(locked, "wrong", "d"))
	r.failing(tailer, "source BROKEN: a marker is missing")
	r.failing(tailer, "source LOCKED: the database refused the login")
	r.mark("+a1")
	r.want("+a1")
	if s := tailer.Stats(); s[0].Stopped || !s[1].Stopped || s[2].Stopped {
		t.Errorf("stats: %+v", s)
	}
}

func TestAForgedMarkerStopsIt(t *testing.T) {
	r := newRig(t)
	tailer := r.tail("a")
	r.polled(tailer)
	testkit.OK(r.t, r.nats.Connect().AppendMarkers(t.Context(), bus.Tips{}, []events.Install{{
		ID: "1", Source: "/other", Kind: events.Started, Gate: "a", Run: "other", Marker: &events.Marker{Seq: 1, Number: 1, SCN: 5},
	}}))
	r.mark("+a1")
	if err := r.exit(tailer); !errors.Is(err, ErrRewound) {
		t.Errorf("got %v", err)
	}
	r.want("+aother")
}

func TestALostStreamStopsIt(t *testing.T) {
	for name, recreate := range map[string]bool{"deleted": false, "recreated": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mark("+a1")
			tailer := r.tail("a")
			r.polled(tailer)
			testkit.OK(r.t, r.js.DeleteStream(t.Context(), events.InstallStream))
			if recreate {
				_, err := r.nats.Connect().CreateStreams(t.Context(), 1)
				testkit.OK(r.t, err)
			}
			r.mark("=a1")
			if err := r.exit(tailer); !errors.Is(err, bus.ErrRecreated) {
				t.Errorf("got %v", err)
			}
			if recreate {
				r.want("")
			}
		})
	}
}

func TestItWaitsForSetupButRefusesAnUnsafeStream(t *testing.T) {
	r := newRig(t)
	testkit.OK(r.t, r.js.DeleteStream(t.Context(), events.InstallStream))
	r.mark("+a1")
	tailer := r.tail("a")
	r.failing(tailer, "ebrgate setup")
	_, err := r.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: events.InstallStream, Subjects: []string{"ebrgate.install.>"}, MaxAge: time.Hour})
	testkit.OK(r.t, err)
	if err := r.exit(tailer); !errors.Is(err, bus.ErrUnsafe) {
		t.Errorf("got %v", err)
	}
	r.want("")
}
