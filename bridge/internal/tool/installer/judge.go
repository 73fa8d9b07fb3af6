package installer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// expectedOutcomes are the outcomes that markers are meant to have.
var expectedOutcomes = map[events.InstallKind]events.OutcomeKind{
	events.Started: events.Held, events.Completed: events.Released, events.RolledBack: events.Discarded,
}

func finalOutcome(past []events.Outcome) *events.Outcome {
	if i := slices.IndexFunc(past, func(o events.Outcome) bool { return o.Kind.Final() }); i >= 0 {
		return &past[i]
	}
	return nil
}

// judge says whether a deployment has an outcome for a mark, and with what fault. Past
// is the run's outcomes, read after the state. Only the state says what is
// current: a held or a blocked among the outcomes may be long over.
func judge(m Mark, s gate.State, past []events.Outcome) (answered bool, fault error) {
	run, end := "run "+m.Run.Display(), finalOutcome(past)
	if s.Cursor() < m.seq && (end == nil || end.Kind != expectedOutcomes[m.Kind]) {
		return judgeBeforeMark(m, s)
	}
	rejection := slices.IndexFunc(past, func(o events.Outcome) bool {
		if m.event != "" {
			return o.Kind == events.Rejected && o.Causation == m.event
		}
		return o.Kind == events.Rejected && o.Cause == events.WrongState && end == nil && s.Run().ID != m.Run
	})
	switch {
	case rejection >= 0:
		return true, fmt.Errorf("%w (%s): %s", ErrRejected, past[rejection].Cause, past[rejection].Reason)
	case end != nil && end.Partial:
		return true, fmt.Errorf("%w: %s was released in part: an operator skipped the rest", ErrContrary, run)
	case end != nil && end.Kind != expectedOutcomes[m.Kind]:
		return true, fmt.Errorf("%w: %s was %s", ErrContrary, run, end.Kind)
	case end != nil:
		return true, nil
	case s.Run().ID != m.Run, m.Kind != events.Started && !s.Settling():
		return judgeBeforeMark(m, s)
	case m.Kind == events.Started && s.Settling():
		return true, fmt.Errorf("%w: %s has ended, and the gate is %s it", ErrContrary, run, status.PhaseOf(s))
	case s.Blocked():
		return true, blockedError(s.Block())
	default:
		return s.Stage() == gate.Held, nil
	}
}

// predictRejection returns the rejection that a plain gate's event has had, or is sure to get.
// Next says that it is the first event that the gate has yet to take.
func predictRejection(m Mark, s gate.State, next bool, past []events.Outcome) error {
	_, fault := judge(m, s, past)
	switch end := finalOutcome(past); {
	case errors.Is(fault, ErrRejected):
		return fault
	case end != nil && end.Kind != expectedOutcomes[m.Kind]:
		return runIDUsedError(end)
	case end == nil && next && m.Kind != events.Started && s.Run().ID != m.Run:
		return fmt.Errorf("%w: run %s is not open: `ebrgate status` shows the one that is", ErrRejected, m.Run.Display())
	default:
		return nil
	}
}

func runIDUsedError(end *events.Outcome) error {
	return fmt.Errorf("%w: run %s was already %s: a run id is used once", ErrRejected, end.Run.Display(), end.Kind)
}

// judgeBeforeMark is judge for a gate that has not processed the mark yet. Most blocks do
// not keep it from doing so, and a rollback may end one, so those are no answer.
func judgeBeforeMark(m Mark, s gate.State) (answered bool, fault error) {
	switch {
	case !s.Blocked() || !s.Settling() && s.Block().Cause != events.MissingMarker:
		return false, nil
	case s.Open() && s.Run().ID != m.Run:
		return true, fmt.Errorf("the earlier run %s is %w", s.Run().ID.Display(), blockedError(s.Block()))
	default:
		return true, blockedError(s.Block())
	}
}

func blockedError(b gate.Block) error {
	return fmt.Errorf("%w (%s; `ebrgate status` gives the ways out): %s", ErrBlocked, b.Cause, b.Reason)
}
