package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
)

// A WayOut is something that an operator can do with a gate as it stands.
type WayOut struct {
	Action events.Action
	Effect string // what will happen to the data
}

// WaysOut lists what [Resolve] accepts, the usual way first.
func WaysOut(s State) []WayOut {
	var ways []WayOut
	offer := func(when bool, action events.Action, effect string) {
		if when {
			ways = append(ways, WayOut{action, effect})
		}
	}
	run := "run " + s.Run.ID.Display()
	gap := s.Block.Gap != (Gap{})
	releasing := s.Run.Phase == Releasing && !s.Run.Skipping
	offer(s.Blocked() && !gap && s.Block.Cause != events.BeforeCapture, events.Retry, retryEffect(s, run))
	offer(releasing && !s.Run.Judged.Known && !s.Run.Forced && (!s.Blocked() || s.Block.Cause == events.AppPathDown), events.Release,
		"The changes of "+run+" are applied without waiting for the app path. One that needs a row which the app path has not applied abends the Replicat.")
	offer(releasing && s.Blocked() && !s.Run.Drained && s.Block.Cause != events.BeforeCapture, events.Skip, skipEffect(s, run))
	offer(gap, events.Skip, "The event that came too early is dropped, and the gate goes on waiting for the marker that is due.")
	offer(gap, events.Settled, "The missing markers are given up and the gate goes on. What their runs wrote is never applied by ebrgate.")
	offer(!gap && s.Open() && (s.Blocked() || s.Settling()), events.Settled,
		"ebrgate changes nothing more for "+run+" and publishes its final outcome on your word. "+leftover(s))
	return ways
}

func retryEffect(s State, run string) string {
	switch {
	case s.Block.Cause == events.MixedRuns:
		return "ebrgate goes on as if " + run + " were alone in the trail. Anything that another run has written is released or discarded with it."
	case s.Block.Cause == events.StrayChanges:
		return "What the trail held before " + run + " is kept, and is released or discarded with it."
	case s.Block.Cause == events.ReplicatMoved:
		return "The Replicat's position is accepted and the gate goes on. Nothing that it applied is undone, and nothing that it skipped is applied."
	case s.Block.Cause == events.NotCapturing && s.Block.Sticky:
		return "What the new Extract has captured of " + run + " is released. What it has missed never reaches the target."
	case s.Run.Phase == Releasing:
		return "The release of " + run + " goes on from where it stopped. Nothing is applied twice."
	default:
		return "The blocked step is tried again. No change is applied."
	}
}

func skipEffect(s State, run string) string {
	effect := "The changes of " + run + " that have not reached the target never will. What was applied stays. The run is published as released in part."
	if s.Block.Cause == events.MixedRuns {
		effect += " Anything that another run has written is discarded."
	}
	return effect
}

func leftover(s State) string {
	if s.Mode == Plain {
		return "Whatever is still in the trail is applied by the next release."
	}
	return "Whatever is still in the trail is skipped by the next release."
}

// Resolve applies an operator's decision. To settle a run that has no verdict
// yet, or against its verdict, as says how it ended.
func Resolve(s State, r events.Resolution, as events.OutcomeKind, now time.Time) (State, error) {
	if err := checkResolution(s, r, as); err != nil {
		return s, err
	}
	block := s.Block
	s.Block, s.Waiting, s.Resolution = Block{}, "", &r
	s.Resolutions++
	if !s.Call.Open {
		s.Call = Call{} // its tries begin anew
	}
	if s.Open() {
		s.Run.Resolution = &r
	}
	switch gap := block.Gap != (Gap{}); {
	case gap && r.Action == events.Skip:
		s.Cursor = block.Gap.Seq
	case r.Action == events.Settled:
		if gap {
			s.Marker, s.Barriers = block.Gap.Number-1, 0
		}
		s.Run = settledByHand(s.Run, as, now)
	case r.Action == events.Skip:
		s.Run.Skipping = true
		if block.Cause == events.MixedRuns {
			s.Run.Rival, s.Run.Vouched = "", true
		}
	case r.Action == events.Release:
		s.Run.Forced = true
	case block.Cause == events.MixedRuns:
		s.Run.Rival, s.Run.Vouched = "", s.Settling()
	case block.Cause == events.StrayChanges:
		s.Orphan, s.Inherited = "", false
	case block.Cause == events.ReplicatMoved:
		s.Run.Leaked = false
	}
	return s, nil
}

func settledByHand(run Run, as events.OutcomeKind, now time.Time) Run {
	if run.ID == "" {
		return run
	}
	if as == events.Released || as == "" && run.Phase == Releasing {
		run.Phase, run.ByHand = Releasing, events.Released
	} else {
		run.Phase, run.ByHand, run.Skipping = Discarding, events.Discarded, false
	}
	run.Since = now
	return run
}

func checkResolution(s State, r events.Resolution, as events.OutcomeKind) error {
	ways := WaysOut(s)
	switch {
	case strings.TrimSpace(r.Reason) == "" || r.By == "":
		return errors.New("a resolution needs a reason, and the name of whoever decided it")
	case len(r.Reason) > events.MaxTextLength || len(r.By) > events.MaxTextLength:
		return fmt.Errorf("the reason and the name may have %d bytes each", events.MaxTextLength)
	case len(ways) == 0:
		return errors.New("the gate is not blocked, so there is nothing to resolve")
	case !slices.ContainsFunc(ways, func(w WayOut) bool { return w.Action == r.Action }):
		actions := make([]string, len(ways))
		for i, w := range ways {
			actions[i] = string(w.Action)
		}
		return fmt.Errorf("%q does not apply to the gate as it stands: choose %s", r.Action, strings.Join(actions, " or "))
	case as != "" && (r.Action != events.Settled || !as.Final()):
		return errors.New("only a run that was settled by hand takes an outcome, which is released or discarded")
	case r.Action == events.Settled && as == "" && s.Open() && !s.Settling():
		return fmt.Errorf("run %s has no verdict: say whether it was released or discarded", s.Run.ID.Display())
	}
	return nil
}
