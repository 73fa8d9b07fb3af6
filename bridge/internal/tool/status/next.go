package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

// A Step is a command that would move a gate on, ready for a shell.
type Step struct {
	Command string `json:"command"`
	Effect  string `json:"effect"`
}

func (f Facts) next() []Step {
	var ways, rest []Step
	if f.Record.State.Blocked() {
		ways = f.WaysOut()
	} else {
		ways = f.decisions()
	}
	if !f.Actuator {
		rest = []Step{{"EBRGATE_DEPLOYMENT=" + string(f.Deployment) + " ebrgate actuator", "The gate is served again, and goes on from where it is."}}
	}
	rest = append(rest, f.comparisons()...)
	if wantsRollback(f.Record.State) {
		return slices.Concat(f.endings(), ways, rest)
	}
	// Settling by hand is the last resort: unlike a marker, it leaves the run open on the source.
	byHand := slices.IndexFunc(ways, func(s Step) bool { return strings.HasPrefix(s.Command, resolveCommand(events.Settled)) })
	if byHand < 0 {
		byHand = len(ways)
	}
	return slices.Concat(ways[:byHand], f.endings(), ways[byHand:], rest)
}

// divergent are the causes that can leave the target's rows unlike the source's.
var divergent = []events.Cause{events.Abended, events.ReplicatMoved, events.NoProof, events.MissingMarker, events.BeforeCapture, events.MixedRuns, events.StrayChanges}

// comparisons are the commands that find and mend rows, if some may differ.
func (f Facts) comparisons() []Step {
	s, where := f.Record.State, fmt.Sprintf(" --gate %s --deployment %s", f.Gate, f.Deployment)
	diff := Step{"ebrgate diff" + where, "The rows that differ between source and target are shown. Nothing is changed."}
	hasAlert := func(causes ...events.Cause) bool {
		return slices.ContainsFunc(s.Alerts(), func(p gate.Problem) bool { return slices.Contains(causes, p.Cause) })
	}
	switch {
	case s.Block().Cause == events.Diverged:
		return []Step{{diff.Command + " --run " + terminal.Quote(string(s.Run().ID)), "The run's rows that differ are shown. Nothing is changed."}}
	case hasAlert(events.ParkedChanges):
		return []Step{diff, {"ebrgate repair" + where + " --reason TEXT", "The rows that differ are copied from the source, except those with a change that is not released."}}
	case len(s.Undecided()) > 0 || hasAlert(events.OwedRows):
		return []Step{diff}
	case !s.Open() && !s.Blocked() && s.Last().Partial:
		return []Step{diff, {"ebrgate repair" + where + " --reason TEXT", "If that is still to do: the rows of the skipped part are copied from the source."}}
	case slices.Contains(divergent, s.Block().Cause), hasAlert(divergent...):
		return []Step{diff}
	}
	return nil
}

// wantsRollback reports a block that does not pass, on a run whose trail cannot be trusted.
func wantsRollback(s gate.State) bool {
	return !s.Settling() && (s.Block().Cause == events.BeforeCapture || s.Block().Cause == events.StrayChanges)
}

// endings are the commands that end a run which has no end marker yet.
func (f Facts) endings() (steps []Step) {
	s := f.Record.State
	if IsDrill(s.Run().ID) {
		return []Step{{FinishDrillCommand(f.Deployment, f.Gate), "If the drill is no longer running: its empty run is ended."}}
	}
	if !s.Open() || s.Settling() || f.Queued != nil && f.Queued.Run == s.Run().ID {
		return nil
	}
	if s.Stage() == gate.Held {
		steps = []Step{{MarkCommand(events.Completed, f.Gate, s.Run().ID), "If the installer has ended and succeeded: its changes are released."}}
	}
	return append(steps, Step{MarkCommand(events.RolledBack, f.Gate, s.Run().ID), "If it has failed, once the installer has ended: its changes are discarded."})
}

// DrillPrefix begins the id of every run of a drill.
const DrillPrefix = "ebrgate-drill-"

// IsDrill reports whether a run is one of a drill's.
func IsDrill(run events.RunID) bool { return strings.HasPrefix(string(run), DrillPrefix) }

// FinishDrillCommand is the command that ends the run which a drill left open.
func FinishDrillCommand(d events.Deployment, g events.Gate) string {
	return fmt.Sprintf("EBRGATE_DEPLOYMENT=%s ebrgate drill --finish --gate %s", d, g)
}

func resolveCommand(action events.Action) string { return "ebrgate resolve " + string(action) }

// WaysOut are the resolutions that the gate would take as it stands.
func (f Facts) WaysOut() (steps []Step) {
	s, steps := f.Record.State, f.decisions()
	for _, way := range s.WaysOut() {
		command := fmt.Sprintf("%s --gate %s --deployment %s", resolveCommand(way.Action), f.Gate, f.Deployment)
		if way.Action != events.Settled || !s.Open() || s.Settling() {
			steps = append(steps, Step{command, way.Effect})
			continue
		}
		for _, as := range []events.OutcomeKind{events.Discarded, events.Released} {
			steps = append(steps, Step{command + " --as " + string(as), way.Effect})
		}
	}
	return steps
}

// Verbs are the words that `ebrgate mark` takes.
var Verbs = map[events.InstallKind]string{events.Started: "start", events.Completed: "complete", events.RolledBack: "rollback"}

// MarkCommand is the command that marks a run and waits for its outcomes.
func MarkCommand(kind events.InstallKind, g events.Gate, run events.RunID) string {
	return fmt.Sprintf("ebrgate mark %s --gate %s --run %s --wait", Verbs[kind], g, terminal.Quote(string(run)))
}
