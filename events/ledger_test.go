package events_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/events"
)

const installer = "CREW_INSTALL"

func newLedger(t rapid.TB) *events.Ledger {
	l, err := events.NewLedger("eu", map[events.Gate]string{"crew": installer, "fleet": "FLEET_INSTALL"})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func outcome(kind events.OutcomeKind, run events.RunID, start, end events.SCN) events.Outcome {
	return events.Outcome{Kind: kind, Gate: "crew", Deployment: "eu", Run: run, Window: events.Window{User: installer, StartSCN: start, EndSCN: end}}
}

func TestClassify(t *testing.T) {
	partial, elsewhere, otherDatabase := outcome(events.Released, "C", 300, 400), outcome(events.Released, "G", 800, 900), outcome(events.Released, "X", 1, 50)
	partial.Partial, elsewhere.Deployment, otherDatabase.Gate = true, "us", "cargo"
	renamed := outcome(events.Released, "E", 600, 650)
	renamed.User = "OLD_INSTALL"
	l := newLedger(t)
	for _, o := range []events.Outcome{
		outcome(events.Released, "A", 99, 150), outcome(events.Discarded, "B", 200, 250), partial, outcome(events.Discarded, "D", 500, 0),
		renamed, outcome(events.Blocked, "F", 700, 750), outcome(events.Held, "G", 800, 0), elsewhere, otherDatabase,
		outcome(events.Rejected, "R", 160, 190), outcome(events.Released, "no SCNs", 0, 0),
	} {
		l.Record(o)
	}
	for _, c := range []struct {
		why, user, scn string
		class          events.Class
		run            events.RunID
	}{
		{"the application, in a run", "CREW_APP", "220", events.ClassApplication, ""},
		{"the application needs no SCN", "CREW_APP", "", events.ClassApplication, ""},
		{"no user", "", "120", events.ClassUnknown, ""},
		{"a lost user", "UNKNOWN", "120", events.ClassUnknown, ""},
		{"another letter case", "crew_install", "120", events.ClassUnknown, ""},
		{"no SCN", installer, "", events.ClassUnknown, ""},
		{"another database's run", installer, "20", events.ClassUnknown, ""},
		{"the start is outside", installer, "99", events.ClassUnknown, ""},
		{"compared as numbers", installer, "100", events.ClassReleased, "A"},
		{"the end is inside", installer, "150", events.ClassReleased, "A"},
		{"between runs", installer, "170", events.ClassUnknown, ""},
		{"rolled back", installer, "201", events.ClassDiscarded, "B"},
		{"partly skipped", installer, "350", events.ClassUnknown, "C"},
		{"settled with no end", installer, "550", events.ClassUnknown, ""},
		{"an earlier installer", "OLD_INSTALL", "620", events.ClassReleased, "E"},
		{"not that run's user", installer, "620", events.ClassUnknown, ""},
		{"blocked", installer, "720", events.ClassHeld, "F"},
		{"released only elsewhere", installer, "850", events.ClassHeld, ""},
		{"another gate's installer", "FLEET_INSTALL", "120", events.ClassUnknown, ""},
	} {
		got := l.Classify(events.Change{User: c.user, CommitSCN: c.scn, Snapshot: "false"})
		if got.Class != c.class || got.Run != c.run || (got.Reason != "") != (c.class == events.ClassUnknown) {
			t.Errorf("%s: got %+v, want %s %s", c.why, got, c.class, c.run)
		}
	}
	if got := l.Classify(events.Change{User: "CREW_APP", Snapshot: "incremental"}); got.Class != events.ClassUnknown {
		t.Errorf("a snapshot row: got %+v", got)
	}
}

// Whichever outcomes have arrived, in whatever order, a final verdict is the true
// one; and once all have arrived, every change of a run has it.
func TestTheLedgerNeverGuesses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var outcomes []events.Outcome
		var end events.SCN
		truth := map[events.SCN]events.Verdict{}
		for i := range rapid.IntRange(1, 6).Draw(t, "runs") {
			run, start := events.RunID(fmt.Sprint(i)), end+events.SCN(rapid.IntRange(1, 3).Draw(t, "gap"))
			end = start + events.SCN(rapid.IntRange(1, 3).Draw(t, "length"))
			fate := rapid.SampledFrom([]events.OutcomeKind{events.Released, events.Discarded}).Draw(t, "fate")
			outcomes = append(outcomes, outcome(events.Held, run, start, 0), outcome(events.Blocked, run, start, end), outcome(fate, run, start, end))
			for scn := start + 1; scn <= end; scn++ {
				truth[scn] = events.Verdict{Class: events.Class(fate), Gate: "crew", Run: run}
			}
		}
		l := newLedger(t)
		arrivals := rapid.Permutation(append(outcomes, outcomes...)).Draw(t, "arrivals")
		for i, o := range arrivals {
			l.Record(o)
			for scn := range end + 3 {
				got, want := l.Classify(events.Change{User: installer, CommitSCN: scn.String()}), truth[scn]
				undecided := got.Class == events.ClassHeld || got.Class == events.ClassUnknown
				if got != want && (!undecided || i == len(arrivals)-1 && want.Run != "") {
					t.Fatalf("SCN %d after %d outcomes: got %+v, want %+v", scn, i+1, got, want)
				}
			}
		}
	})
}

func TestAResumedRunIsReleasedWithItsResumer(t *testing.T) {
	run := func(kind events.OutcomeKind, id, resumes events.RunID, start events.SCN) events.Outcome {
		o := outcome(kind, id, start, start+5)
		o.Resumes = resumes
		return o
	}
	partial, byOperator, otherGate := run(events.Released, "G", "F", 70), run(events.Released, "I", "", 90), run(events.Released, "X", "D", 200)
	partial.Partial, byOperator.Audit, otherGate.Gate, otherGate.User = true, &events.Audit{Resumed: []events.RunID{"H"}}, "fleet", "FLEET_INSTALL"
	outcomes := []events.Outcome{
		run(events.Discarded, "A", "", 10), run(events.Discarded, "B", "A", 20), run(events.Held, "C", "B", 30), run(events.Released, "C", "B", 30),
		run(events.Discarded, "D", "E", 40), run(events.Discarded, "E", "D", 50), otherGate, // D cannot have resumed a later run
		run(events.Discarded, "F", "", 60), partial, run(events.Discarded, "H", "", 80), byOperator, run(events.Blocked, "J", "E", 100),
	}
	rapid.Check(t, func(t *rapid.T) {
		l := newLedger(t)
		for _, o := range rapid.Permutation(append(outcomes, outcomes...)).Draw(t, "arrivals") {
			l.Record(o)
		}
		for scn, want := range map[string]string{
			"11": "A released C", "21": "B released C", "31": "C released ", "41": "D discarded ", "51": "E discarded ", "61": "F unknown G", "81": "H released I",
		} {
			v := l.Classify(events.Change{User: installer, CommitSCN: scn})
			if got := fmt.Sprintf("%s %s %s", v.Run, v.Class, v.ResumedBy); got != want {
				t.Fatalf("SCN %s: got %q, want %q", scn, got, want)
			}
		}
	})
}

func TestALedgerMustKnowItsInstallers(t *testing.T) {
	for _, installers := range []map[events.Gate]string{nil, {"crew": ""}, {"Crew": "A"}, {"crew": "A", "fleet": "A"}} {
		if _, err := events.NewLedger("eu", installers); err == nil {
			t.Errorf("took %v", installers)
		}
	}
}

func TestDecodeChange(t *testing.T) {
	const value = `{"op":"u","after":{"ID":1},"source":{"scn":"5","commit_scn":"7","user_name":"CREW_APP","snapshot":"false"}}`
	app := events.Change{User: "CREW_APP", CommitSCN: "7", Snapshot: "false"}
	for text, want := range map[string]events.Change{
		value: app,
		`{"schema":{"type":"struct"},"payload":` + value + `}`: app,
		`{"source":{"user_name":null,"commit_scn":null}}`:      {},
	} {
		if got, err := events.DecodeChange([]byte(text)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{``, `null`, `{"ID":1}`, `{"source":"web"}`} {
		if got, err := events.DecodeChange([]byte(text)); err == nil {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func ExampleLedger() {
	ledger, err := events.NewLedger("eu", map[events.Gate]string{"crew": "CREW_INSTALL"})
	if err != nil {
		panic(err)
	}
	change, err := events.DecodeChange([]byte(`{"op": "u", "source": {"user_name": "CREW_INSTALL", "commit_scn": "1040"}}`))
	if err != nil {
		panic(err)
	}
	fmt.Println(ledger.Classify(change).Class)

	run := events.Outcome{Kind: events.Held, Deployment: "eu", Gate: "crew", Run: "RUN_001", Window: events.Window{StartSCN: 1000}}
	ledger.Record(run)
	fmt.Println(ledger.Classify(change).Class)

	run.Kind, run.EndSCN = events.Discarded, 1100
	ledger.Record(run)
	fmt.Println(ledger.Classify(change).Class)
	// Output:
	// unknown
	// held
	// discarded
}
