package gate

import (
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// hold says "held" once the live processes show that it is so.
func (d *decision) hold() *Step {
	if step := first(d.shut, d.alone, d.safeReplicat, d.capturing, d.wholeRun); step != nil {
		return step
	}
	if d.Mode == Plain { // it has no marker to take the SCN from
		if step := d.need(Look{CurrentSCN, Extract}); step != nil {
			return step
		}
		d.Run.Window.StartSCN = events.SCN(d.seen.SCN)
	}
	d.Run.Phase, d.Run.Since, d.Run.Held = Held, d.seen.Now, true
	d.Run.Registered, d.Block, d.Waiting = d.of(Extract).Definition.Registered, Block{}, ""
	d.publish(events.Held, Problem{})
	return d.pause(d.spec.WatchInterval)
}

// define looks at a process, and at its definition if it exists.
func (d *decision) define(r Role) *Step {
	if step := d.need(Look{Status, r}); step != nil || d.of(r).Status.State == gg.Missing {
		return step
	}
	return d.need(Look{Definition, r})
}

func (d *decision) safeReplicat() *Step {
	if step := d.define(Replicat); step != nil {
		return step
	}
	if p := d.unsafeReplicat(); p != nil {
		return d.block(*p)
	}
	return nil
}

func (d *decision) unsafeReplicat() *Problem {
	if d.of(Replicat).Status.State == gg.Missing {
		return new(problem(events.UnsafeReplicat, "%s does not exist", d.spec.Replicat))
	}
	r := d.of(Replicat)
	if r.flaws == nil { // a pass decides again after each look, and parsing is its dearest step
		r.flaws = new(rules.HeldReplicat(r.Definition, d.Mode == Fenced))
	}
	return flawed(events.UnsafeReplicat, d.spec.Replicat.String()+" cannot keep the gate shut", *r.flaws)
}

// capturing goes on only if a local installer Extract runs and takes the installer's changes.
func (d *decision) capturing() *Step {
	if !d.local(Extract) {
		return nil
	}
	if step := d.define(Extract); step != nil {
		return step
	}
	if d.of(Extract).Status.State == gg.Starting {
		return d.await(d.spec.Extract.String() + " to start")
	}
	p := d.notCapturing()
	if p == nil {
		p = flawed(events.NotCapturing, d.spec.Extract.String()+" does not capture this gate's changes alone",
			rules.InstallerExtract(d.of(Extract).Definition, string(d.spec.Gate), d.spec.User, d.Mode == Fenced))
	}
	if p == nil && d.Mode == Plain && !d.onTrail(Replicat, d.of(Extract).Definition) {
		p = new(problem(events.UnsafeReplicat, "%s reads trail %s, but %s writes trail %s",
			d.spec.Replicat, d.of(Replicat).Definition.Trail.Name, d.spec.Extract, d.of(Extract).Definition.Trail.Name))
	}
	if p != nil {
		return d.block(*p)
	}
	return nil
}

func (d *decision) notCapturing() *Problem {
	if state := d.of(Extract).Status.State; state.Down() {
		return new(problem(events.NotCapturing, "%s is %s: installer changes are not being captured", d.spec.Extract, state))
	}
	return nil
}

func flawed(cause events.Cause, what string, findings []rules.Finding) *Problem {
	if len(findings) == 0 {
		return nil
	}
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.String()
	}
	return new(problem(cause, "%s: %s", what, findings[0].Message).with(lines...))
}

// wholeRun goes on only if the trail holds all of the run, and nothing that was rolled back before it.
func (d *decision) wholeRun() *Step {
	if d.Mode == Fenced && d.Run.Window.StartSCN < d.Floor {
		return d.block(problem(events.BeforeCapture, "run %s started at SCN %s, before the gate was set up at SCN %s, so its changes may not all be in the trail",
			d.Run.ID.Display(), d.Run.Window.StartSCN, d.Floor))
	}
	if d.Inherited {
		return d.block(problem(events.StrayChanges, "%s had not applied all of its trail when the gate was set up, and the rest may be an install that was rolled back",
			d.spec.Replicat))
	}
	if d.Orphan == "" {
		return nil
	}
	if step := d.need(Look{Status, Extract}, Look{LogEnd, Extract}, Look{Operations, Extract}); step != nil {
		return step
	}
	if now := d.tally(); d.Strays || now.Started.IsZero() || !now.Started.Equal(d.Tally.Started) || now.Changes != d.Tally.Changes {
		return d.block(problem(events.StrayChanges, "run %s rolled back without having started, and its changes may be in the trail", d.Orphan.Display()))
	}
	if !d.of(Extract).LogEnd {
		return d.await(d.spec.Extract.String() + " to catch up")
	}
	d.Orphan = ""
	return nil
}
