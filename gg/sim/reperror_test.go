package sim_test

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/gg/sim"
)

const (
	errorColumns = "INSERTALLRECORDS, COLMAP (ID = ID, NUMBER = @GETENV ('LASTERR', 'DBERRNUM'))"
	toErrors     = ", MAPEXCEPTION (TARGET K.ERROR, " + errorColumns + ")"
	fareErrors   = "MAP S.FARE, TARGET K.ERROR, EXCEPTIONSONLY, " + errorColumns + ";"
	compareFares = mapFares + ", COMPARECOLS (ON UPDATE KEYANDMOD, ON DELETE ALL)"
)

func (b *bench) discardFile(name string) string {
	b.t.Helper()
	b.settle()
	return b.get("/replicats/R/info/reports/"+name, "lines")
}

func TestEachCollisionHasOraclesNumber(t *testing.T) {
	const sale = "INSERT INTO D.SALE VALUES (7, 1)"
	for name, c := range map[string]struct{ target, source, errors, fares string }{
		"update of no row":       {"DELETE FROM D.FARE", "UPDATE S.FARE SET PRICE = 11 WHERE ID = 1", "1,1403", ""},
		"delete of no row":       {"DELETE FROM D.FARE", "DELETE FROM S.FARE WHERE ID = 1", "1,1403", ""},
		"duplicate key":          {"INSERT INTO D.FARE VALUES (2, 99)", "INSERT INTO S.FARE VALUES (2, 20)", "2,1", "1,10 2,99 "},
		"move onto a key":        {"INSERT INTO D.FARE VALUES (2, 99)", "UPDATE S.FARE SET ID = 2 WHERE ID = 1", "2,1", "1,10 2,99 "},
		"duplicate unique value": {"CREATE UNIQUE INDEX D.U ON FARE (PRICE)", "INSERT INTO S.FARE VALUES (2, 10)", "2,1", "1,10 "},
		"insert without parent":  {"DELETE FROM D.FARE", "INSERT INTO S.SALE VALUES (7, 1)", "7,2291", ""},
		"update without parent":  {"DELETE FROM D.FARE", "INSERT INTO S.SALE VALUES (7, NULL); UPDATE S.SALE SET FARE = 1", "7,2291", ""},
		"delete of a parent":     {sale, "DELETE FROM S.FARE WHERE ID = 1", "1,2292", "1,10 "},
		"move of a parent":       {sale, "UPDATE S.FARE SET ID = 2 WHERE ID = 1", "2,2292", "1,10 "},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, sim.Switches{})
			b.replicat("R", "aa", "REPERROR (DEFAULT, EXCEPTION)", "MAP S.*, TARGET D.*"+toErrors+";")
			b.exec(c.target)
			b.exec("INSERT INTO S.FARE VALUES (8, 80); " + c.source + "; INSERT INTO S.FARE VALUES (9, 90)")
			b.wantRows("K.ERROR", c.errors)
			b.wantRows("D.FARE", c.fares+"8,80 9,90")
		})
	}
}

func TestARowThatIsParentAndChildGetsTheErrorThatFits(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.exec(`CREATE TABLE D.LEG (NO INTEGER, FARE INTEGER REFERENCES FARE, PRIMARY KEY (FARE, NO));
		CREATE TABLE D.SEAT (FARE INTEGER, LEG INTEGER, FOREIGN KEY (FARE, LEG) REFERENCES LEG);
		INSERT INTO D.FARE VALUES (2, 20); INSERT INTO D.LEG VALUES (5, 1), (6, 1); INSERT INTO D.SEAT VALUES (1, 5)`)
	for sql, code := range map[string]int{
		"UPDATE D.LEG SET FARE = 3 WHERE NO = 6": 2291, "UPDATE D.LEG SET FARE = 2 WHERE NO = 5": 2292,
		"UPDATE D.SEAT SET LEG = 1": 2291, "DELETE FROM D.LEG": 2292,
	} {
		equal(t, oraCode(t, b.DB.Exec(sql)), code)
	}
}

// One transaction inserts the fares 2, 3 and 4, and the target has 3 already.
func TestReperrorDecidesWhatAFailedChangeDoes(t *testing.T) {
	const (
		goesOn, abends = "1,10 2,20 3,99 4,40", "1,10 3,99"
		plain          = mapFares + ";\n"
		parks          = mapFares + ", REPERROR (1, EXCEPTION);\n" + fareErrors
	)
	for name, c := range map[string]struct {
		switches             sim.Switches
		rules, fares, errors string
		discarded            bool
	}{
		"no rule":              {sim.Switches{}, plain + fareErrors, abends, "", true},
		"ignore":               {sim.Switches{}, "REPERROR (1, IGNORE)\n" + plain + fareErrors, goesOn, "", false},
		"discard":              {sim.Switches{}, "REPERROR DEFAULT, DISCARD\n" + plain + fareErrors, goesOn, "", true},
		"exception":            {sim.Switches{}, parks, goesOn, "3,1", false},
		"and discarded":        {sim.Switches{ExceptionsAlsoDiscarded: true}, parks, goesOn, "3,1", true},
		"filtered exception":   {sim.Switches{}, strings.Replace(parks, "ONLY,", "ONLY, FILTER (ID > 3),", 1), goesOn, "", false},
		"no exceptions MAP":    {sim.Switches{}, "REPERROR (1, EXCEPTION)\n" + plain, abends, "", true},
		"it is a duplicate":    {sim.Switches{}, "MAP S.FARE, TARGET K.ERROR, FILTER (ID < 0);\n" + parks, abends, "", true},
		"unmapped is ignored":  {sim.Switches{UnmappedExceptionsIgnored: true}, "REPERROR (1, EXCEPTION)\n" + plain, goesOn, "", false},
		"second default":       {sim.Switches{}, "REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, IGNORE)\n" + plain, goesOn, "", false},
		"exceptions MAP fails": {sim.Switches{}, "REPERROR (1, EXCEPTION)\n" + mapFares + ", MAPEXCEPTION (TARGET D.FARE);", abends, "", true},
		"global comes late":    {sim.Switches{}, plain + "REPERROR (1, IGNORE)", abends, "", true},
		"reset":                {sim.Switches{}, "REPERROR (1, IGNORE)\nREPERROR RESET\n" + plain, abends, "", true},
		"the MAP's own wins":   {sim.Switches{}, "REPERROR (1, IGNORE)\n" + mapFares + ", REPERROR (-1, ABEND);", abends, "", true},
		"global fills in":      {sim.Switches{}, "REPERROR (1, IGNORE)\n" + mapFares + ", REPERROR (1403, ABEND);", goesOn, "", false},
		"global is hidden":     {sim.Switches{MapHidesGlobalReperror: true}, "REPERROR (1, IGNORE)\n" + mapFares + ", REPERROR (1403, ABEND);", abends, "", true},
		"sign is missing":      {sim.Switches{NegativeErrorNumbers: true}, parks, abends, "", true},
		"sign is there":        {sim.Switches{NegativeErrorNumbers: true}, strings.Replace(parks, "(1,", "(-1,", 1), goesOn, "3,-1", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.replicat("R", "aa", strings.Split(c.rules, "\n")...)
			b.exec("INSERT INTO D.FARE VALUES (3, 99); INSERT INTO S.FARE VALUES (2, 20), (3, 30), (4, 40)")
			b.wantRows("D.FARE", c.fares)
			b.wantRows("K.ERROR", c.errors)
			equal(t, b.state("R") == sim.Abended, c.fares == abends)
			equal(t, strings.Contains(b.discardFile("R.dsc"), `"ID = 3","PRICE = 30"`), c.discarded)
		})
	}
}

func TestAnExceptionsMapLearnsOfTheError(t *testing.T) {
	for switches, later := range map[sim.Switches]string{{}: "2,1,PK UPDATE", {ExceptionSkipsLaterMaps: true}: ""} {
		b := fares(t, switches)
		b.exec("CREATE TABLE K.WHY (NAME TEXT, OP TEXT, KIND TEXT, MESSAGE TEXT); DELETE FROM D.FARE")
		b.replicat("R", "aa", mapFares+", REPERROR (1403, EXCEPTION);",
			"MAP S.FARE, TARGET K.WHY, EXCEPTIONSONLY, INSERTALLRECORDS", "COLMAP (NAME = @GETENV ('GGHEADER', 'TABLENAME'),",
			"OP = @GETENV ('LASTERR', 'OPTYPE'), KIND = @GETENV ('LASTERR', 'ERRTYPE'), MESSAGE = @GETENV ('LASTERR', 'DBERRMSG'));", recordKeys+";")
		b.exec("UPDATE S.FARE SET ID = 2")
		b.wantRows("K.WHY", "S.FARE,PK UPDATE,DB,OCI Error ORA-01403: no data found")
		b.wantRows("K.FARE", later)
	}
}

func TestConflictsAreResolvedBeforeReperrorAndReachTheExceptionsMap(t *testing.T) {
	const untouched, all = "1,99 2,99 4,99", "1,1403 2,1 3,1403 4,1403 5,1403"
	for name, c := range map[string]struct {
		switches                     sim.Switches
		method, fares, errors, abend string
	}{
		"ignore":     {sim.Switches{}, "IGNORE", untouched, all, ""},
		"discard":    {sim.Switches{}, "DISCARD", untouched, all, ""},
		"not mapped": {sim.Switches{IgnoredConflictsNotMapped: true}, "IGNORE", untouched, "", ""},
		"refused":    {sim.Switches{IgnoreResolutionRefused: true}, "IGNORE", untouched, "", "resolution [IGNORE]"},
	} {
		t.Run(name, func(t *testing.T) {
			b := fares(t, c.switches)
			b.exec("INSERT INTO S.FARE VALUES (3, 30), (4, 40), (5, 50); UPDATE D.FARE SET PRICE = 99; INSERT INTO D.FARE VALUES (2, 99), (4, 99)")
			b.settle()
			b.call(200, "DELETE", "/extracts/X", "")
			b.extract("X", "bb", fullUpdates, "TABLE S.*, GETBEFORECOLS (ON UPDATE KEYANDMOD, ON DELETE ALL);")
			b.replicat("R", "bb", compareFares+resolveAll(c.method)+", REPERROR (DEFAULT, ABEND);", fareErrors)
			b.exec(`UPDATE S.FARE SET PRICE = 11 WHERE ID = 1; INSERT INTO S.FARE VALUES (2, 20);
				UPDATE S.FARE SET PRICE = 31 WHERE ID = 3; DELETE FROM S.FARE WHERE ID > 3`)
			b.wantRows("D.FARE", c.fares)
			b.wantRows("K.ERROR", c.errors)
			b.wantAbend(c.abend)
			if c.abend == "" {
				equal(t, strings.Contains(b.discardFile("R.dsc"), "PRICE = 31"), c.method == "DISCARD")
			}
		})
	}
}

func resolveAll(method string) (clauses string) {
	for _, conflict := range []string{"INSERTROWEXISTS", "UPDATEROWEXISTS", "UPDATEROWMISSING", "DELETEROWEXISTS", "DELETEROWMISSING"} {
		clauses += ", RESOLVECONFLICT (" + conflict + ", (DEFAULT, " + method + "))"
	}
	return clauses
}

func TestAnOverwrittenConflictIsAnExceptionToo(t *testing.T) {
	for conflict, c := range map[string]struct{ target, source, fares string }{
		"UPDATEROWEXISTS":  {"UPDATE D.FARE SET PRICE = 99", "UPDATE S.FARE SET PRICE = 11", "1,11"},
		"UPDATEROWMISSING": {"DELETE FROM D.FARE", "UPDATE S.FARE SET PRICE = 11", "1,11"},
		"DELETEROWEXISTS":  {"UPDATE D.FARE SET PRICE = 99", "DELETE FROM S.FARE", ""},
	} {
		b := fares(t, sim.Switches{})
		b.replicat("R", "aa", compareFares+", RESOLVECONFLICT ("+conflict+", (DEFAULT, OVERWRITE));", fareErrors)
		b.exec(c.target + ";" + c.source)
		b.wantRows("D.FARE", c.fares)
		b.wantRows("K.ERROR", "1,1403")
	}
}

func TestComparingAllColumnsMayNeedThoseOfTheTarget(t *testing.T) {
	for switches, want := range map[sim.Switches][2]string{{}: {}, {TargetOnlyColumnsCompared: true}: {"1,10,-", "OGG-01920"}} {
		b := fares(t, switches)
		b.replicat("R", "aa", compareFares+";")
		b.exec("ALTER TABLE D.FARE ADD COLUMN CABIN TEXT; DELETE FROM S.FARE")
		b.wantRows("D.FARE", want[0])
		b.wantAbend(want[1])
	}
}

func TestADeferredConstraintFailsAtTheCommitAndIsNoException(t *testing.T) {
	for parameter, deferral := range map[string]string{"": "DEFERRABLE INITIALLY DEFERRED", "DBOPTIONS DEFERREFCONST": ""} {
		b := fares(t, sim.Switches{})
		b.exec("DROP TABLE D.SALE; CREATE TABLE D.SALE (ID INTEGER PRIMARY KEY, FARE INTEGER REFERENCES FARE " + deferral + "); DELETE FROM D.FARE")
		b.exec("INSERT INTO S.FARE VALUES (2, 20); COMMIT; INSERT INTO S.SALE VALUES (6, 2), (7, 1); COMMIT; INSERT INTO S.FARE VALUES (3, 30)")
		b.settle()
		b.replicat("R", "aa", parameter, "REPERROR (DEFAULT, EXCEPTION)", "MAP S.*, TARGET D.*"+toErrors+";")
		b.wantAbend("ORA-02091")
		b.wantRows("D.FARE", "2,20")
		b.wantRows("D.SALE", "")
		b.wantRows("K.ERROR", "")

		b.exec("INSERT INTO D.FARE VALUES (1, 10)")
		b.start("R")
		b.wantRows("D.FARE", "1,10 2,20 3,30")
		b.wantRows("D.SALE", "6,2 7,1")
	}
}

func TestTheDiscardFileTheReportAndTheStatisticsAgree(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.replicat("R", "aa", mapFares+", REPERROR (1, DISCARD), REPERROR (1403, IGNORE), REPERROR (2292, EXCEPTION);", fareErrors)
	b.exec(`INSERT INTO D.FARE VALUES (2, 99), (3, 99); DELETE FROM D.FARE WHERE ID = 1; INSERT INTO D.SALE VALUES (7, 2);
		UPDATE S.FARE SET PRICE = 11; INSERT INTO S.FARE VALUES (2, 20), (3, NULL), (4, 40); DELETE FROM S.FARE WHERE ID = 2`)
	b.wantRows("D.FARE", "2,99 3,99 4,40")
	discards := b.discardFile("R.dsc")
	contains(t, discards, "ORA-00001", "Problem replicating S.FARE to D.FARE", `"ID = 2","PRICE = 20"`, `"ID = 3","PRICE = NULL"`)
	equal(t, strings.Count(discards, "Discarding record"), 2)
	equal(t, b.call(200, "POST", "/replicats/R/command", `{"command":"STATS"}`).at("response.replyData.stats.0.operations"),
		`[{"count":3,"operation":"inserts"},{"count":1,"operation":"updates"},{"count":1,"operation":"deletes"},{"count":2,"operation":"discards"},`+
			`{"count":1,"operation":"ignores"},{"count":1,"operation":"exceptions"},{"count":5,"operation":"total"}]`)

	must(t, b.Deployment.Process("R").Stop())
	contains(t, b.report("R"), "From Table S.FARE to D.FARE", "inserts: 3", "discards: 2", "ignores: 1", "exceptions: 1", "From Table S.FARE to K.ERROR")
	b.start("R")
	lacks(t, b.discardFile("R.dsc"), "Discarding")
	equal(t, b.discardFile("R0.dsc"), discards)
}

func TestDiscardFileOptions(t *testing.T) {
	discardOneFareInEachOfTwoLives := func(parameter string) *bench {
		b := fares(t, sim.Switches{})
		b.replicat("R", "aa", parameter, "REPERROR (1, DISCARD)", mapFares+";")
		b.exec("INSERT INTO D.FARE VALUES (2, 99), (3, 99); INSERT INTO S.FARE VALUES (2, 20)")
		b.settle()
		must(t, b.Deployment.Process("R").Stop())
		b.start("R")
		b.exec("INSERT INTO S.FARE VALUES (3, 30), (4, 40)")
		return b
	}
	contains(t, discardOneFareInEachOfTwoLives("DISCARDFILE ./dirrpt/r.dsc, APPEND, MEGABYTES 1").discardFile("R.dsc"), "PRICE = 20", "PRICE = 30")
	lacks(t, discardOneFareInEachOfTwoLives("DISCARDFILE r.dsc, PURGE").discardFile("R.dsc"), "PRICE = 20")

	none := discardOneFareInEachOfTwoLives("NODISCARDFILE")
	none.wantRows("D.FARE", "1,10 2,99 3,99 4,40")
	none.call(404, "GET", "/replicats/R/info/reports/R.dsc", "")

	full := discardOneFareInEachOfTwoLives("DISCARDFILE r.dsc, APPEND, MAXBYTES 750")
	full.wantRows("D.FARE", "1,10 2,99 3,99")
	full.wantAbend("exceeded max bytes (750)")
}

func TestADiscardEventWritesItsRecord(t *testing.T) {
	b := fares(t, sim.Switches{})
	b.replicat("R", "aa", mapFares+", FILTER (ID = 2), EVENTACTIONS (DISCARD);")
	b.exec("INSERT INTO S.FARE VALUES (2, 20)")
	b.wantRows("D.FARE", "1,10")
	contains(t, b.discardFile("R.dsc"), "PRICE = 20")
}
