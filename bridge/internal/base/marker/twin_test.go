package marker

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/gg/sim"
)

var (
	sqlConstant = regexp.MustCompile(`(c_\w+) +CONSTANT PLS_INTEGER := -?(\d+);`)
	sqlRaise    = regexp.MustCompile(`(?s)RAISE_APPLICATION_ERROR\((c_\w+),\s*(.*?)\);\n`)
	sessionID   = regexp.MustCompile(`\d+,\d+,@\d+`)
)

// packageErrors is every error that package.sql can raise, with these values for the expressions in its texts.
func packageErrors(t *testing.T, values map[string]string) (all []string) {
	source := testkit.RepoFile(t, "deploy/oracle/package.sql")
	for _, m := range sqlConstant.FindAllStringSubmatch(source, -1) {
		values[m[1]] = m[2]
	}
	for _, m := range sqlRaise.FindAllStringSubmatch(source, -1) {
		text := "ORA-" + values[m[1]] + ": "
		for term := range strings.SplitSeq(m[2], "||") {
			term = strings.TrimSpace(term)
			value, known := values[term]
			if literal, ok := strings.CutPrefix(term, "'"); ok {
				value = strings.ReplaceAll(strings.TrimSuffix(literal, "'"), "''", "'")
			} else if !known {
				t.Fatalf("give this test a value for %s", term)
			}
			text += value
		}
		all = append(all, text)
	}
	testkit.Equal(t, len(all), strings.Count(source, "RAISE_APPLICATION_ERROR"))
	return all
}

func TestSimulatorRaisesThePackagesErrors(t *testing.T) {
	db := newSimSite(t).db
	db.AddUser(sim.User{Name: "OPERATOR", Operator: true})
	testkit.OK(t, errors.Join(db.AddGate("crew", "CREW"), db.AddGate("fleet", "FLEET"), db.Exec("CREATE TABLE CREW.T (ID INTEGER PRIMARY KEY)")))
	crew := db.Session("CREW")

	var got []string
	refused := func(rule Rule, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*Refusal](explain(err)); !ok || refusal.Rule != rule {
			t.Fatalf("got %v, want ORA-%d", err, rule)
		}
		got = append(got, sessionID.ReplaceAllString(err.Error(), "SESSION"))
	}
	refused(BadRunID, crew.Mark(sim.Start, "", ""))
	refused(BadRunID, crew.Mark(sim.Start, "\t", ""))
	refused(UnknownGate, db.Session("OPERATOR").Mark(sim.Start, "this", ""))
	refused(UnknownGate, crew.Mark(sim.Start, "this", strings.Repeat("g", 65)))
	refused(NotAllowed, db.Session("FLEET").Mark(sim.Start, "this", "crew"))

	other := db.Session("CREW")
	other.Begin()
	testkit.OK(t, other.Exec("INSERT INTO CREW.T VALUES (1)"))
	refused(CallerBusy, other.Mark(sim.Start, "this", ""))
	refused(InstallerBusy, crew.Mark(sim.Start, "this", ""))
	other.Rollback()
	testkit.OK(t, other.SetTag("01"))
	refused(Tagged, other.Mark(sim.Start, "this", ""))

	testkit.OK(t, crew.Mark(sim.Start, "earlier", ""))
	refused(OtherRunOpen, crew.Mark(sim.Start, "this", ""))
	refused(NotStarted, crew.Mark(sim.Complete, "this", ""))
	testkit.OK(t, errors.Join(crew.Mark(sim.Rollback, "earlier", ""), crew.Mark(sim.Start, "this", ""), crew.Mark(sim.Complete, "this", "")))
	refused(Contradiction, crew.Mark(sim.Rollback, "this", ""))
	refused(RunIDUsed, crew.Mark(sim.Start, "this", ""))
	refused(BadNote, crew.Exec("EXEC ebrgate.install.started('next', note => :1)", "\t"))
	refused(NotResumable, crew.Exec("EXEC ebrgate.install.started('next', resumes => 'this')"))
	refused(NotAllowed, crew.Exec("EXEC ebrgate.install.send_watermark('crew')"))

	testkit.OK(t, db.AddGate("cabin", "CABIN"))
	cabin := db.Session("CABIN")
	testkit.OK(t, cabin.Mark(sim.Start, "this", ""))
	refused(Contradiction, cabin.Exec("EXEC ebrgate.install.started('this', NULL, 'CHG-1')"))

	account{login: Login{DSN: testkit.Must(db.Listen()), User: "CREW"}}.ownSession(t)
	testkit.OK(t, errors.Join(crew.Mark(sim.Start, "last", ""), crew.Mark(sim.Rollback, "last", "")))
	refused(InstallerBusy, crew.Mark(sim.Start, "next", ""))
	db.HoldMarkerLock(true)
	refused(NoLock, crew.Mark(sim.Start, "next", ""))

	want := packageErrors(t, map[string]string{
		"p_run": "this", "l_last.run_id": "earlier", "l_end": "COMPLETE", "p_gate.name": "crew", "p_gate.install_user": "CREW",
		"SUBSTR(p_name, 1, 64)": strings.Repeat("g", 64), "busy.session_id": "SESSION",
		"alive.session_id": "SESSION", "p_last.run_id": "last", "SUBSTR(p_resumes, 1, 128)": "this",
		"l_status": "1", // DBMS_LOCK's time-out
	})
	testkit.Equal(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
