package gate

import (
	"fmt"

	"github.com/ebrgate/ebrgate/events"
)

// A Stage is where a gate is in the life of a run. A block does not change it.
type Stage string

// The stages, in the order in which a run meets them.
const (
	Idle              Stage = "idle"               // no run is open
	Starting          Stage = "starting"           // a run has started, and is not yet shown to be held
	Held              Stage = "held"               // the installer's changes wait in the trail
	CatchingUp        Stage = "catching-up"        // the run has completed; capture and the app path must pass its end
	Applying          Stage = "applying"           // the held Replicat has been started for the run
	Converging        Stage = "converging"         // the release is proven, and its rows are being compared and repaired
	Stopping          Stage = "stopping"           // a plain gate's Replicat has applied the run, and is being stopped
	Skipping          Stage = "skipping"           // an operator has given up the rest of the release
	Discarding        Stage = "discarding"         // the run has rolled back
	CountingLeftovers Stage = "counting-leftovers" // the rows of a run that was not released whole are being compared
	Rebuilding        Stage = "rebuilding"         // a plain gate's processes are being moved to an empty trail
	SettledByHand     Stage = "settled-by-hand"    // an operator has given the outcome, which is still to be published
)

// ReleaseBegan reports whether the held Replicat is at work on the run, so that the target may hold a part of it.
func (s Stage) ReleaseBegan() bool { return s == Applying || s == Stopping }

// runStage calls the function of the gate's stage.
func (p *pass) runStage() *Step {
	switch p.Stage {
	case Idle:
		return p.idle()
	case Starting:
		return p.procedure().starting()
	case Held:
		return p.procedure().held()
	case CatchingUp:
		return p.procedure().catchingUp()
	case Applying:
		return p.procedure().applying()
	case Converging:
		return fenced{p}.converging()
	case Stopping:
		return plain{p}.stopping()
	case Skipping:
		return p.procedure().skipping()
	case Discarding:
		return p.procedure().discarding()
	case CountingLeftovers:
		return fenced{p}.countingLeftovers()
	case Rebuilding:
		return plain{p}.rebuilding()
	case SettledByHand:
		return p.settledByHand()
	}
	panic(fmt.Sprintf("stage %q passed validation", p.Stage))
}

// A procedure is the part of the state machine that differs between the two kinds of gate.
type procedure interface {
	starting() *Step
	held() *Step
	catchingUp() *Step
	applying() *Step
	skipping() *Step
	discarding() *Step

	// takeEvent handles a well-formed install event that names this gate.
	takeEvent(events.Install) *Step
	// replicatMoved handles a Replicat that was found down at another place than before.
	replicatMoved(from, to ReplicatStop) *Step
}

func (p *pass) procedure() procedure {
	if p.Mode == Fenced {
		return fenced{p}
	}
	return plain{p}
}

// An Ending is the final outcome that a run is on its way to.
type Ending string

// The endings. A run has none until its complete or rollback event is taken.
const (
	Release       Ending = "released"
	ReleaseInPart Ending = "released-in-part" // an operator has skipped the rest
	Discard       Ending = "discarded"
)

// Outcome is the kind of outcome that publishes the ending.
func (e Ending) Outcome() events.OutcomeKind {
	if e == Discard {
		return events.Discarded
	}
	return events.Released
}
