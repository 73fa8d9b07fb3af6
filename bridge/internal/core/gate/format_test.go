package gate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func readTestdata(name string) []byte {
	return bytes.TrimSpace(testkit.Must(os.ReadFile("testdata/" + name)))
}

func indented(data []byte) string {
	var out bytes.Buffer
	if err := json.Indent(&out, data, "", "  "); err != nil {
		panic(err)
	}
	return out.String()
}

// The files set every field that their kind of gate has. Once a format is released, its files never change.
func TestEveryFormatOpensWhole(t *testing.T) {
	for _, name := range []string{"fenced.json", "plain.json"} {
		want := string(readTestdata("format2/" + name))
		for _, format := range []string{"format1/", "format2/"} {
			state, err := gate.Decode(readTestdata(format + name))
			testkit.OK(t, err)
			testkit.Equal(t, indented(testkit.Must(state.Encode())), want, format+name)
		}
	}
}

func TestAPlanOfFormat1OpensWhole(t *testing.T) {
	stored := readTestdata("format1/plan.json")
	var plan gate.Plan
	testkit.OK(t, json.Unmarshal(stored, &plan))
	testkit.Equal(t, indented(testkit.Must(json.Marshal(plan))), string(stored))
}

// A recorded state is one that the first release wrote in bridge/test/upgrade.
type recorded struct {
	Scenario string
	State    json.RawMessage
}

func recordedStates() (all []recorded) {
	for line := range bytes.Lines(readTestdata("format1/states.jsonl")) {
		var r recorded
		if err := json.Unmarshal(line, &r); err != nil {
			panic(err)
		}
		all = append(all, r)
	}
	return all
}

func TestWhatTheFirstReleaseWroteOpensInEveryStage(t *testing.T) {
	stages := map[gate.Mode]map[gate.Stage]bool{gate.Fenced: {}, gate.Plain: {}}
	for _, r := range recordedStates() {
		state, err := gate.Decode(r.State)
		if err != nil {
			t.Fatalf("%s: %v\n%s", r.Scenario, err, r.State)
		}
		stages[state.Mode()][state.Stage()] = true
		if again := testkit.Must(gate.Decode(testkit.Must(state.Encode()))); !again.SameForOperator(state) {
			t.Errorf("%s: it changes when it is stored:\n%s", r.Scenario, r.State)
		}
	}
	testkit.Equal(t, []int{len(stages[gate.Fenced]), len(stages[gate.Plain])}, []int{8, 10}, "the stages of fenced and plain gates")
}

func TestAStateThatTheStagesCannotRelyOnIsRefused(t *testing.T) {
	const applying = `"stage": "applying", "run": {"id": "A", "ending": "released"`
	for fields, want := range map[string]string{
		`"mode": "open", "stage": "idle"`: `its mode is "open"`,
		`"mode": "plain"`:                 `no stage ""`,
		`"mode": "fenced", "stage": "rebuilding", "run": {"id": "A", "ending": "discarded"}`:  `a fenced gate has no stage "rebuilding"`,
		`"mode": "fenced", "stage": "catching-up", "run": {"id": "A", "ending": "discarded"}`: `with the ending "discarded"`,
		`"mode": "fenced", "stage": "starting"`:                                               `its run is ""`,
		`"mode": "fenced", "stage": "idle", "run": {"id": "A"}`:                               `it is idle, and its run is "A"`,
		`"mode": "fenced", "stage": "held", "run": {"id": "A"}`:                               "no record of the hold",
		`"mode": "plain", "stage": "idle", "fenced": {"marker": 3}`:                           "only the other kind",
		`"mode": "fenced", "stage": "idle", "trail": {"plain": {"unappliedAtJoin": true}}`:    "only the other kind",
		`"mode": "fenced", ` + applying + `}`:                                                 "lacks a position",
		`"mode": "plain", ` + applying + `, "checkedStop": {"known": true}}`:                  "lacks a position",
		`"mode": "fenced", "stage": "idle", "block": {"needsOperator": true}`:                 "no cause",
		`"mode": "fenced", "stage": "idle", "block": {"cause": "missing-marker"}`:             "a gap",
		`"mode": "fenced", "stage": "idle", "call": {"verb": "purge"}`:                        `"purge"`,
	} {
		if _, err := gate.Decode([]byte(`{"format": 2, ` + fields + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
	_, err := gate.Join(gate.Joining{Mode: gate.Plain, Marker: 1}).Encode()
	testkit.ErrorContains(t, err, "not valid")
}
