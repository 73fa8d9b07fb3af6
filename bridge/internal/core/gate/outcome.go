package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
)

// Bounds on text from outside, which keep a record small.
const (
	maxDetail = 8
	maxLine   = 600
)

func problem(cause events.Cause, format string, args ...any) Problem {
	return Problem{Cause: cause, Reason: clip(fmt.Sprintf(format, args...))}
}

func (p Problem) with(lines ...string) Problem {
	p.Detail = nil
	for _, line := range lines[:min(len(lines), maxDetail)] {
		p.Detail = append(p.Detail, clip(line))
	}
	return p
}

func clip(s string) string {
	if len(s) > maxLine {
		s = s[:maxLine] + "..."
	}
	return strings.ToValidUTF8(s, "")
}

// publish gives the step its outcome, about the open run if there is one.
func (d *decision) publish(kind events.OutcomeKind, p Problem) *events.Outcome {
	d.Outcomes++
	d.outcome = &events.Outcome{
		ID: fmt.Sprintf("%d-%d", d.Joined.UnixMilli(), d.Outcomes), Kind: kind, Time: d.seen.Now,
		Gate: d.spec.Gate, Deployment: d.spec.Deployment,
		Run: d.Run.ID, Window: d.Run.Window, Causation: d.Run.Event, Trace: d.Run.Trace, Resolution: d.Run.Resolution,
		Cause: p.Cause, Reason: p.Reason, Detail: p.Detail,
	}
	return d.outcome
}

// settle publishes the final outcome and closes the run.
func (d *decision) settle(kind events.OutcomeKind) *Step {
	if step := d.waitOut(); step != nil {
		return step
	}
	d.publish(kind, Problem{}).Partial = d.Run.Skipping
	d.Last = Settled{Run: d.Run.ID, Kind: kind, At: d.seen.Now, Partial: d.Run.Skipping}
	d.Run, d.Block, d.Call, d.Waiting = Run{}, Block{}, Call{}, ""
	return d.pause(min(time.Second, d.spec.WatchInterval))
}

// block shuts the gate for as long as each pass finds the problem again.
func (d *decision) block(p Problem) *Step {
	if d.Block.Sticky {
		return d.stay()
	}
	if d.Block.Cause != p.Cause || d.Block.Reason != p.Reason {
		d.Block = Block{Problem: p, Since: d.seen.Now}
	}
	return d.stay()
}

// halt shuts the gate until an operator resolves it.
func (d *decision) halt(p Problem) *Step {
	d.stick(p)
	return d.stay()
}

// stick is halt for a step that has another outcome. The next one publishes the block.
func (d *decision) stick(p Problem) {
	told := d.Block.Told && d.Block.Cause == p.Cause && d.Block.Reason == p.Reason
	d.Block = Block{Problem: p, Since: d.seen.Now, Sticky: true, Told: told}
}

// stay keeps the gate blocked, and publishes that once.
func (d *decision) stay() *Step {
	if !d.Block.Told && d.outcome == nil {
		d.Block.Told = true
		d.publish(events.Blocked, d.Block.Problem)
	}
	d.Waiting = ""
	return d.pause(min(max(d.seen.Now.Sub(d.Block.Since)/5, noticeable), d.spec.WatchInterval))
}

func (d *decision) alerting(cause events.Cause) int {
	return slices.IndexFunc(d.Alerts, func(p Problem) bool { return p.Cause == cause })
}

// alert publishes something that has just happened.
func (d *decision) alert(p Problem) *Step {
	d.Alerts = append(d.alertsBut(p.Cause), p)
	d.publish(events.Alert, p)
	return d.pause(0)
}

// raise publishes that a condition began, unless that is known.
func (d *decision) raise(p Problem) *Step {
	if d.alerting(p.Cause) >= 0 {
		return nil
	}
	return d.alert(p)
}

// lower publishes that a condition ended, if it had begun.
func (d *decision) lower(cause events.Cause) *Step {
	i := d.alerting(cause)
	if i < 0 {
		return nil
	}
	d.publish(events.Alert, d.Alerts[i]).Ended = true
	d.Alerts = d.alertsBut(cause)
	return d.pause(0)
}

// report raises a problem, or lowers its cause if there is none.
func (d *decision) report(cause events.Cause, p *Problem) *Step {
	if p == nil {
		return d.lower(cause)
	}
	return d.raise(*p)
}

func (d *decision) alertsBut(cause events.Cause) []Problem {
	return slices.DeleteFunc(slices.Clone(d.Alerts), func(p Problem) bool { return p.Cause == cause })
}
