package tailer

import (
	"errors"
	"regexp"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

func newRowsFixture(t *testing.T) *fixture {
	f := newFixture(t)
	testkit.OK(f.t, f.db.Exec(`CREATE TABLE SHOP.ORDERS (ID INTEGER PRIMARY KEY, STATE TEXT, RUN TEXT, EDITION TEXT, CHANGED TIMESTAMP)`))
	return f
}

func (f *fixture) tailRows() running {
	s := f.source(f.db, "right")
	s.Rows = map[events.Gate]config.MarkerRows{"p": {
		Table: "SHOP.ORDERS", KeyColumn: "ID", TextColumn: "STATE", RunColumn: "RUN", EditionColumn: "EDITION", TimeColumn: "CHANGED",
		StartKey: -1, CompleteKey: -2, RollbackKey: -3,
	}}
	return f.run(s)
}

func (f *fixture) merge(kinds ...string) {
	f.t.Helper()
	for _, kind := range kinds {
		key := map[string]int{"START": -1, "COMPLETE": -2, "ROLLBACK": -3}[kind]
		testkit.OK(f.t, f.db.Exec(`INSERT INTO SHOP.ORDERS VALUES (:1, :2, 'RUN_001', 'V2', SYSTIMESTAMP)
			ON CONFLICT (ID) DO UPDATE SET CHANGED = excluded.CHANGED`, key, "INSTALL_"+kind))
	}
}

func (f *fixture) wantSketch(want string, tailers ...running) {
	f.t.Helper()
	for _, t := range tailers {
		f.awaitPoll(t)
	}
	if got := sketch(f.stream()); got != want {
		f.t.Fatalf("the stream holds %q, want %q", got, want)
	}
}

func TestPublishedScriptsTwiceWithTwoTailers(t *testing.T) {
	f := newRowsFixture(t)
	f.merge("START", "COMPLETE", "ROLLBACK")
	one, other := f.tailRows(), f.tailRows()
	f.wantSketch("", one, other)

	for _, kind := range []string{"START", "COMPLETE", "ROLLBACK", "START", "COMPLETE", "ROLLBACK"} {
		f.merge(kind)
		f.awaitPoll(one)
		other.Stop()
		other = f.tailRows()
	}
	f.wantSketch("+1 =1 +2 -2 +3 =3 +4 -4", one, other)
	if e := f.stream()[0]; !regexp.MustCompile(`^RUN_001-\d{8}T\d{6}-1$`).MatchString(string(e.Run)) || e.Marker != nil || e.Edition != "V2" {
		t.Errorf("the first event is %+v", e)
	}
}

func TestARowMergedWhileNoTailerRunsIsNotOld(t *testing.T) {
	f := newRowsFixture(t)
	first := f.tailRows()
	f.wantSketch("", first)
	first.Stop()
	f.merge("ROLLBACK")
	f.wantSketch("+1 -1", f.tailRows())
}

// Otherwise the rollback would be rejected, and the next release would take its changes along.
func TestARollbackAfterAnOperatorEndedTheRunBringsItsOwnStart(t *testing.T) {
	f := newRowsFixture(t)
	tailer := f.tailRows()
	f.awaitPoll(tailer)
	f.merge("START")
	f.wantSketch("+1", tailer)
	_, err := f.nats.Connect().PublishInstall(t.Context(), events.Install{ID: "1", Source: "/operator", Kind: events.Completed, Gate: "p", Run: f.stream()[0].Run})
	testkit.OK(f.t, err)
	f.merge("ROLLBACK")
	f.wantSketch("+1 =1 +2 -2", tailer)
}

func TestAMissingTableNamesTheGrant(t *testing.T) {
	f := newFixture(t)
	f.awaitFailure(f.tailRows(), "GRANT READ ON SHOP.ORDERS")
}

func TestAForeignBookmarkStopsIt(t *testing.T) {
	f := newRowsFixture(t)
	_, err := f.nats.Connect().AppendBookmarked(t.Context(), "p", 0, nil, []byte("{}"))
	testkit.OK(f.t, err)
	if err := f.tailRows().Wait(); !errors.Is(err, errBadBookmark) {
		t.Errorf("got %v", err)
	}
}

func TestOpenFollowsTheSettings(t *testing.T) {
	for _, c := range []struct {
		mode, table, source string
		err                 error
	}{{"fenced", "ORDERS", "default", nil}, {"plain", "ORDERS", "default/default", nil}, {"plain", "", "", ErrNothingToTail}} {
		site, err := config.Load(config.NewEnv(map[string]string{
			"EBRGATE_MODE": c.mode, "SRC_SCHEMA": "SHOP", "EBR_TABLE": c.table, "INSTALL_USER": "A",
			"ORACLE_DSN": "sim://127.0.0.1:1/SRC", "ORACLE_USER": "u", "ORACLE_PASSWORD": "p",
		}))
		testkit.OK(t, err)
		tailer, err := Open(site, sandbox.Driver, nil, testkit.Quiet)
		if !errors.Is(err, c.err) {
			t.Fatalf("%+v: %v", c, err)
		}
		if err == nil {
			if stats := tailer.Stats(); len(stats) != 1 || stats[0].Source != c.source {
				t.Errorf("%+v: %+v", c, stats)
			}
			tailer.Close()
		}
	}
}
