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

func newRowsRig(t *testing.T) *rig {
	r := newRig(t)
	testkit.OK(r.t, r.db.Exec(`CREATE TABLE SHOP.ORDERS (ID INTEGER PRIMARY KEY, STATE TEXT, RUN TEXT, EDITION TEXT, CHANGED TIMESTAMP)`))
	return r
}

func (r *rig) tailRows() running {
	s := r.source(r.db, "right")
	s.Rows = map[events.Gate]config.MarkerRows{"p": {
		Table: "SHOP.ORDERS", KeyColumn: "ID", TextColumn: "STATE", RunColumn: "RUN", EditionColumn: "EDITION", TimeColumn: "CHANGED",
		StartKey: -1, CompleteKey: -2, RollbackKey: -3,
	}}
	return r.run(s)
}

func (r *rig) merge(kinds ...string) {
	r.t.Helper()
	for _, kind := range kinds {
		key := map[string]int{"START": -1, "COMPLETE": -2, "ROLLBACK": -3}[kind]
		testkit.OK(r.t, r.db.Exec(`INSERT INTO SHOP.ORDERS VALUES (:1, :2, 'RUN_001', 'V2', SYSTIMESTAMP)
			ON CONFLICT (ID) DO UPDATE SET CHANGED = excluded.CHANGED`, key, "INSTALL_"+kind))
	}
}

func (r *rig) wantSketch(want string, tailers ...running) {
	r.t.Helper()
	for _, t := range tailers {
		r.polled(t)
	}
	if got := sketch(r.stream()); got != want {
		r.t.Fatalf("the stream holds %q, want %q", got, want)
	}
}

func TestPublishedScriptsTwiceWithTwoTailers(t *testing.T) {
	r := newRowsRig(t)
	r.merge("START", "COMPLETE", "ROLLBACK")
	one, other := r.tailRows(), r.tailRows()
	r.wantSketch("", one, other)

	for _, kind := range []string{"START", "COMPLETE", "ROLLBACK", "START", "COMPLETE", "ROLLBACK"} {
		r.merge(kind)
		r.polled(one)
		other.stop()
		testkit.OK(r.t, r.exit(other))
		other = r.tailRows()
	}
	r.wantSketch("+1 =1 +2 -2 +3 =3 +4 -4", one, other)
	if e := r.stream()[0]; !regexp.MustCompile(`^RUN_001-\d{8}T\d{6}-1$`).MatchString(string(e.Run)) || e.Marker != nil || e.Edition != "V2" {
		t.Errorf("the first event is %+v", e)
	}
}

func TestARowMergedWhileNoTailerRunsIsNotOld(t *testing.T) {
	r := newRowsRig(t)
	first := r.tailRows()
	r.wantSketch("", first)
	first.stop()
	r.merge("ROLLBACK")
	r.wantSketch("+1 -1", r.tailRows())
}

// Or the rollback would be rejected, and the next release would take its changes along.
func TestARollbackAfterAnOperatorEndedTheRunBringsItsOwnStart(t *testing.T) {
	r := newRowsRig(t)
	tailer := r.tailRows()
	r.polled(tailer)
	r.merge("START")
	r.wantSketch("+1", tailer)
	_, err := r.nats.Connect().Announce(t.Context(), events.Install{ID: "1", Source: "/operator", Kind: events.Completed, Gate: "p", Run: r.stream()[0].Run})
	testkit.OK(r.t, err)
	r.merge("ROLLBACK")
	r.wantSketch("+1 =1 +2 -2", tailer)
}

func TestAMissingTableNamesTheGrant(t *testing.T) {
	r := newRig(t)
	r.failing(r.tailRows(), "GRANT READ ON SHOP.ORDERS")
}

func TestAForeignBookmarkStopsIt(t *testing.T) {
	r := newRowsRig(t)
	_, err := r.nats.Connect().AppendBookmarked(t.Context(), "p", 0, nil, []byte("{}"))
	testkit.OK(r.t, err)
	if err := r.exit(r.tailRows()); !errors.Is(err, errBadBookmark) {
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
