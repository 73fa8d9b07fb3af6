package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A Step is what to do next. If it has Looks, it has nothing else.
type Step struct {
	Looks []Look

	State   State
	Outcome *events.Outcome // to store with the state
	Plan    *Plan           // likewise

	Call       bool          // make State.Call once the state is stored
	Definition gg.Definition // what a Create creates

	Wait time.Duration // before the next pass
}

// Decide returns the next step.
func Decide(spec Spec, state State, seen *Observation) Step {
	d := &decision{State: state, spec: spec, seen: seen}
	return *first(d.fault, d.accept, d.mended, d.proceed)
}

// A decision is one pass. Its methods return a step, or nil to go on.
type decision struct {
	State
	spec    Spec
	seen    *Observation
	outcome *events.Outcome
}

func first(rules ...func() *Step) *Step {
	for _, rule := range rules {
		if step := rule(); step != nil {
			return step
		}
	}
	return nil
}

func (d *decision) proceed() *Step {
	fenced := d.Mode == Fenced
	switch {
	case d.Run.ByHand != "":
		d.Rest, d.Barriers = Mark{}, 0
		return d.settle(d.Run.ByHand)
	case d.Block.Sticky && !d.Block.Told:
		return d.stay()
	case fenced && d.Run.Judged.Known:
		return d.followFenced() // also when blocked: a DBA may finish the release
	case d.Block.Sticky && d.Run.Rebuilding:
		return d.stay()
	case d.Block.Sticky:
		return first(d.shut, d.stay)
	case d.Run.Phase == Starting:
		return d.hold()
	case !d.Settling():
		return d.watch()
	case fenced && d.Run.Phase == Releasing:
		return d.releaseFenced()
	case fenced:
		return d.discardFenced()
	case d.Run.Phase == Releasing && !d.Run.Skipping:
		return d.releasePlain()
	default:
		return d.rebuild()
	}
}

// need asks for the looks that this pass has not made.
func (d *decision) need(looks ...Look) *Step {
	looks = slices.DeleteFunc(looks, func(l Look) bool { return slices.Contains(d.seen.Looked, l) })
	if len(looks) == 0 {
		return nil
	}
	return &Step{Looks: looks}
}

func (d *decision) of(r Role) *Facts { return &d.seen.Of[r] }

func (d *decision) local(r Role) bool { return d.spec.Process(r).Name != "" }

// pause ends the pass.
func (d *decision) pause(wait time.Duration) *Step {
	return &Step{State: d.State, Outcome: d.outcome, Wait: wait}
}

// Polling slows as a wait grows, so that a short one ends promptly and a long one costs little.
const (
	fastestPoll = 5 * time.Millisecond
	slowestPoll = time.Second
	noticeable  = 200 * time.Millisecond // a shorter wait is not worth a record
)

// await says what the gate is waiting for, which is then no longer a block.
func (d *decision) await(what string) *Step {
	waited := d.seen.Now.Sub(d.Run.Since)
	if d.Call.At.After(d.Run.Since) {
		waited = d.seen.Now.Sub(d.Call.At)
	}
	if waited >= noticeable || d.Blocked() {
		d.Waiting = what
	}
	if !d.Block.Sticky {
		d.Block = Block{}
	}
	return d.pause(min(max(waited/5, fastestPoll), slowestPoll))
}

const unanswered = "GoldenGate to answer: "

// fault handles a look that failed. It proves nothing, so it lifts no block.
func (d *decision) fault() *Step {
	f := d.seen.Fault
	switch {
	case f == nil:
		return nil
	case f.Kind == Denied && d.Block.Sticky:
		return d.stay()
	case f.Kind == Denied && (d.Settling() || d.Run.Phase == Starting):
		return d.block(denied(f))
	case f.Kind == Denied:
		d.raise(denied(f))
		return d.pause(d.spec.WatchInterval)
	}
	if !strings.HasPrefix(d.Waiting, unanswered) { // one record for a whole outage
		d.Waiting = unanswered + clip(f.Text)
	}
	backOff := min(50*time.Millisecond<<min(d.seen.Faults, 10), d.spec.WatchInterval)
	return d.pause(max(backOff, f.RetryAfter))
}

func denied(f *Fault) Problem {
	return problem(events.Denied, "GoldenGate refuses ebrgate's credentials or role").with(f.Text)
}
