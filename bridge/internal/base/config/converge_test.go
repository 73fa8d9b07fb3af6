package config

import (
	"fmt"
	"testing"
	"unicode"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestTheDefaultRuleFollowsTheMode(t *testing.T) {
	for want, env := range map[string]vars{
		"converge false": {}, "converge true": {"EBRGATE_CONFLICT": "Converge"},
		"stop false": {"EBRGATE_MODE": "plain"}, "stop true": {"EBRGATE_CONFLICT": "stop"},
	} {
		table := mustLoad(t, "", published, env).Gates[0].Path.Tables[0]
		wantEqual(t, fmt.Sprint(table.Conflict, " ", table.RuleChosen), want)
	}
}

func TestAnotherGatesTableConvergesIfItDoesThere(t *testing.T) {
	c := mustLoad(t, `
gates:
  crew: {user: A, tables: [S.ROSTER]}
  fleet: {user: B, extract: FX, replicat: FR, trail: fi, conflict: overwrite, tables: [S.TAIL]}`)
	wantEqual(t, tableRules(c.Gates[0].Path), []string{"S.ROSTER S converge", "S.TAIL S stop"})
	wantEqual(t, tableRules(c.Gates[1].Path), []string{"S.ROSTER S converge", "S.TAIL S overwrite"})
}

func TestATablesOwnSettings(t *testing.T) {
	c := mustLoad(t, `
gates:
  crew:
    user: A
    leftovers: keep
    tables:
      - {name: crew.duty, key: [crew_id, day], ignore: "loaded_at, note", fire_triggers: yes}
      - {name: CREW.*, target_schema: COPY}
      - {name: CREW.LOG, conflict: stop}`)
	wantEqual(t, tableRules(c.Gates[0].Path), []string{"CREW.DUTY COPY converge", "CREW.* COPY converge", "CREW.LOG COPY stop"})
	wantEqual(t, c.Sources[0].App.Tables[0], Table{
		Schema: "CREW", Name: "DUTY", TargetSchema: "COPY", Key: []string{"CREW_ID", "DAY"}, Ignore: []string{"LOADED_AT", "NOTE"}, FireTriggers: true,
	})
	wantEqual(t, c.Specs("default")[0].KeepLeftovers, true)
	wantEqual(t, mustLoad(t, "", published).Specs("default")[0].KeepLeftovers, false)
	wantEqual(t, mustLoad(t, "", published, vars{"EBRGATE_LEFTOVERS": "keep"}).Specs("default")[0].KeepLeftovers, true)
}

func TestMistakesInATablesOwnSettings(t *testing.T) {
	for gate, want := range map[string]string{
		"tables: {name: S.T, key: [A, a]}":                                             "tables.key: A is listed twice",
		`tables: {name: S.T, key: "A); --"}`:                                           `tables.key: "A); --" is not an Oracle name`,
		"tables: {name: S.T, key: A, ignore: A}":                                       "tables.ignore: A is part of the key",
		"tables: {name: S.T, fire_triggers: maybe}":                                    "tables.fire_triggers: \"maybe\" is neither",
		"tables: [EBRGATE_TARGET.T]":                                                   "schema EBRGATE_TARGET holds",
		"tables: {name: S.T, target_schema: EBRGATE_TARGET}":                           "schema EBRGATE_TARGET holds",
		"tables: [S.*, {name: S.T*, conflict: stop}]":                                  "tables.name: S.T* and S.* can match",
		"leftovers: drop":                                                              `leftovers: "drop" is not a choice`,
		"recorder: EBRAPPR":                                                            "recorder: process EBRAPPR of deployment default is already used",
		"tables: {name: S.T, key: A}}\nsources: {s: {tables: {name: S.T, key: B}}}\n#": "tables.key: S.T already has B",
	} {
		_, err := load(t, "gates:\n  crew: {user: U, "+gate+"}")
		testkit.ErrorContains(t, err, want)
	}
}

func TestRecordersGetNamesOfTheirOwn(t *testing.T) {
	// A site may already use the name that a recorder would get.
	file := "gates:\n  a: {user: A, replicat: CREWR}\n  b: {user: B, extract: CREWRK, replicat: B1, trail: zz}\n"
	for i := range 500 {
		file += fmt.Sprintf("  g%d: {user: U%[1]d, extract: X%[1]d, replicat: HELD%04[1]d, trail: %c%c}\n", i, 'f'+i/26, 'a'+i%26)
	}
	c := mustLoad(t, file)
	seen := map[string]bool{"CREWRK": true}
	for _, spec := range c.Specs("default") {
		name := spec.Recorder.Name
		if err := spec.Recorder.Validate(); err != nil || seen[name] || unicode.IsDigit(rune(name[len(name)-1])) {
			t.Errorf("gate %s has the recorder %q: %v", spec.Gate, name, err)
		}
		seen[name] = true
	}
	// The names are those of live processes, so they must not change with the release or with the other gates.
	wantEqual(t, c.Specs("default")[9].Recorder, replicat("HEKWDIBF"))
	wantEqual(t, mustLoad(t, "", published, vars{"INSTALL_REPLICAT_NAME": "HELD0007"}).Specs("default")[0].Recorder, replicat("HEKWDIBF"))
	wantEqual(t, mustLoad(t, "", published, vars{"EBRGATE_RECORDER_NAME": "keys"}).Specs("default")[0].Recorder, replicat("KEYS"))
	wantEqual(t, mustLoad(t, "", published, vars{"EBRGATE_MODE": "plain"}).Specs("default")[0].Recorder.Name, "")
}
