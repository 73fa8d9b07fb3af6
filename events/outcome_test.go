package events_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/events/eventstest"
)

func throughTheWire(t rapid.TB, o events.Outcome) events.Outcome {
	body, err := o.Encode()
	if err != nil {
		t.Fatal(err)
	}
	readBySDK(t, body)
	if o, err = events.DecodeOutcome(body); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestOutcomeSurvivesTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := eventstest.Outcome(t)
		if diff := cmp.Diff(want, throughTheWire(t, want)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAGateCanAlwaysSayThatItIsBlocked(t *testing.T) {
	blocked := events.Outcome{ID: "1", Kind: events.Blocked, Gate: "default", Deployment: "eu", Cause: events.Abended, Reason: "it abended"}

	long := blocked
	long.Detail = slices.Repeat([]string{"OGG-01296 Error mapping " + strings.Repeat("x", 80)}, 5000)
	got := throughTheWire(t, long)
	if got.Reason != long.Reason || got.Detail[0] != long.Detail[0] || got.Detail[len(got.Detail)-1] != "… and 4744 more lines" {
		t.Errorf("got reason %q and %d lines ending in %q", got.Reason, len(got.Detail), got.Detail[len(got.Detail)-1])
	}

	worst, text := blocked, strings.Repeat("<\x00\xff", 30_000)
	worst.Reason, worst.User, worst.Edition, worst.Causation, worst.Detail = text, text, text, text, slices.Repeat([]string{text}, 9)
	worst.StartedBy, worst.EndedBy, worst.Note, worst.Resumes = text, text, text, events.RunID(text)
	worst.Audit = &events.Audit{Tables: map[string]events.Changes{}}
	for i := range 1000 {
		name := fmt.Sprint(i, strings.Repeat("<", 120))
		worst.Tables[name+"."+name], worst.Resumed = events.Changes{}, append(worst.Resumed, events.RunID(name))
	}
	worst.Resolution = &events.Resolution{Action: events.Retry, By: text, Reason: text}
	if got := throughTheWire(t, worst); got.Cause != events.Abended || !strings.HasSuffix(got.Reason, "…") || got.Causation != "" {
		t.Errorf("got %.300v", got)
	}
	if worst.Resolution.By != text || worst.Detail[0] != text {
		t.Error("Encode changed its caller's outcome")
	}
}

func TestAnOutcomeWithManyTablesFitsAndSaysWhatItLacks(t *testing.T) {
	const tables = 10_000
	name := func(i int) string { return fmt.Sprintf("RESERVATIONS.TABLE_%d", i) }
	o := events.Outcome{ID: "1", Kind: events.Released, Gate: "crew", Deployment: "eu", Run: "R", Window: events.Window{Note: "CHG-1"}}
	o.Audit = &events.Audit{Verified: true, Repaired: 7, Tables: map[string]events.Changes{}}
	for i := range tables {
		o.Tables[name(i)] = events.Changes{Updated: int64(i)}
	}
	got := throughTheWire(t, o)
	kept := len(got.Tables)
	if kept < 100 || int(got.TablesOmitted) != tables-kept || !got.Verified || got.Repaired != 7 || got.Note != o.Note {
		t.Fatalf("kept %d tables: %.300v", kept, *got.Audit)
	}
	for i := tables - kept; i < tables; i++ {
		if got.Tables[name(i)] != o.Tables[name(i)] {
			t.Fatalf("%s is among the busiest, and came back as %+v", name(i), got.Tables[name(i)])
		}
	}
	if len(o.Tables) != tables || o.TablesOmitted != 0 {
		t.Error("Encode changed its caller's outcome")
	}
}

func TestAnOutcomeOfTheFirstReleaseIsUnchanged(t *testing.T) {
	const data = `{"gate":"crew","deployment":"eu","run":"R","user":"CREW","startScn":"5","endScn":"9"}`
	o, err := events.DecodeOutcome([]byte(`{"specversion":"1.0","id":"1","source":"/ebrgate/deployments/eu/gates/crew",` +
		`"type":"ebrgate.gate.released.v1","data":` + data + `}`))
	if err != nil || o.Audit != nil {
		t.Fatalf("got %+v, %v", o, err)
	}
	if body, err := o.Encode(); err != nil || !strings.Contains(string(body), `"data":`+data) {
		t.Errorf("it was written again as %s, %v", body, err)
	}
}

func TestSubjects(t *testing.T) {
	const key = "ba7816bf8f01cfea414140de5dae2223" // SHA-256 of "abc", cut in half
	for _, c := range [][2]string{
		{events.OutcomeFilter{}.Subject(), "ebrgate.outcome.*.*.*.*"},
		{events.OutcomeFilter{Gate: "crew", Run: "abc"}.Subject(), "ebrgate.outcome.*.crew.*." + key},
		{events.Outcome{Deployment: "eu", Gate: "crew", Kind: events.Held, Run: "abc"}.Subject(), "ebrgate.outcome.eu.crew.held." + key},
		{events.Outcome{Deployment: "eu", Gate: "crew", Kind: events.Alert}.Subject(), "ebrgate.outcome.eu.crew.alert.none"},
		{events.InstallSubject("crew", "ems"), "ebrgate.install.crew.ems"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestRunIDsStayTextOnATerminal(t *testing.T) {
	for run, want := range map[events.RunID]string{"RUN_1.2-é": "RUN_1.2-é", "": `""`, `a "b"`: `"a \"b\""`, "a\u202eb": `"a\u202eb"`} {
		if got := run.Display(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzDecodeOutcome(f *testing.F) {
	for seed := range 8 {
		body, _ := rapid.Custom(eventstest.Outcome).Example(seed).Encode()
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		o, err := events.DecodeOutcome(body)
		if err != nil || len(body) > events.MaxSize/8 { // escaping may take a larger one past the limit
			return
		}
		if body, err = o.Encode(); err != nil {
			t.Fatal(err)
		}
		if again, err := events.DecodeOutcome(body); err != nil || again.Subject() != o.Subject() || again.ID != o.ID || again.EndSCN != o.EndSCN {
			t.Fatalf("%+v came back as %+v, %v", o, again, err)
		}
	})
}
