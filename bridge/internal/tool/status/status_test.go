package status_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func running(run events.RunID, phase gate.Phase) gate.State {
	return gate.State{Format: gate.Format, Mode: gate.Fenced, Run: gate.Run{ID: run, Phase: phase, Since: noon, Held: true}}
}

func abended(run events.RunID) gate.State {
	s := running(run, gate.Releasing)
	s.Run.Judged.Known = true
	s.Block = gate.Block{Problem: gate.Problem{Cause: events.Abended, Reason: "it abended"}, Since: noon, Sticky: true}
	return s
}

func TestPrint(t *testing.T) {
	hostile, slow := abended("B"), running("C", gate.Releasing)
	hostile.Block.Detail = []string{"\x1b[2Jbad\nnext: rm"}
	slow.Waiting, slow.Run.Progress = "it to apply", gate.Progress{Position: gg.Position{Sequence: 2, Offset: 70}, At: noon}
	facts := []status.Facts{
		{Gate: "a", Deployment: "d", Record: journal.Record{State: running("it's\u202e", gate.Held)}},
		{Gate: "b", Deployment: "d", Record: journal.Record{State: hostile}},
		{Gate: "c", Deployment: "d", Record: journal.Record{State: slow}, Actuator: true},
	}
	var out strings.Builder
	testkit.OK(t, status.Print(&out, status.Views(facts), noon.Add(90*time.Second)))
	for _, want := range []string{
		"LAST RUN\nb     d           fenced  blocked    B             1m30s  none      -\n",
		`held       "it's\u202e"`,
		"  blocked (abended): it abended\n    " + `\x1b[2Jbad\nnext: rm` + "\n    what to do: docs/runbook.md#abended\n  waiting for an operator\n  next: ebrgate resolve retry --gate b --deployment d\n",
		"or:   EBRGATE_DEPLOYMENT=d ebrgate actuator",
		`next: ebrgate mark complete --gate a --run 'it'\''s'$'\342\200\256''' --wait`,
		"waiting for it to apply\n  at trail position " + slow.Run.Progress.Position.String(),
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestTheUsualStepIsFirst(t *testing.T) {
	early := running("A", gate.Starting)
	early.Run.Held, early.Block.Cause = false, events.BeforeCapture
	tainted := running("B", gate.Starting)
	tainted.Run.Held, tainted.Block.Cause = false, events.StrayChanges
	for want, facts := range map[string]status.Facts{
		"EBRGATE_DEPLOYMENT=d ebrgate drill --finish --gate g": {Record: journal.Record{State: running(status.DrillPrefix+"1", gate.Held)}, Actuator: true},
		"ebrgate mark rollback --gate g --run A --wait":        {Record: journal.Record{State: early}, Actuator: true},
		"ebrgate mark rollback --gate g --run B --wait":        {Record: journal.Record{State: tainted}, Actuator: true},
		"EBRGATE_DEPLOYMENT=d ebrgate actuator":                {},
	} {
		facts.Gate, facts.Deployment = "g", "d"
		if next := facts.View().Next; len(next) == 0 || next[0].Command != want {
			t.Errorf("got %q, want %q first", next, want)
		}
	}
}

// store appends a state and returns the gate as it then stands.
func store(t *testing.T, j journal.Journal, s gate.State) status.Facts {
	t.Helper()
	record, err := j.Load(t.Context())
	if !errors.Is(err, bus.ErrNotSetUp) {
		testkit.OK(t, err)
	}
	testkit.Must(j.Append(t.Context(), record.Seq, journal.Entry{State: s}))
	return load(t, j)
}

func load(t *testing.T, j journal.Journal) status.Facts {
	t.Helper()
	facts, err := status.Load(t.Context(), j)
	testkit.OK(t, err)
	return facts
}

func TestAResolutionAppliesOnlyToWhatWasShown(t *testing.T) {
	b := bustest.Start(t).Connect()
	j := journal.Of(b, "d", "g")
	skip := status.Request{Shown: store(t, j, abended("A")), Resolution: events.Resolution{Action: events.Skip, By: "dba", Reason: "why"}}
	store(t, j, abended("B"))
	if err := skip.Record(t.Context(), b); !errors.Is(err, status.ErrChanged) || load(t, j).Record.State.Run.Skipping {
		t.Fatalf("a decision on run A reached run B: %v", err)
	}

	skip.Shown = load(t, j)
	takenOver := abended("B")
	takenOver.Owner = "standby"
	store(t, j, takenOver)
	testkit.OK(t, skip.Record(t.Context(), b))
	if s := load(t, j).Record.State; !s.Run.Skipping || s.Blocked() || s.Owner != "standby" {
		t.Errorf("got %+v", s)
	}
	if err := skip.Record(t.Context(), b); !errors.Is(err, status.ErrChanged) {
		t.Errorf("a repeat gave %v", err)
	}
}

func TestAnActuatorsNextRecordEndsARetirement(t *testing.T) {
	b := bustest.Start(t).Connect()
	j := journal.Of(b, "d", "g")
	retire := status.Request{Shown: store(t, j, running("A", gate.Held)), Resolution: events.Resolution{Action: journal.Retire, By: "dba", Reason: "gone"}}
	testkit.OK(t, retire.Record(t.Context(), b))
	retired := load(t, j)
	if got := retired.View(); got.State != status.Retired || got.Next != nil {
		t.Errorf("got %+v", got)
	}
	if got := store(t, j, retired.Record.State).View(); got.State != "held" {
		t.Errorf("got %+v", got)
	}
}

func TestAnUnreadableJournalHidesNoOther(t *testing.T) {
	b := bustest.Start(t).Connect()
	store(t, journal.Of(b, "d", "a"), running("A", gate.Held))
	store(t, journal.Of(b, "d", "z"), gate.State{Format: gate.Format + 1})
	facts, err := status.Read(t.Context(), b, status.Filter{})
	if v := status.Views(facts); err != nil || len(v) != 2 || v[0].State != status.Unreadable || !strings.Contains(v[0].Waiting, "upgrade") || v[1].Run != "A" {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestChooseNeverGuesses(t *testing.T) {
	facts := func(g events.Gate, s gate.State) status.Facts {
		return status.Facts{Gate: g, Record: journal.Record{State: s}}
	}
	a, b, c := facts("a", running("A", gate.Held)), facts("b", abended("B")), facts("c", abended("C"))
	for i, test := range []struct {
		all    []status.Facts
		run    events.RunID
		action events.Action
		want   events.Gate
	}{
		{nil, "", events.Retry, ""},
		{[]status.Facts{a, b}, "", events.Retry, "b"},
		{[]status.Facts{a, b}, "", journal.Retire, ""},
		{[]status.Facts{a, b, c}, "", events.Retry, ""},
		{[]status.Facts{a, b, c}, "C", events.Retry, "c"},
		{[]status.Facts{b}, "C", events.Retry, ""},
	} {
		if got, err := status.Choose(test.all, test.run, test.action); got.Gate != test.want || (err == nil) != (test.want != "") {
			t.Errorf("case %d: got %q, %v", i, got.Gate, err)
		}
	}
}
