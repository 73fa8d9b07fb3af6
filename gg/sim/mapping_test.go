package sim_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg/sim"
)

const (
	fullUpdates = "UPDATERECORDFORMAT FULL"
	mapFares    = "MAP S.FARE, TARGET D.FARE"
	mapSales    = "MAP S.SALE, TARGET D.SALE"
	recordKeys  = "MAP S.FARE, TARGET K.FARE, INSERTALLRECORDS, " + fareKeys
	fareKeys    = "COLMAP (ID = ID, OLD_ID = @BEFORE (ID), OP = @GETENV ('GGHEADER', 'OPTYPE'))"
)

func (b *bench) exec(sql string) {
	b.t.Helper()
	must(b.t, b.DB.Exec(sql))
}

// spell gives a query's rows as "1,A 2,-", where - is NULL. It settles the world first.
func (b *bench) spell(query string) string {
	b.t.Helper()
	b.settle()
	results, err := b.DB.Session(sim.DBA).Run(query)
	must(b.t, err)
	var rows []string
	for _, row := range results[0].Values {
		var values []string
		for _, v := range row {
			values = append(values, fmt.Sprint(cmp.Or[sim.Value](v, "-")))
		}
		rows = append(rows, strings.Join(values, ","))
	}
	return strings.Join(rows, " ")
}

func (b *bench) wantRows(table, want string) {
	b.t.Helper()
	equal(b.t, b.spell("SELECT * FROM "+table), want)
}

// fares has a parent and a child table in the schemas S and D, with fare 1 in both,
// and tables for keys and errors in K. Its Extract writes the trail aa.
func fares(t testing.TB, switches sim.Switches, extract ...string) *bench {
	b := newBench(t)
	b.Deployment.Set(func(s *sim.Switches) { *s = switches })
	return b.withFares(extract...)
}

func (b *bench) withFares(extract ...string) *bench {
	for _, schema := range []string{"S", "D"} {
		b.exec(strings.ReplaceAll(`CREATE TABLE @.FARE (ID INTEGER PRIMARY KEY, PRICE INTEGER);
			CREATE TABLE @.SALE (ID INTEGER PRIMARY KEY, FARE INTEGER REFERENCES FARE); INSERT INTO @.FARE VALUES (1, 10)`, "@", schema))
	}
	b.exec("CREATE TABLE K.FARE (ID INTEGER, OLD_ID INTEGER, OP TEXT); CREATE TABLE K.ERROR (ID INTEGER, NUMBER INTEGER)")
	if extract == nil {
		extract = []string{fullUpdates, "TABLE S.*, GETBEFORECOLS (ON UPDATE KEYANDMOD, ON DELETE ALL);"}
	}
	b.extract("X", "aa", extract...)
	return b
}

// wantAbend checks that R has abended and its report has the text, or that it runs if the text is empty.
func (b *bench) wantAbend(text string) {
	b.t.Helper()
	if report := b.report("R"); (b.state("R") == sim.Abended) != (text != "") || !strings.Contains(report, text) {
		b.t.Fatalf("R is %s, want the abend %q: %s", b.state("R"), text, report)
	}
}

func TestInsertAllRecordsKeepsEveryChange(t *testing.T) {
	const inserted, updated, moved, deleted = "2,-,INSERT", " 2,2,SQL COMPUPDATE", " 3,2,PK UPDATE", " 3,3,DELETE"
	for name, c := range map[string]struct {
		switches            sim.Switches
		format, keys, abend string
	}{
		"as assumed":              {sim.Switches{}, fullUpdates, inserted + updated + moved + deleted, ""},
		"compact by default":      {sim.Switches{}, "", inserted, "UPDATERECORDFORMAT FULL"},
		"compact skipped":         {sim.Switches{CompactUpdatesSkipped: true}, "UPDATERECORDFORMAT COMPACT", inserted + moved + deleted, ""},
		"one type":                {sim.Switches{OneUpdateType: true}, fullUpdates, inserted + " 2,2,UPDATE 3,2,UPDATE" + deleted, ""},
		"before abends":           {sim.Switches{BeforeOnInsertAbends: true}, fullUpdates, "", "OGG-00919"},
		"before is the new value": {sim.Switches{BeforeOnInsertIsNewValue: true}, fullUpdates, "2,2,INSERT" + updated + moved + deleted, ""},
		"narrow abends":           {sim.Switches{NarrowUpdatesAbend: true}, fullUpdates, inserted, "sets no column"},
		"narrow skipped":          {sim.Switches{NarrowUpdatesSkipped: true}, fullUpdates, inserted + moved + deleted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches, c.format, "TABLE S.*;")
			b.replicat("R", "aa", recordKeys+";")
			b.replicat("OTHER", "aa", mapFares+";")
			b.exec(`INSERT INTO S.FARE VALUES (2, 20); COMMIT; UPDATE S.FARE SET PRICE = PRICE + 1 WHERE ID = 2; COMMIT;
				UPDATE S.FARE SET ID = 3 WHERE ID = 2`)
			b.wantRows("D.FARE", "1,10 3,21")
			b.exec("DELETE FROM S.FARE WHERE ID = 3")
			b.wantRows("D.FARE", "1,10")
			b.wantRows("K.FARE", c.keys)
			b.wantAbend(c.abend)
		})
	}
}

func TestColumnMaps(t *testing.T) {
	for name, c := range map[string]struct {
		switches            sim.Switches
		clauses, rows, fail string
	}{
		"by name":            {sim.Switches{}, "", "2,20,none 1,11,none 2,-,none", ""},
		"listed only":        {sim.Switches{}, "COLMAP (ID=ID)", "2,-,none 1,-,none 2,-,none", ""},
		"defaults implied":   {sim.Switches{ColmapImpliesDefaults: true}, "COLMAP (ID = ID)", "2,20,none 1,11,none 2,-,none", ""},
		"group":              {sim.Switches{}, "COLMAP (USEDEFAULTS, NOTE = @GETENV ('GGENVIRONMENT', 'GROUPNAME'))", "2,20,R 1,11,R 2,-,R", ""},
		"missing is default": {sim.Switches{}, "COLMAP (ID = ID, NOTE = PRICE)", "2,-,20 1,-,11 2,-,none", ""},
		"no such target":     {sim.Switches{}, "COLMAP (X = ID)", "", "K.LOG has no column X"},
		"no such source":     {sim.Switches{}, "COLMAP (ID = X)", "", "S.FARE has no column X"},
		"key unmapped":       {sim.Switches{InsertsNeedKeyColumns: true}, "", "", "Key column NOTE"},
		"key named":          {sim.Switches{InsertsNeedKeyColumns: true}, "KEYCOLS (ID)", "2,20,none 1,11,none 2,-,none", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches, fullUpdates, "TABLE S.*;")
			b.exec("CREATE TABLE K.LOG (ID INTEGER, PRICE INTEGER, NOTE TEXT DEFAULT 'none')")
			b.replicat("R", "aa", "INSERTALLRECORDS", "MAP S.FARE, TARGET K.LOG "+c.clauses+";")
			b.exec("INSERT INTO S.FARE VALUES (2, 20); UPDATE S.FARE SET PRICE = 11 WHERE ID = 1; DELETE FROM S.FARE WHERE ID = 2")
			b.wantRows("K.LOG", c.rows)
			b.wantAbend(c.fail)
		})
	}
}

func TestRenamedColumnsFindAndCompareTheirRow(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.exec("CREATE TABLE D.TARIFF (NO INTEGER PRIMARY KEY, COST INTEGER); INSERT INTO D.TARIFF VALUES (1, 10)")
	b.replicat("R", "aa", "MAP S.FARE, TARGET D.TARIFF, COLMAP (NO = ID, COST = PRICE), COMPARECOLS (ON UPDATE KEYANDMOD);")
	b.exec("UPDATE S.FARE SET ID = 2, PRICE = 20")
	b.wantRows("D.TARIFF", "2,20")
	b.exec("UPDATE D.TARIFF SET COST = 25; UPDATE S.FARE SET PRICE = 30")
	b.wantRows("D.TARIFF", "2,25")
	b.wantAbend("OGG-01919")
}

func TestASecondMapToOneTargetMustBeAllowed(t *testing.T) {
	const second = "MAP S.FARE, TARGET K.FARE, INSERTALLRECORDS, COLMAP (ID = ID, OP = 'second');"
	for name, c := range map[string]struct {
		switches                     sim.Switches
		parameter, mode, keys, abend string
	}{
		"ignored":    {sim.Switches{}, "", "nonintegrated", "2,-,INSERT", ""},
		"abends":     {sim.Switches{DuplicateMapsAbend: true}, "", "nonintegrated", "", "OGG-02081"},
		"allowed":    {sim.Switches{DuplicateMapsAbend: true}, "ALLOWDUPTARGETMAP", "nonintegrated", "2,-,INSERT 2,-,second", ""},
		"integrated": {sim.Switches{}, "ALLOWDUPTARGETMAP", "integrated", "", "not valid for an integrated"},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.call(201, "POST", "/replicats/R", `{"mode":{"type":"`+c.mode+`"},`+replicatBody("R", "aa", c.parameter, recordKeys+";", second)[1:])
			b.exec("INSERT INTO S.FARE VALUES (2, 20)")
			b.wantRows("K.FARE", c.keys)
			b.wantAbend(c.abend)
			equal(t, strings.Contains(b.report("R"), "OGG-02081"), c.parameter == "")
		})
	}
}

func TestACSNFloorComparesNumbers(t *testing.T) {
	for name, c := range map[string]struct {
		switches sim.Switches
		firstSCN sim.SCN
		want     string
	}{
		"the CSN gains a digit": {sim.Switches{}, 99_999_999_999_990, "1,10 3,30 4,40"},
		"beyond a float64":      {sim.Switches{}, 1 << 60, "1,10 3,30 4,40"},
		"as text":               {sim.Switches{CSNComparedAsText: true}, 99_999_999_999_990, "1,10 3,30"},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.DB.AdvanceSCN(c.firstSCN - b.DB.SCN())
			b.exec("INSERT INTO S.FARE VALUES (2, 20)")
			floor := b.DB.SCN()
			b.exec("INSERT INTO S.FARE VALUES (3, 30)")
			b.DB.AdvanceSCN(10)
			b.exec("INSERT INTO S.FARE VALUES (4, 40)")
			b.replicat("R", "aa", fmt.Sprintf("%s, FILTER (@GETENV ('TRANSACTION', 'CSN') > %d);", mapFares, floor))
			b.wantRows("D.FARE", c.want)
		})
	}
}

func TestAColumnThatTheTargetLacksIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		switches               sim.Switches
		parameter, rows, abend string
	}{
		"with a key":    {sim.Switches{}, "", "1,10 2,20 3,30", ""},
		"no-op abends":  {sim.Switches{NoOpUpdatesAbend: true}, "", "1,10 2,20", "ALLOWNOOPUPDATES"},
		"no-op allowed": {sim.Switches{NoOpUpdatesAbend: true}, "ALLOWNOOPUPDATES", "1,10 2,20 3,30", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.replicat("R", "aa", c.parameter, mapFares+";")
			b.exec(`ALTER TABLE S.FARE ADD COLUMN CABIN TEXT; INSERT INTO S.FARE VALUES (2, 20, 'Y'); COMMIT;
				UPDATE S.FARE SET CABIN = 'J'; INSERT INTO S.FARE VALUES (3, 30, 'F')`)
			b.wantRows("D.FARE", c.rows)
			b.wantAbend(c.abend)
		})
	}
}

func TestAnUpdateToTheSameValueMayNotCarryIt(t *testing.T) {
	for switches, want := range map[sim.Switches]string{{}: "1,10", {SameValuesNotLogged: true}: "1,99"} {
		b := fares(t, switches)
		b.replicat("R", "aa", mapFares+";")
		b.exec("UPDATE D.FARE SET PRICE = 99; UPDATE S.FARE SET PRICE = PRICE")
		b.wantRows("D.FARE", want)
		b.wantAbend("")
	}
}

func TestANewTargetColumnNeedsDDLNotificationOrARestart(t *testing.T) {
	for name, c := range map[string]struct {
		switches         sim.Switches
		parameter, cabin string
	}{
		"23ai":       {sim.Switches{}, "", "Y"},
		"turned off": {sim.Switches{}, "NOTARGETDDLNOTIFY", "-"},
		"21c":        {sim.Switches{NoDDLNotification: true}, "", "-"},
		"19c":        {sim.Switches{Release19c: true}, "", "-"},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, sim.Switches{})
			b.Deployment.Set(func(s *sim.Switches) { *s = c.switches })
			b.replicat("R", "aa", c.parameter, mapFares+";")
			b.exec("DELETE FROM S.FARE")
			b.settle()
			b.exec("ALTER TABLE D.FARE ADD COLUMN CABIN TEXT; ALTER TABLE S.FARE ADD COLUMN CABIN TEXT; INSERT INTO S.FARE VALUES (2, 20, 'Y')")
			b.wantRows("D.FARE", "2,20,"+c.cabin)
			must(t, b.Deployment.Process("R").Stop())
			b.start("R")
			b.exec("INSERT INTO S.FARE VALUES (3, 30, 'J')")
			b.wantRows("D.FARE", "2,20,"+c.cabin+" 3,30,J")
		})
	}
}

func TestTargetTriggersFireForSessionsAndNotForAReplicat(t *testing.T) {
	for name, c := range map[string]struct {
		switches         sim.Switches
		parameter, fired string
	}{
		"by default": {sim.Switches{}, "", "9"},
		"if asked":   {sim.Switches{}, "DBOPTIONS NOSUPPRESSTRIGGERS", "2 9 3"},
		"switched":   {sim.Switches{TriggersFire: true}, "", "2 9 3"},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.exec("CREATE TABLE D.AUDIT (ID INTEGER); CREATE TRIGGER D.AUDITS AFTER INSERT ON FARE BEGIN INSERT INTO AUDIT VALUES (NEW.ID); END")
			b.replicat("R", "aa", c.parameter, "REPERROR (1, IGNORE)", mapFares+";")
			b.exec("INSERT INTO S.FARE VALUES (2, 20)")
			b.settle()
			dba := b.DB.Session(sim.DBA)
			dba.Begin()
			must(t, dba.Exec("INSERT INTO D.FARE VALUES (9, 90)"))
			b.wantRows("D.FARE", "1,10 2,20") // so the open transaction is replayed at its commit
			must(t, dba.Commit())
			b.exec("INSERT INTO S.FARE VALUES (9, 99), (3, 30)")
			b.wantRows("D.FARE", "1,10 2,20 3,30 9,90")
			b.wantRows("D.AUDIT", c.fired)
		})
	}
}

func TestFormsThatAreNotSimulatedAreRefused(t *testing.T) {
	b := newBench(t)
	for _, lines := range []string{
		"GETUPDATEBEFORES", "UPDATERECORDFORMAT FULL", "INSERTMISSINGUPDATES", "DISCARDFILE r.dsc, ROLLOVER", "DISCARDFILE r.dsc, MEGABYTES x",
		"REPERROR (1, TRANSEXCEPTION)", "REPERROR (60, TRANSABORT)", "REPERROR (60, TRANSABORT, MAXRETRIES 1, DELAYMINS 1)",
		"REPERROR (1, EXCEPTION, MAXRETRIES 1)", "REPERROR (ORA-1, IGNORE)",
		mapFares + ", COLMAP ();", mapFares + ", COLMAP (ID);", mapFares + ", COLMAP (ID = @DATENOW ());",
		mapFares + ", COLMAP (ID = @BEFORE (1));", mapFares + ", COLMAP (ID = @GETENV ('GGHEADER', 'NOSUCH'));",
		mapFares + ", INSERTALLRECORDS ALWAYS;", mapFares + ", MAPEXCEPTION (INSERTALLRECORDS);", mapFares + ", MAPEXCEPTION (TARGET K.E, NOSUCH);",
		mapFares + ", EXCEPTIONSONLY;", mapFares + ";\n" + mapSales + ";\nMAP S.FARE, TARGET K.E, EXCEPTIONSONLY;",
		"MAP S.*, TARGET D.*;\nMAP S.*, TARGET K.E, EXCEPTIONSONLY;",
		mapFares + ", COMPARECOLS (ON UPDATE ALL)" + strings.Repeat(", RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, IGNORE))", 2) + ";",
	} {
		contains(t, b.call(400, "POST", "/replicats/R", replicatBody("R", "aa", strings.Split(lines, "\n")...)).at("messages.0"), "OGG-10141")
	}
	for _, line := range []string{"UPDATERECORDFORMAT SMALL", "TABLE S.FARE, INSERTALLRECORDS;", "DBOPTIONS NOSUPPRESSTRIGGERS"} {
		contains(t, b.call(400, "POST", "/extracts/X", extractBody("X", "aa", line)).at("messages.0"), "OGG-10141")
	}
}
