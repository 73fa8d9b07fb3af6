package resolve_test

import (
	"errors"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/gatetest"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/resolve"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

func held(run events.RunID) gatetest.State {
	return gatetest.State{Stage: gate.Held, Run: gate.Run{ID: run}}
}

func abended(run events.RunID) gatetest.State {
	return gatetest.State{Stage: gate.Applying, Run: gate.Run{ID: run}, Block: gate.Block{Problem: gate.Problem{Cause: events.Abended}}, NeedsOperator: true}
}

// store appends a state and returns the gate as it then stands.
func store(t *testing.T, j journal.Journal, s gatetest.State) status.Facts {
	t.Helper()
	record, err := j.Load(t.Context())
	if !errors.Is(err, bus.ErrNotSetUp) {
		testkit.OK(t, err)
	}
	testkit.Must(j.Append(t.Context(), record.Seq, journal.Entry{State: s.Build()}))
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
	skip := resolve.Request{Shown: store(t, j, abended("A")), Resolution: events.Resolution{Action: events.Skip, By: "dba", Reason: "why"}}
	store(t, j, abended("B"))
	if err := skip.Record(t.Context(), b); !errors.Is(err, resolve.ErrChanged) || load(t, j).Record.State.Run().Ending != gate.Release {
		t.Fatalf("a decision on run A reached run B: %v", err)
	}

	skip.Shown = load(t, j)
	takenOver := abended("B")
	takenOver.Owner = "standby"
	store(t, j, takenOver)
	testkit.OK(t, skip.Record(t.Context(), b))
	if s := load(t, j).Record.State; s.Run().Ending != gate.ReleaseInPart || s.Blocked() || s.Owner() != "standby" {
		t.Errorf("got %+v", s)
	}
	if err := skip.Record(t.Context(), b); !errors.Is(err, resolve.ErrChanged) {
		t.Errorf("a repeat gave %v", err)
	}
}

func TestAnActuatorsNextRecordEndsARetirement(t *testing.T) {
	b := bustest.Start(t).Connect()
	j := journal.Of(b, "d", "g")
	retire := resolve.Request{Shown: store(t, j, held("A")), Resolution: events.Resolution{Action: journal.Retire, By: "dba", Reason: "gone"}}
	testkit.OK(t, retire.Record(t.Context(), b))
	if got := load(t, j).View(); got.State != status.Retired || got.Next != nil {
		t.Errorf("got %+v", got)
	}
	if got := store(t, j, held("A")).View(); got.State != "held" {
		t.Errorf("got %+v", got)
	}
}

func TestChooseNeverGuesses(t *testing.T) {
	facts := func(g events.Gate, s gatetest.State) status.Facts {
		return status.Facts{Gate: g, Record: journal.Record{State: s.Build()}}
	}
	a, b, c := facts("a", held("A")), facts("b", abended("B")), facts("c", abended("C"))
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
		if got, err := resolve.Choose(test.all, test.run, test.action); got.Gate != test.want || (err == nil) != (test.want != "") {
			t.Errorf("case %d: got %q, %v", i, got.Gate, err)
		}
	}
}
