package gate

import (
	"encoding/json"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// format1 is a state as the first release stored it. What format 2 stores under
// the same name is read straight into the embedded types.
type format1 struct {
	stored
	Stream time.Time
	Marker uint64
	Floor  events.SCN

	Run   format1Run `json:"run"`
	Block struct {
		Block
		Sticky, Told bool
		Gap          gap
	} `json:"block"`
	Call struct {
		call
		Open    bool
		Unheard int
	} `json:"call"`

	Rest  ReplicatStop
	Tally struct {
		Started, Grown   time.Time
		Markers, Changes int64
	}
	Strays, Inherited bool
	Orphan            events.RunID
	Passed            gg.SCN
	Barriers          int
}

type format1Run struct {
	openRun
	Phase             string
	ByHand            events.OutcomeKind
	Registered, Fence gg.SCN
	Write, AppWrite   *gg.Position
	Judged            ReplicatStop
	Rival             events.RunID

	Held, Inside, Drained, Rebuilding, Leaked, Vouched, Forced, Skipping bool
}

func migrateFormat1(data []byte) (stored, error) {
	var old format1
	if err := json.Unmarshal(data, &old); err != nil {
		return stored{}, err
	}
	s, run := old.stored, old.Run
	s.Format, s.InstallStream = Format, old.Stream
	s.Block = block{Block: old.Block.Block, NeedsOperator: old.Block.Sticky, Published: old.Block.Told}
	s.Call = old.Call.call
	s.Call.InFlight, s.Call.Unanswered = old.Call.Open, old.Call.Unheard
	// The old count of markers includes barriers. It is too high, which can raise an alert but not hide one.
	s.Trail = trail{LastStop: old.Rest, StrayChanges: old.Strays, Counts: counts{
		ExtractStarted: old.Tally.Started, Markers: old.Tally.Markers, Changes: old.Tally.Changes, MoreSince: old.Tally.Grown,
	}}

	s.Run = run.openRun
	s.Stage, s.Run.Ending = run.stage(s.Mode)
	s.Run.MovedInHold, s.Run.CheckedStop = run.Leaked, run.Judged
	s.Run.AppTrailEnd, s.Run.IgnoreAppPath = run.AppWrite, run.Forced
	if run.Held {
		s.Run.Hold = &hold{ExtractRegistered: run.Registered}
	}

	if s.Mode == Fenced {
		s.Fenced = fencedGate{Marker: old.Marker, CaptureStart: old.Floor, Gap: old.Block.Gap}
		s.Trail.Fenced = fencedTrail{ReleasedThrough: old.Passed, BarriersAhead: old.Barriers}
		s.Run.Fenced = fencedRun{PastBarrier: run.Inside}
		if s.Resolution != nil && s.Resolution.Action == events.Settled {
			s.Trail.Counts = counts{} // they may be from before that run, whose markers would hide any stray change
		}
		return s, nil
	}
	s.Trail.Plain = plainTrail{UnstartedRollback: old.Orphan, UnappliedAtJoin: old.Inherited}
	s.Run.Plain = plainRun{TrailEnd: run.Write, OverlappingRun: run.Rival, OverlapAllowed: run.Vouched}
	if run.Rebuilding {
		s.Run.Plain.NewExtractRunningAt = run.Fence
	} else {
		s.Run.Window.EndSCN = events.SCN(run.Fence)
	}
	return s, nil
}

// stage names what format 1 kept as a phase and flags.
func (r format1Run) stage(mode Mode) (Stage, Ending) {
	ending := Release
	if r.Phase == "discarding" {
		ending = Discard
	} else if r.Skipping {
		ending = ReleaseInPart
	}
	switch {
	case r.ID == "":
		return Idle, ""
	case r.Phase != "releasing" && r.Phase != "discarding":
		return Stage(r.Phase), ""
	case r.ByHand != "":
		return SettledByHand, ending
	case r.Rebuilding:
		return Rebuilding, ending
	case ending == Discard:
		return Discarding, ending
	case r.Skipping && (mode == Plain || !r.Judged.Known):
		return Skipping, ending
	case r.Drained:
		return Stopping, ending
	case r.Judged.Known:
		return Applying, ending
	default:
		return CatchingUp, ending
	}
}
