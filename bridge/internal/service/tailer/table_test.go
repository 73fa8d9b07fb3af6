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
	f := newFixture(t)
	f.mark("+a1 +b1 =a1")
	first := f.tail("a", "b")
	f.wantStream("+a1 +b1 =a1")
	f.awaitPoll(first)
	testkit.OK(f.t, first.Ready())
	first.Stop()

	f.mark("-b1 +a2")
	second := f.tail("a", "b")
	f.awaitPoll(second)
	f.wantStream("+a1 +b1 =a1 -b1 +a2")
	if s := second.Stats()[0]; s.Published != 2 || s.Races != 0 || s.Failures != 0 {
		t.Errorf("stats: %+v", s)
	}
}

func TestAGateAddedLaterLosesNothing(t *testing.T) {
	f := newFixture(t)
	f.mark("+b1 +a1 =b1 =a1 +b2")
	first := f.tail("a")
	f.awaitPoll(first)
	f.wantStream("+a1 =a1")
	first.Stop()

	f.mark("+a2")
	f.awaitPoll(f.tail("a", "b", "unknown"))
	f.wantStream("+a1 =a1 +b1 =b1 +b2 +a2")
}

func TestOutages(t *testing.T) {
	f := newFixture(t)
	f.db.SetDown(true)
	tailer := f.tail("a")
	f.awaitFailure(tailer, "ORA-01034")
	f.db.SetDown(false)
	f.mark("+a1")
	f.wantStream("+a1")

	f.nats.Stop()
	f.mark("=a1 +a2")
	f.awaitFailure(tailer, "source SRC: not connected to NATS")
	f.db.SetDown(true)
	f.nats.Resume()
	f.awaitFailure(tailer, "ORA-01034")
	f.db.SetDown(false)
	f.awaitPoll(tailer)
	f.wantStream("+a1 =a1 +a2")
}

func TestTailersThatOverlapAndDie(t *testing.T) {
	f := newFixture(t)
	f.fast, f.idle = time.Millisecond, time.Millisecond
	random := rand.New(rand.NewPCG(1, 2))
	sets := [][]events.Gate{{"a", "b"}, {"a", "b"}, {"b"}}
	var tailers []running
	for _, gates := range sets {
		tailers = append(tailers, f.tail(gates...))
	}
	count := map[string]int{}
	for range 80 {
		gate := []string{"a", "b"}[random.IntN(2)]
		f.mark(fmt.Sprintf("%c%s%d", "+="[count[gate]%2], gate, count[gate]/2))
		count[gate]++
		switch i := random.IntN(12); {
		case i < len(sets):
			tailers[i].Stop()
			tailers[i] = f.tail(sets[i]...)
		case i < 2*len(sets):
			f.awaitPoll(tailers[i-len(sets)])
		}
	}
	for _, tailer := range tailers {
		f.awaitPoll(tailer)
	}
	f.wantNumbered(count)
}

func (f *fixture) wantNumbered(count map[string]int) {
	f.t.Helper()
	got := map[string]int{}
	for _, e := range f.stream() {
		if got[string(e.Gate)]++; int(e.Marker.Number) != got[string(e.Gate)] {
			f.t.Fatalf("marker %d of gate %s is in place %d", e.Marker.Number, e.Gate, got[string(e.Gate)])
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(count) {
		f.t.Fatalf("the stream holds %v, want %v", got, count)
	}
}

func TestBacklogOfSeveralPages(t *testing.T) {
	f := newFixture(t)
	const n = 2*marker.PageSize + 2
	testkit.OK(f.t, f.db.Exec(`WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < :1)
		INSERT INTO EBRGATE.MARKER SELECT i, IIF(i % 2, 'a', 'b'), (i + 1) / 2, i, 'START', i, 'A', 'A', NULL, SYSTIMESTAMP, NULL, NULL FROM s`, n))
	one, other := f.tail("a", "b"), f.tail("a", "b")
	testkit.Await(f.t, "the backlog", func() bool { return one.Stats()[0].Published+other.Stats()[0].Published >= n })
	f.awaitPoll(one)
	f.awaitPoll(other)
	f.wantNumbered(map[string]int{"a": n / 2, "b": n / 2})
}

func TestTheLowerNumberCommitsLast(t *testing.T) {
	f := newFixture(t)
	f.idle = time.Hour // which is also how long a gap is waited for
	f.mark("+a1")
	testkit.OK(f.t, f.db.Exec(row(3, "b", 1, "1")))
	tailer := f.tail("a", "b")
	f.awaitPoll(tailer)
	f.wantStream("+a1")
	testkit.OK(f.t, f.db.Exec(row(2, "a", 2, "2")))
	f.wantStream("+a1 +a2 +b1")
}

func TestPace(t *testing.T) {
	f := newFixture(t)
	f.idle = time.Hour
	tailer := f.tail("a")
	testkit.Await(f.t, "the first poll", func() bool { return tailer.Ready() == nil })
	f.mark("+a1")
	if polls := tailer.Stats()[0].Polls; polls != 1 {
		t.Errorf("%d polls while idle", polls)
	}
	testkit.OK(f.t, f.nats.Connect().Wake("a"))
	f.wantStream("+a1")
	f.mark("=a1") // a run is open, so this needs no waking
	f.wantStream("+a1 =a1")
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
			f := newFixture(t)
			f.mark("+a1 =a1 +a2")
			tailer := f.tail("a", "b")
			f.awaitPoll(tailer)
			testkit.OK(f.t, f.db.Exec(c.sql))
			for _, tailer := range []running{tailer, f.tail("a", "b")} {
				if err := tailer.Wait(); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
					t.Errorf("got %v", err)
				}
				if !errors.Is(tailer.Ready(), c.want) || !tailer.Stats()[0].Stopped {
					t.Errorf("stats: %+v", tailer.Stats())
				}
			}
			f.wantStream("+a1 =a1 +a2")
		})
	}
}

// row inserts a start marker, as only a DBA could.
func row(seq int, gate string, number int, run string) string {
	return fmt.Sprintf(`INSERT INTO EBRGATE.MARKER VALUES (%d, '%s', %d, '%s', 'START', 77, 'A', 'A', NULL, SYSTIMESTAMP, NULL, NULL)`, seq, gate, number, run)
}

func TestOneSourceHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	broken, locked := f.database("BROKEN", "c"), f.database("LOCKED", "d")
	testkit.OK(f.t, broken.Exec(row(2, "c", 2, "x")))
	tailer := f.run(f.source(f.db, "right", "a"), f.source(broken, "right", "c"), f.source(locked, "wrong", "d"))
	f.awaitFailure(tailer, "source BROKEN: a marker is missing")
	f.awaitFailure(tailer, "source LOCKED: the database refused the login")
	f.mark("+a1")
	f.wantStream("+a1")
	if s := tailer.Stats(); s[0].Stopped || !s[1].Stopped || s[2].Stopped {
		t.Errorf("stats: %+v", s)
	}
}

func TestAForgedMarkerStopsIt(t *testing.T) {
	f := newFixture(t)
	tailer := f.tail("a")
	f.awaitPoll(tailer)
	testkit.OK(f.t, f.nats.Connect().AppendMarkers(t.Context(), bus.LastSeqs{}, []events.Install{{
		ID: "1", Source: "/other", Kind: events.Started, Gate: "a", Run: "other", Marker: &events.Marker{Seq: 1, Number: 1, SCN: 5},
	}}))
	f.mark("+a1")
	if err := tailer.Wait(); !errors.Is(err, ErrRewound) {
		t.Errorf("got %v", err)
	}
	f.wantStream("+aother")
}

func TestALostStreamStopsIt(t *testing.T) {
	for name, recreate := range map[string]bool{"deleted": false, "recreated": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.mark("+a1")
			tailer := f.tail("a")
			f.awaitPoll(tailer)
			testkit.OK(f.t, f.js.DeleteStream(t.Context(), events.InstallStream))
			if recreate {
				_, err := f.nats.Connect().CreateStreams(t.Context(), 1)
				testkit.OK(f.t, err)
			}
			f.mark("=a1")
			if err := tailer.Wait(); !errors.Is(err, bus.ErrRecreated) {
				t.Errorf("got %v", err)
			}
			if recreate {
				f.wantStream("")
			}
		})
	}
}

func TestItWaitsForSetupButRefusesAnUnsafeStream(t *testing.T) {
	f := newFixture(t)
	testkit.OK(f.t, f.js.DeleteStream(t.Context(), events.InstallStream))
	f.mark("+a1")
	tailer := f.tail("a")
	f.awaitFailure(tailer, "ebrgate setup")
	_, err := f.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: events.InstallStream, Subjects: []string{"ebrgate.install.>"}, MaxAge: time.Hour})
	testkit.OK(f.t, err)
	if err := tailer.Wait(); !errors.Is(err, bus.ErrUnsafe) {
		t.Errorf("got %v", err)
	}
	f.wantStream("")
}
