package installer

import (
	"errors"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/gatetest"
	"github.com/ebrgate/ebrgate/events"
)

func TestJudge(t *testing.T) {
	start, complete, rollback := Mark{Kind: events.Started, Run: "A"}, Mark{Kind: events.Completed, Run: "A"}, Mark{Kind: events.RolledBack, Run: "A"}
	plain := func(m Mark) Mark {
		m.event, m.seq = "mine", 5
		return m
	}
	in := func(run events.RunID, stage gate.Stage) gatetest.State {
		return gatetest.State{Cursor: 5, Stage: stage, Run: gate.Run{ID: run}}
	}
	stuck := func(s gatetest.State) gatetest.State {
		s.Block.Cause = events.Abended
		return s
	}
	early := func(s gatetest.State) gatetest.State {
		s.Cursor = 4
		return s
	}
	gap := stuck(in("", ""))
	gap.Block.Cause = events.MissingMarker
	type past = []events.Outcome
	held, released, discarded := events.Outcome{Kind: events.Held}, events.Outcome{Kind: events.Released}, events.Outcome{Kind: events.Discarded}
	rejected := func(id string, cause events.Cause) events.Outcome {
		return events.Outcome{Kind: events.Rejected, Causation: id, Cause: cause}
	}

	for name, c := range map[string]struct {
		mark  Mark
		state gatetest.State
		past  past
		want  error // ErrWaiting for no answer
	}{
		"not yet taken":                    {start, in("", ""), nil, ErrWaiting},
		"recorded is not held":             {start, in("A", gate.Starting), nil, ErrWaiting},
		"held":                             {start, in("A", gate.Held), past{held}, nil},
		"another run is held":              {start, in("B", gate.Held), nil, ErrWaiting},
		"held, and blocked since":          {start, stuck(in("A", gate.Held)), past{held}, ErrBlocked},
		"held, and being released":         {start, in("A", gate.Applying), past{held}, ErrContrary},
		"held long ago":                    {start, in("", ""), past{held, released}, ErrContrary},
		"held, with its end in the queue":  {plain(start), early(in("A", gate.Held)), past{held}, ErrWaiting},
		"released":                         {complete, in("", ""), past{held, released}, nil},
		"released, and the next is stuck":  {plain(complete), early(stuck(in("B", gate.Applying))), past{released}, nil},
		"released in part":                 {complete, in("", ""), past{{Kind: events.Released, Partial: true}}, ErrContrary},
		"settled the other way":            {complete, in("", ""), past{discarded}, ErrContrary},
		"a block that is current":          {complete, stuck(in("A", gate.Applying)), nil, ErrBlocked},
		"a block that was resolved":        {complete, in("A", gate.Applying), past{{Kind: events.Blocked}}, ErrWaiting},
		"a block that a rollback may end":  {rollback, stuck(in("A", gate.Starting)), nil, ErrWaiting},
		"behind a blocked release":         {start, stuck(in("Z", gate.Applying)), nil, ErrBlocked},
		"behind a missing marker":          {start, gap, nil, ErrBlocked},
		"this event was rejected":          {plain(complete), in("", ""), past{discarded, rejected("mine", events.WrongState)}, ErrRejected},
		"an earlier event was rejected":    {plain(start), in("A", gate.Held), past{rejected("old", events.WrongState), held}, nil},
		"the marker was rejected":          {complete, in("", ""), past{rejected("7-1", events.WrongState)}, ErrRejected},
		"someone else's event was refused": {complete, in("", ""), past{rejected("x", events.NotAMarker)}, ErrWaiting},
	} {
		answered, got := judge(c.mark, c.state.Build(), c.past)
		if !answered {
			got = ErrWaiting
		}
		if !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
