package converge

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

func TestInspectSaysWhyATableCannotConverge(t *testing.T) {
	s := newSite(t, `CREATE TABLE @.KEYLESS (A INTEGER, B TEXT); CREATE TABLE @.SHAPES (ID INTEGER PRIMARY KEY, SHAPE SDO_GEOMETRY);
		CREATE TABLE @.LATE (ID INTEGER PRIMARY KEY REFERENCES LATE DEFERRABLE INITIALLY DEFERRED); CREATE TABLE @.PARENT (ID INTEGER PRIMARY KEY);
		CREATE TABLE @.CHILD (ID INTEGER PRIMARY KEY REFERENCES PARENT ON DELETE CASCADE); CREATE TRIGGER @.AUDITED AFTER INSERT ON BAG BEGIN SELECT 1; END`)
	for _, c := range []struct {
		name     string
		table    Table
		key, why string
	}{
		{name: "SEGMENT", key: "ID LEG"},
		{name: "KEYLESS", why: "no primary key"},
		{name: "KEYLESS", table: Table{Key: []string{"a"}}, key: "A"},
		{name: "SHAPES", why: "column SHAPE cannot be compared"},
		{name: "SHAPES", table: Table{Ignore: []string{"SHAPE"}}, key: "ID"},
		{name: "LATE", why: "is deferred"},
		{name: "PARENT", why: "of D.CHILD cascades"},
		{name: "CHILD", why: "of D.CHILD cascades"},
		{name: "BAG", why: "trigger AUDITED"},
		{name: "BAG", table: Table{FireTriggers: true}, key: "TAG"},
	} {
		c.table.Source, c.table.Target = sourceName(c.name), prm.Name{Schema: "D", Table: c.name}
		key, err := s.Inspect(t.Context(), c.table)
		if testkit.Equal(t, strings.Join(key, " "), c.key, c.name); c.why != "" {
			testkit.ErrorIs(t, err, ErrCannotConverge, "S."+c.name, c.why)
		}
	}
}

func TestWhatDifferedAtSetupIsALeftover(t *testing.T) {
	s := newSite(t, tenBookings)
	testkit.OK(t, s.to.Exec("DELETE FROM D.BOOKING WHERE ID = 1; INSERT INTO D.BOOKING (ID) VALUES (11)"))
	p := s.gate("one")
	s.start(p)
	s.statements.set(func(text string) error {
		if !strings.HasPrefix(text, "SELECT") && !strings.HasPrefix(text, "ALTER SESSION") {
			t.Error("a repeat ran", text)
		}
		return nil
	})
	testkit.OK(t, errors.Join(s.Provision(t.Context(), p.Gate), s.Baseline(t.Context(), p.Name, nil)))
	s.statements.set(func(string) error { return nil })

	result := p.settle()
	p.want(result, "setup 2")
	p.order.ResumedThrough = result.Backlog.Leftovers[0].Through
	p.begin("R", "", "")
	p.want(p.finish(), "repaired 2")
	p.wantDifferences("")
	p.wantEmptyLedger()
}

func TestSetupRefusesWhatWouldMixEntriesUp(t *testing.T) {
	p := oneGate(t)
	other := p.open(&hook{})
	other.options.Route = "elsewhere"
	testkit.ErrorContains(t, other.Provision(t.Context(), p.Gate), "already converges for test")

	p.NewRecorder = true
	testkit.OK(t, p.Provision(t.Context(), p.Gate))
	p.begin("R", "", "")
	testkit.ErrorContains(t, p.Baseline(t.Context(), p.Name, nil), "has a run open")

	p.Tables[0].Key = []string{"CODE"}
	testkit.ErrorContains(t, p.Provision(t.Context(), p.Gate), "is recorded by the key ID")
}

func TestColumns(t *testing.T) {
	s := newSite(t, "")
	testkit.OK(t, s.from.Exec(`CREATE TABLE S.FARE (ID NUMBER(9), PRICE NUMBER(8,2), NAME VARCHAR2(30), AT TIMESTAMP(6), EXTRA RAW(4)); CREATE TABLE S.SCRATCH (A TEXT)`))
	testkit.OK(t, s.to.Exec(`CREATE TABLE D.FARES (ID NUMBER, PRICE NUMBER(8,3), NAME VARCHAR2(20), AT TIMESTAMP(6), MORE RAW(4)); DROP TABLE EBRGATE_TARGET.GATES`))
	columns := func(lines ...string) gate.Columns {
		return testkit.Must(s.Columns(t.Context(), gg.Definition{Process: gg.Process{Kind: gg.Replicat, Name: "R"}, Config: append([]string{"REPLICAT R"}, lines...)}))
	}
	const fares = "MAP S.FARE, TARGET D.FARES"
	widen := []string{`ALTER TABLE "D"."FARES" MODIFY ("PRICE" NUMBER(8,2))`, `ALTER TABLE "D"."FARES" MODIFY ("NAME" VARCHAR2(30))`}
	testkit.Equal(t, columns(fares+";").Alters, append(widen, `ALTER TABLE "D"."FARES" ADD ("EXTRA" RAW(4))`))
	testkit.Equal(t, columns(fares+", COLMAP (USEDEFAULTS, MORE = EXTRA);").Alters, widen)
	testkit.Equal(t, columns(fares+", COLMAP (ID = ID);").Alters, nil)

	wildcard := []string{"MAP S.*, TARGET D.*;", "MAPEXCLUDE S.B*"}
	before := columns(wildcard...)
	testkit.OK(t, s.to.Exec("ALTER TABLE D.BOOKING ADD (A TEXT)"))
	testkit.Equal(t, columns(wildcard...), before)
	testkit.OK(t, s.to.Exec("ALTER TABLE D.SEGMENT ADD (A TEXT)"))
	testkit.Equal(t, columns(wildcard...).TargetDigest != before.TargetDigest, true)
}

func TestMappedTablesAreListedAlsoIfTheyCannotBeRead(t *testing.T) {
	s := newSite(t, "")
	held := gg.Definition{Process: gg.Process{Kind: gg.Replicat, Name: "R"}, Config: []string{
		"REPLICAT R", "MAP S.BAG, TARGET D.BAG" + parks, mapKeys("BAG", KeyTable) + ", EXCEPTIONSONLY;",
		"MAP S.UNSEEN, TARGET D.UNSEEN;", "MAP S.*, TARGET D.*;", "MAPEXCLUDE S.BOOKING",
	}}
	testkit.Equal(t, testkit.Must(s.Columns(t.Context(), held)).SourceTables, []string{"S.BAG", "S.SEGMENT", "S.UNSEEN"})

	s.statements.set(func(text string) error {
		if strings.Contains(text, "dba_tables") {
			return errors.New("not granted")
		}
		return nil
	})
	_, err := s.Columns(t.Context(), held)
	testkit.ErrorContains(t, err, "not granted")
}

func TestALedgerOutlastsAnOutage(t *testing.T) {
	p := oneGate(t)
	p.from.SetDown(true)
	testkit.ErrorContains(t, p.Ping(t.Context()), "on the source")
	p.from.SetDown(false)
	testkit.Eventually(t, func() error { return p.Ping(t.Context()) })
}

func TestRequestsForWatermarksShareTheNextCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls [][]events.Gate
		finish := make(chan struct{})
		sender := newWatermarkSender(func(_ context.Context, gates []events.Gate) (uint64, error) {
			calls = append(calls, gates)
			<-finish
			return uint64(len(calls)), nil
		})
		ids := make([]uint64, 3)
		for i, name := range []events.Gate{"a", "c", "b"} {
			go func() { ids[i] = testkit.Must(sender.send(t.Context(), []*gateEntry{{name: name}})) }()
			synctest.Wait()
		}
		close(finish)
		synctest.Wait()
		testkit.Equal(t, calls, [][]events.Gate{{"a"}, {"b", "c"}})
		testkit.Equal(t, ids, []uint64{1, 2, 2})
	})
}
