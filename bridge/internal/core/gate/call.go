package gate

import (
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A Verb is what a call does to a process.
type Verb string

// The verbs.
const (
	Start  Verb = "start"
	Stop   Verb = "stop"
	Delete Verb = "delete"
	Create Verb = "create"
)

// A Call is an intent to change a process. It is stored before it is made.
type Call struct {
	Verb    Verb       `json:"verb"`
	Process gg.Process `json:"process"`
	After   gg.SCN     `json:"after,omitempty"` // for a fenced start
	At      time.Time  `json:"at,omitzero"`     // its deadline is the call timeout from here

	// Open means that a plain gate's call may yet take effect.
	Open    bool    `json:"open,omitempty"`
	Repeats int     `json:"repeats,omitempty"`
	Unheard int     `json:"unheard,omitempty"` // how many of them GoldenGate did not act on, for all we know
	Refusal Problem `json:"refusal,omitzero"`
}

func (c Call) is(verb Verb, p gg.Process) bool { return c.Verb == verb && c.Process == p }

// Claim makes an actuator the owner. Its predecessor's open call is then waited
// out on the new owner's clock.
func Claim(s State, owner string, now time.Time) State {
	if s.Owner != owner && s.Call.Open {
		s.Call.At = now
	}
	s.Owner = owner
	return s
}

// maxTries bounds the starts and creates that GoldenGate hears for one step.
const maxTries = 5

// Hear records how the state's call ended: with a fault, or with nil.
func Hear(s State, fault *Fault) State {
	switch {
	case fault == nil:
		s.Call.Open = false
	case fault.Kind == Passing:
		s.Call.Unheard++
		s.Waiting = unanswered + clip(fault.Text)
	case fault.Kind == Denied:
		s.Call.Unheard++
		s.Call.Open, s.Call.Refusal = false, denied(fault)
	default:
		s.Call.Open = false
		s.Call.Refusal = problem(events.CallRefused, "GoldenGate refused to %s %s%s", s.Call.Verb, s.Call.Process, s.Call.stake()).with(fault.Text)
	}
	return s
}

// stake is the warning for a rebuild that cannot bring its Extract back.
func (c Call) stake() string {
	if c.Process.Kind == gg.Extract && (c.Verb == Create || c.Verb == Start) {
		return "; installer changes are not being captured"
	}
	return ""
}

// landed notes that a call's effect has been seen. A repeat stays open, since
// the effect may be that of the call before it.
func (d *decision) landed(verb Verb, p gg.Process) {
	if d.Call.is(verb, p) {
		d.Call.Open, d.Call.Refusal = d.Call.Open && d.Call.Repeats > 0, Problem{}
	}
}

// waitOut lets an open call's deadline pass, so that it cannot land on what comes next.
func (d *decision) waitOut() *Step {
	if !d.Call.Open {
		return nil
	}
	if d.seen.Now.Before(d.Call.At.Add(d.spec.CallTimeout + 2*d.grace())) {
		return d.await(fmt.Sprintf("the deadline of an unanswered call to %s %s", d.Call.Verb, d.Call.Process))
	}
	d.Call.Open = false
	return d.pause(0) // this pass may have looked before the call landed
}

// grace is how long an accepted start may take to show: a second, by default.
func (d *decision) grace() time.Duration { return d.spec.CallTimeout / 30 }

// call makes an intent. Asking for the same one again waits, repeats and at last blocks.
func (d *decision) call(c Call) *Step {
	if step := d.waitOut(); step != nil {
		return step
	}
	doing := fmt.Sprintf("GoldenGate to %s %s", c.Verb, c.Process)
	if last := d.Call; last.is(c.Verb, c.Process) && last.After == c.After {
		patience := min(d.grace()<<min(last.Repeats, 10), d.spec.CallTimeout)
		if c.Verb != Start && last.Unheard == 0 && last.Refusal.Cause == "" && d.Mode == Plain {
			patience = max(patience, d.spec.CallTimeout/3) // these can take long to show
		}
		refused, due := last.Refusal.Cause != "", !d.seen.Now.Before(last.At.Add(patience))
		spent := (c.Verb == Start || c.Verb == Create) && last.Repeats+1-last.Unheard >= maxTries
		switch {
		case refused && !due:
			return d.block(last.Refusal)
		case !due && last.Unheard > 0:
			return d.await(d.Waiting)
		case !due:
			return d.await(doing)
		case spent && refused:
			return d.halt(last.Refusal)
		case spent:
			return d.halt(problem(events.NoProof, "%d calls to %s %s gave no proof that it did its work%s",
				maxTries, c.Verb, c.Process, c.stake()))
		}
		c.Repeats, c.Unheard = last.Repeats+1, last.Unheard
	}
	if !d.Block.Sticky && d.Block.Cause != d.Call.Refusal.Cause {
		d.Block = Block{}
	}
	c.At, c.Open = d.seen.Now, d.Mode == Plain && d.Settling()
	d.Call, d.Waiting = c, doing
	step := d.pause(0)
	step.Call = true
	return step
}
