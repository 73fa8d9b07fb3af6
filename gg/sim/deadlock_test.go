package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// openOnTarget returns a session that has run the SQL and not committed it.
func (b *bench) openOnTarget(sql string) *sim.Session {
	b.t.Helper()
	b.settle()
	s := b.DB.Session(sim.DBA)
	s.Begin()
	must(b.t, s.Exec(sql))
	return s
}

// deadlock has R hold fare 1 and wait for fare 2, while the returned session does the reverse.
func (b *bench) deadlock(rules ...string) *sim.Session {
	b.t.Helper()
	b.replicat("R", "aa", rules...)
	b.exec("INSERT INTO S.FARE VALUES (2, 20)")
	other := b.openOnTarget("UPDATE D.FARE SET PRICE = 99 WHERE ID = 2")
	b.exec("UPDATE S.FARE SET PRICE = PRICE + 1")
	b.wantRows("D.FARE", "1,10 2,20")
	lacks(b.t, b.report("R"), "ORA-00060")
	equal(b.t, oraCode(b.t, other.Exec("UPDATE D.FARE SET PRICE = 99 WHERE ID = 1")), 54)
	return other
}

func TestADeadlockAbendsAReplicat(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.deadlock(mapFares + ";")
	b.wantAbend("ORA-00060")
	b.wantRows("D.FARE", "1,10 2,20")
}

func TestTransAbortRetriesADeadlockAfterItsDelay(t *testing.T) {
	now := time.Date(2027, 1, 1, 10, 0, 0, 0, time.UTC)
	b := benchWith(t, sim.Options{Manual: true, Now: func() time.Time { return now }}).withFares()
	other := b.deadlock("REPERROR (60, TRANSABORT, MAXRETRIES 10, DELAYSECS 1)", mapFares+";", recordKeys+";")
	contains(t, b.report("R"), "ORA-00060")
	must(t, other.Exec("UPDATE D.FARE SET PRICE = 99 WHERE ID = 1; COMMIT"))
	b.wantRows("D.FARE", "1,99 2,99")
	now = now.Add(2 * time.Second)
	b.wantRows("D.FARE", "1,11 2,21")
	b.wantRows("K.FARE", "2,-,INSERT 1,1,SQL COMPUPDATE 2,2,SQL COMPUPDATE")
}

func TestTransAbortGivesUp(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.replicat("R", "aa", mapFares+", REPERROR (1, TRANSABORT, MAXRETRIES 2, DELAYCSECS 0);")
	b.exec("INSERT INTO D.FARE VALUES (4, 99); INSERT INTO S.FARE VALUES (2, 20); COMMIT; INSERT INTO S.FARE VALUES (3, 30), (4, 40)")
	b.wantRows("D.FARE", "1,10 2,20 4,99")
	b.wantAbend("OGG-01296")
	equal(t, strings.Count(b.report("R"), "ORA-00001"), 3)
}

func TestAStopWhileWaitingCommitsNoPartOfATransaction(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.replicat("R", "aa", mapFares+";")
	other := b.openOnTarget("UPDATE D.FARE SET PRICE = 99")
	b.exec("INSERT INTO S.FARE VALUES (2, 20); COMMIT; INSERT INTO S.FARE VALUES (3, 30); UPDATE S.FARE SET PRICE = 11 WHERE ID = 1")
	b.settle()
	must(t, b.Deployment.Process("R").Stop())
	b.wantRows("D.FARE", "1,10 2,20")
	other.Rollback()
	b.start("R")
	b.wantRows("D.FARE", "1,11 2,20 3,30")
}

func TestAnInsertWaitsForADeleteOfItsKey(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.replicat("R", "aa", mapFares+";")
	b.exec("INSERT INTO D.FARE VALUES (2, 99)")
	other := b.openOnTarget("DELETE FROM D.FARE WHERE ID = 2")
	b.exec("INSERT INTO S.FARE VALUES (2, 20)")
	b.wantAbend("")
	must(t, other.Commit())
	b.wantRows("D.FARE", "1,10 2,20")
}

func TestABatchThatLosesItsParentRunsAgain(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.exec("INSERT INTO S.FARE VALUES (2, 20); COMMIT; INSERT INTO S.SALE VALUES (7, 1); COMMIT; INSERT INTO S.FARE VALUES (3, 30)")
	b.settle()
	replicat := b.Deployment.Process("R")
	replicat.PauseAfter(2)
	b.replicat("R", "aa", "REPERROR (2291, EXCEPTION)", "MAP S.*, TARGET D.*"+toErrors+";")
	b.wantRows("D.FARE", "1,10")
	b.exec("DELETE FROM D.FARE")
	replicat.Resume()
	b.wantRows("D.FARE", "2,20 3,30")
	b.wantRows("K.ERROR", "7,2291")
}
