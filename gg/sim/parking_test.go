package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// parkingTables are a parent, and a child with a composite key.
var parkingTables = []struct {
	name, columns string
	key           []string
}{
	{"BOOKING", "ID INTEGER PRIMARY KEY, STATUS TEXT", []string{"ID"}},
	{"SEGMENT", "ID INTEGER REFERENCES BOOKING, NO INTEGER, SEAT TEXT, PRIMARY KEY (ID, NO)", []string{"ID", "NO"}},
}

// parking is a fenced gate whose Replicats park collisions: APPR, the stopped EBRINSR, and
// the recorder RECR. They write keys to schema K. The seed is SQL for schema @, run on both sides.
func parking(t testing.TB, seed string) *bench {
	const (
		images = " (ON UPDATE KEYANDMOD, ON DELETE ALL)"
		park   = ", REPERROR (1403, EXCEPTION), REPERROR (1, EXCEPTION), REPERROR (2291, EXCEPTION), REPERROR (2292, EXCEPTION);"
		opType = "@GETENV ('GGHEADER', 'OPTYPE')"
	)
	b := newBench(t)
	b.exec("CREATE TABLE K.MARKER (RUN_ID TEXT, KIND TEXT, CSN INTEGER)")
	recorder := []string{"MAP EBRGATE.MARKER, TARGET K.MARKER, COLMAP (USEDEFAULTS, CSN = @GETENV ('TRANSACTION', 'CSN'));"}
	app := []string{"ALLOWDUPTARGETMAP", "REPERROR (60, TRANSABORT, MAXRETRIES 10, DELAYSECS 1)"}
	held := []string{
		"GROUPTRANSOPS 1", "TABLE EBRGATE.BARRIER, EVENTACTIONS (DISCARD, ABORT);",
		"TABLE EBRGATE.MARKER, FILTER (@STREQ (KIND, 'COMPLETE')), EVENTACTIONS (IGNORE, LOG INFO, STOP);",
	}
	for _, table := range parkingTables {
		var columns, entries string
		for _, c := range table.key {
			columns += fmt.Sprintf("%s INTEGER, OLD_%[1]s INTEGER, ", c)
			entries += fmt.Sprintf("%s = %[1]s, OLD_%[1]s = @BEFORE (%[1]s), ", c)
		}
		b.exec(fmt.Sprintf("CREATE TABLE S.%s (%s); CREATE TABLE D.%[1]s (%[2]s); CREATE TABLE K.%[1]s (%[3]s CSN INTEGER, OP TEXT, WRITER TEXT)",
			table.name, table.columns, columns))
		toTarget := fmt.Sprintf("MAP S.%s, TARGET D.%[1]s", table.name)
		toKeys := fmt.Sprintf("MAP S.%s, TARGET K.%[1]s, INSERTALLRECORDS, COLMAP (%sCSN = @GETENV ('TRANSACTION', 'CSN'), OP = %s, "+
			"WRITER = @GETENV ('GGENVIRONMENT', 'GROUPNAME'))", table.name, entries, opType)
		recorder = append(recorder, toKeys+";")
		app = append(app, toTarget+park, toKeys+", EXCEPTIONSONLY;", toKeys+", FILTER (@STREQ ("+opType+", 'PK UPDATE'));")
		held = append(held, toTarget+", COMPARECOLS"+images+resolveAll("IGNORE")+park, toKeys+", EXCEPTIONSONLY;")
	}
	b.exec(strings.ReplaceAll(seed, "@", "S") + ";" + strings.ReplaceAll(seed, "@", "D"))
	b.extract("APPX", "ea", fullUpdates, "TRANLOGOPTIONS EXCLUDEUSER "+sim.InstallUser, "TABLE S.*;")
	b.extract("INSX", "ei", fullUpdates, "TABLE EBRGATE.MARKER;", "TABLE EBRGATE.BARRIER;",
		"TABLE S.*, GETBEFORECOLS"+images+", FILTER (@STREQ (@GETENV ('TRANSACTION', 'USERNAME'), '"+sim.InstallUser+"'));")
	b.replicat("APPR", "ea", app...)
	b.replicat("RECR", "ei", recorder...)
	b.call(201, "POST", "/replicats/EBRINSR", strings.Replace(replicatBody("EBRINSR", "ei", held...), "running", "stopped", 1))
	return b
}

func TestThreeReplicatsRecordAndParkThroughAnInstall(t *testing.T) {
	b := parking(t, `INSERT INTO @.BOOKING VALUES (1, 'OPEN'), (2, 'OPEN'), (3, 'OPEN'), (4, 'OPEN'), (5, 'OPEN'), (6, 'OPEN');
		INSERT INTO @.SEGMENT VALUES (1, 1, 'A'), (1, 2, 'B'), (4, 1, 'C')`)
	wantKeys := func(writer, bookings, segments string) {
		t.Helper()
		equal(t, b.spell("SELECT OP, OLD_ID, ID FROM K.BOOKING WHERE WRITER = '"+writer+"'"), bookings)
		equal(t, b.spell("SELECT OP, OLD_ID, OLD_NO, ID, NO FROM K.SEGMENT WHERE WRITER = '"+writer+"'"), segments)
	}

	start := b.mark(sim.Start, "one")
	must(t, b.installer.Exec(`UPDATE S.BOOKING SET STATUS = 'CLOSED' WHERE ID < 3; INSERT INTO S.BOOKING VALUES (7, 'NEW');
		DELETE FROM S.BOOKING WHERE ID = 3; DELETE FROM S.SEGMENT WHERE ID = 4; COMMIT;
		UPDATE S.SEGMENT SET SEAT = 'Z' WHERE NO = 2; UPDATE S.BOOKING SET ID = 8 WHERE ID = 5`))
	must(t, b.app.Exec(`UPDATE S.BOOKING SET STATUS = 'PAID' WHERE ID IN (2, 6, 7); INSERT INTO S.SEGMENT VALUES (7, 1, 'D');
		INSERT INTO S.BOOKING VALUES (3, 'AGAIN'); DELETE FROM S.BOOKING WHERE ID = 4; UPDATE S.SEGMENT SET NO = 3 WHERE NO = 2;
		UPDATE S.BOOKING SET ID = 9 WHERE ID = 8`))
	b.mark(sim.Complete, "one")
	must(t, b.installer.Exec("UPDATE S.BOOKING SET STATUS = 'STRAY' WHERE ID = 6"))

	// In the hold the target has the application's changes that did not collide, and none of the installer's.
	b.wantRows("D.BOOKING", "1,OPEN 2,PAID 3,OPEN 4,OPEN 5,OPEN 6,PAID")
	b.wantRows("D.SEGMENT", "1,1,A 1,3,B 4,1,C")
	wantKeys("RECR", "SQL COMPUPDATE,1,1 SQL COMPUPDATE,2,2 INSERT,-,7 DELETE,3,3 PK UPDATE,5,8 SQL COMPUPDATE,6,6",
		"DELETE,4,1,4,1 SQL COMPUPDATE,1,2,1,2")
	// A key move that is parked is written twice, once by each MAP.
	wantKeys("APPR", "SQL COMPUPDATE,7,7 INSERT,-,3 DELETE,4,4 PK UPDATE,8,9 PK UPDATE,8,9", "INSERT,-,-,7,1 PK UPDATE,1,2,1,3")
	equal(t, b.spell(`SELECT ID FROM K.BOOKING WHERE WRITER = 'RECR'
		AND CSN BETWEEN (SELECT CSN FROM K.MARKER WHERE KIND = 'START') AND (SELECT CSN FROM K.MARKER WHERE KIND = 'COMPLETE')`), "1 2 7 3 8")

	b.release(start)
	b.wantRows("D.BOOKING", "1,CLOSED 2,PAID 4,OPEN 6,PAID 7,NEW 8,OPEN")
	b.wantRows("D.SEGMENT", "1,1,A 1,3,B")
	wantKeys("EBRINSR", "SQL COMPUPDATE,2,2", "SQL COMPUPDATE,1,2,1,2")
	equal(t, b.state("EBRINSR"), sim.Stopped)
	for _, name := range []string{"APPR", "RECR"} {
		equal(t, b.state(name), sim.Running)
		equal(t, len(b.Deployment.Process(name).Snapshot().Reports), 1)
	}

	// Every row that now differs has an entry, under its key or its old key.
	for i, want := range []string{"3 4 6 7 8 9", "1,3 7,1"} {
		table := parkingTables[i]
		key, old := strings.Join(table.key, ", "), "OLD_"+strings.Join(table.key, ", OLD_")
		differing := fmt.Sprintf(`SELECT %s FROM (SELECT * FROM S.%s EXCEPT SELECT * FROM D.%[2]s)
			UNION SELECT %[1]s FROM (SELECT * FROM D.%[2]s EXCEPT SELECT * FROM S.%[2]s)`, key, table.name)
		equal(t, b.spell(differing), want)
		equal(t, b.spell(fmt.Sprintf("%s EXCEPT SELECT %s FROM K.%s EXCEPT SELECT %s FROM K.%[3]s", differing, key, table.name, old)), "")
	}
}

// BenchmarkParking times the capture, recording and release of one transaction that inserts
// bookings, of which the target has every hundredth already. The time for a row must not grow with their number.
func BenchmarkParking(t *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		t.Run(fmt.Sprint(rows), func(t *testing.B) {
			for t.Loop() {
				t.StopTimer()
				b := parking(t, "")
				start := b.mark(sim.Start, "one")
				must(t, b.installer.Exec("WITH RECURSIVE N (I) AS (SELECT 1 UNION ALL SELECT I + 1 FROM N WHERE I < :1) INSERT INTO S.BOOKING SELECT I, 'NEW' FROM N", rows))
				b.exec("INSERT INTO D.BOOKING SELECT ID, 'OLD' FROM S.BOOKING WHERE ID % 100 = 0")
				b.mark(sim.Complete, "one")
				t.StartTimer()
				b.release(start)
				equal(t, b.spell("SELECT COUNT(*) FROM D.BOOKING UNION ALL SELECT COUNT(*) FROM K.BOOKING"), fmt.Sprint(rows, rows+rows/100))
			}
			t.ReportMetric(float64(t.Elapsed().Nanoseconds())/float64(t.N*rows), "ns/row")
		})
	}
}

// BenchmarkTwoBusyReplicats has the app Replicat and the recorder take turns through 5,000 one-row transactions each.
func BenchmarkTwoBusyReplicats(t *testing.B) {
	for t.Loop() {
		t.StopTimer()
		b := parking(t, "")
		for id := range 10_000 {
			must(t, []*sim.Session{b.app, b.installer}[id%2].Exec("INSERT INTO S.BOOKING VALUES (:1, 'NEW')", id))
		}
		for b.Deployment.Process("APPX").Step() || b.Deployment.Process("INSX").Step() {
			continue
		}
		t.StartTimer()
		equal(t, b.spell("SELECT COUNT(*) FROM D.BOOKING UNION ALL SELECT COUNT(*) FROM K.BOOKING"), "5000 5000")
	}
}
