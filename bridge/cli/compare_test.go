package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// sql runs a script in which S. and T. are the source's and the target's schema. No Extract captures it.
func (sh shell) sql(script string) {
	sh.t.Helper()
	session := sh.DB.Session(sim.DBA)
	sh.OK(session.SetTag("01"))
	sh.OK(session.Exec(strings.NewReplacer(" S.", " "+sim.SourceSchema+".", " T.", " "+sim.TargetSchema+".").Replace(script)))
}

func (sh shell) wantEqualRows(table string) {
	sh.t.Helper()
	testkit.Equal(sh.t, simtest.Rows(sh.t, sh.DB, sim.TargetSchema+"."+table), simtest.Rows(sh.t, sh.DB, sim.SourceSchema+"."+table), table)
}

func setUpShell(t *testing.T) shell {
	sh := newShell(t, gate.Fenced).with("EBR_TABLE=*")
	sh.want(exitDone, "", "setup")
	return sh
}

func TestDiffPrintsCountsSamplesAndWhatItCouldNotCompare(t *testing.T) {
	t.Parallel()
	sh := setUpShell(t)
	sh.sql(`CREATE TABLE S.FARE (ID INTEGER PRIMARY KEY, NOTE TEXT, RULES XMLTYPE, TAX NUMBER(9,2));
		CREATE TABLE T.FARE (ID INTEGER PRIMARY KEY, NOTE TEXT, RULES XMLTYPE);
		INSERT INTO S.FARE (ID, NOTE) VALUES (1, 'it''s' || char(27) || '[2J' || char(10)), (2, 'NULL'), (3, printf('%.100c', 'x') || 'a');
		INSERT INTO T.FARE (ID, NOTE) VALUES (1, NULL), (3, printf('%.100c', 'x') || 'b'), (4, NULL)`)
	const alter = `ALTER TABLE "SRCMIRROR_OCIGGLL"."FARE" ADD ("TAX" NUMBER(9,2))`
	testkit.Equal(t, sh.want(exitBlocked, "", "diff").stdout, `At deployment default:
SRC_OCIGGLL.EBR_ORDER_DEMO to SRCMIRROR_OCIGGLL.EBR_ORDER_DEMO: equal, 0 rows
SRC_OCIGGLL.FARE to SRCMIRROR_OCIGGLL.FARE: 3 rows on the source, 3 on the target
  Rows that differ: 1 missing on the target, 2 with other values, 1 only on the target
  By column: NOTE 2
    missing on the target: ID=2, NOTE='NULL'
    with other values: ID=1
      NOTE: source 'it''s\x1b[2J\n', target NULL
    with other values: ID=3
      NOTE: source ...'xxxxxxxxxxxxxxxxxxxxa', target ...'xxxxxxxxxxxxxxxxxxxxb'
    only on the target: ID=4, NOTE=NULL
  The target lacks column TAX: `+alter+`;
  Column RULES cannot be compared: it is XMLTYPE on the source and XMLTYPE on the target

Source and target differ in 4 rows.
`)

	lines := strings.Split(strings.TrimSpace(sh.want(exitBlocked, "", "diff", "--json", "--table", "fare").stdout), "\n")
	testkit.Equal(t, len(lines), 6)
	for _, line := range lines {
		testkit.Equal(t, json.Valid([]byte(line)), true, line)
	}
	testkit.Contains(t, strings.Join(lines, "\n"), `"inserts":1,"updates":2,"deletes":1,"byColumn":{"NOTE":2}`, `{"type":"summary","deployment":"default","agree":false}`,
		`"op":"update","certainty":"confirmed","key":{"ID":"1"},"columns":["NOTE"],"source":{"ID":"1","NOTE":"it's\u001b[2J\n"},"target":{"ID":"1","NOTE":null}}`)

	sh.sql(alter)
	sh.want(exitDone, "Repaired 4 rows", "repair", "--table", "FARE", "--ignore", "RULES", "--reason", "why", "-y")
	sh.want(exitBlocked, "not everything was compared", "diff")
	sh.want(exitDone, "agree", "diff", "--table", "FARE", "--ignore", "RULES")
}

func TestRepairShowsItsPlanAsksAndLogs(t *testing.T) {
	t.Parallel()
	sh := setUpShell(t)
	sh.sql("INSERT INTO T.EBR_ORDER_DEMO (ORDER_ID, STATUS_TEXT) VALUES (1, 'old')")
	sh.want(exitUsage, "--reason is needed", "repair", "-y")
	sh.want(exitBlocked, "Plan for the target's rows: 1 to delete.", "repair", "--dry-run", "-y")
	sh.typing("").want(exitFailed, "nothing was written", "repair", "--reason", "why")
	sh.typing("no\n").want(exitFailed, "Go ahead?", "repair", "--reason", "why")
	testkit.Equal(t, len(simtest.Rows(t, sh.DB, sim.TargetTable)), 1)

	sh.typing("y\n").want(exitDone, "1 deleted", "repair", "--reason", "CHG-1; it's late")
	sh.wantEqualRows(sim.OrdersTable)
	log := simtest.Rows(t, sh.DB, sim.RepairLog)
	testkit.Equal(t, len(log), 1)
	testkit.Equal(t, log[0]["REASON"], "CHG-1; it's late")
	testkit.Contains(t, log[0]["OLD_VALUES"].(string), `"STATUS_TEXT":"old"`)
	sh.want(exitDone, "agree", "repair", "--reason", "again")
}

func TestRepairOfASchemaWithKeysOfEveryKind(t *testing.T) {
	t.Parallel()
	sh := setUpShell(t)
	tables := map[string]string{
		"FLIGHT": "CODE CHAR(6), DAY_OF DATE, GATE TEXT UNIQUE, PRIMARY KEY (CODE, DAY_OF)",
		"BOOKING": "ID INTEGER PRIMARY KEY, CODE CHAR(6), DAY_OF DATE, SOLD TIMESTAMP, TICKET BLOB, NOTE CLOB, " +
			"FOREIGN KEY (CODE, DAY_OF) REFERENCES FLIGHT ON DELETE CASCADE",
		"JOURNAL": "LINE TEXT",
	}
	for name, columns := range tables {
		sh.OK(sh.AddTable(name, columns))
	}
	sh.sql(`INSERT INTO S.FLIGHT VALUES ('A,1', '2027-01-01', 'G1'), ('B2', '2027-01-01', 'G2'), ('NEW', '2027-01-02', NULL);
		INSERT INTO T.FLIGHT VALUES ('A,1', '2027-01-01', 'G2'), ('B2', '2027-01-01 00:00:00', 'G1'), ('OLD', '2027-01-02', NULL);
		INSERT INTO S.BOOKING VALUES (1, 'NEW', '2027-01-02', '2027-01-01 10:00:00.25', randomblob(100000), '東京');
		INSERT INTO T.BOOKING VALUES (2, 'OLD', '2027-01-02', NULL, NULL, NULL);
		INSERT INTO S.JOURNAL VALUES ('twice'), ('twice')`)
	sh.want(exitBlocked, "differ in 1 row.", "diff", "--table", "FLIGHT", "--row", `"A,1",2027-01-01`)
	sh.want(exitUsage, "a value for each of CODE,DAY_OF", "diff", "--table", "FLIGHT", "--row", "B2")

	sh.want(exitBlocked, "(2 copies)", "repair", "--reason", "why", "-y")
	sh.wantEqualRows("FLIGHT")
	sh.wantEqualRows("BOOKING")
	testkit.Equal(t, len(simtest.Rows(t, sh.DB, sim.TargetSchema+".JOURNAL")), 0)
}

// An answer is an operator who does something before saying yes.
type answer func()

func (a answer) Read(p []byte) (int, error) {
	a()
	return copy(p, "y\n"), io.EOF
}

// The run changes a row that the plan would insert. It may also have ended by the time of the write.
func TestARunThatStartsInARepairStopsIt(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		for _, ends := range []bool{false, true} {
			sh := servedShell(t, mode)
			sh.sql("INSERT INTO S.EBR_ORDER_DEMO (ORDER_ID) VALUES (1), (2)")
			sh.stdin = answer(func() {
				run := sh.Gate("default").Begin("A")
				simtest.SetText(t, sh.DB, sim.InstallUser, 1, "held")
				if ends {
					run.Rollback().Await(events.Discarded)
				}
			})
			sh.want(exitBlocked, "repair refuses", "repair", "--reason", "why", "--copy-leftovers")
			testkit.Equal(t, len(simtest.Rows(t, sh.DB, sim.TargetTable)), 0)
		}
	})
}

func TestAnApplicationChangeDuringTheQuestionStays(t *testing.T) {
	t.Parallel()
	sh := setUpShell(t)
	sh.sql("INSERT INTO S.EBR_ORDER_DEMO (ORDER_ID, STATUS_TEXT) VALUES (1, 'old'); INSERT INTO T.EBR_ORDER_DEMO (ORDER_ID) VALUES (1)")
	sh.stdin = answer(func() { simtest.SetText(t, sh.DB, sim.AppUser, 1, "newer") })
	sh.want(exitDone, "", "repair", "--reason", "why")
	sh.wantEqualRows(sim.OrdersTable)
}

func TestAPasswordInAURLReachesNoOutput(t *testing.T) {
	t.Parallel()
	sh := newShell(t, gate.Fenced)
	simulated := strings.Replace(sh.DSN, "//", "//"+sim.BridgeUser+":hunter2@", 1)
	notPostgreSQL := strings.Replace(simulated, "sim:", "postgres:", 1)
	for _, args := range [][]string{
		{"--source", simulated, "--target", simulated, "--table", "T"},
		{"--source", notPostgreSQL + "?connect_timeout=1", "--target", simulated, "--table", "T"},
		{"--source", notPostgreSQL + "?sslmode=nonsense", "--target", simulated, "--table", "T"},
		{"--source", simulated, "--table", "T"},
		{"--source", simulated, simulated},
		{"--source", "--target", simulated},
		{"--table", simulated},
	} {
		got := sh.do(append([]string{"diff"}, args...)...)
		if got.code != exitFailed && got.code != exitUsage || strings.Contains(got.stdout+got.stderr, "hunter2") {
			t.Errorf("%q: %+v", args, got)
		}
	}
}
