package gate

import (
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// rebuild discards a plain gate's trail by creating both processes again on an
// unused one. Each pass finds its place from the live processes, which are old
// as long as they are on the plan's trail, so it can resume anywhere.
func (d *decision) rebuild() *Step {
	if !d.Run.Rebuilding {
		return first(d.shut, d.unleaked, d.alone, d.plan)
	}
	if step := d.need(Look{Fact: StoredPlan}); step != nil {
		return step
	}
	overtaken := func() *Step { return d.overtaken("lost") }
	return first(overtaken, d.removeReplicat, d.removeExtract, d.restoreExtract, d.restoreReplicat, d.rebuilt)
}

func (d *decision) unleaked() *Step {
	if !d.Run.Leaked || d.Run.Skipping {
		return nil
	}
	return d.halt(problem(events.ReplicatMoved, "%s moved while run %s was held, so the target may hold some of its changes",
		d.spec.Replicat, d.Run.ID.Display()))
}

// plan stores the live definitions, once it is sure that they can be restored.
func (d *decision) plan() *Step {
	if step := first(func() *Step { return d.define(Replicat) }, func() *Step { return d.define(Extract) }); step != nil {
		return step
	}
	if d.of(Replicat).Status.State == gg.Missing {
		return d.block(*d.unsafeReplicat())
	}
	if d.of(Extract).Status.State == gg.Missing {
		return d.block(*d.notCapturing())
	}
	plan := Plan{Extract: d.of(Extract).Definition, Replicat: d.of(Replicat).Definition}
	if _, step := d.onUnusedTrail(plan.Extract); step != nil {
		return step
	}
	if step := d.need(Look{CurrentSCN, Extract}); step != nil {
		return step
	}
	d.Run.Window.EndSCN = events.SCN(d.seen.SCN) // nothing up to here can be in the new trail
	d.Run.Rebuilding, d.Run.Fence, d.Block = true, 0, Block{}
	step := d.pause(0)
	step.Plan = &plan
	return step
}

func (d *decision) removeReplicat() *Step {
	if step := d.define(Replicat); step != nil {
		return step
	}
	if d.onTrail(Replicat, d.seen.Plan.Replicat) {
		if step := first(d.shut, d.unleaked); step != nil {
			return step
		}
	}
	return d.remove(Replicat, d.seen.Plan.Replicat)
}

func (d *decision) removeExtract() *Step {
	if step := d.define(Extract); step != nil {
		return step
	}
	return d.remove(Extract, d.seen.Plan.Extract)
}

// onTrail reports whether a process exists and uses a definition's trail.
func (d *decision) onTrail(r Role, def gg.Definition) bool {
	return d.of(r).Status.State != gg.Missing && strings.EqualFold(d.of(r).Definition.Trail.Name, def.Trail.Name)
}

func (d *decision) remove(r Role, was gg.Definition) *Step {
	p := d.spec.Process(r)
	switch {
	case !d.onTrail(r, was):
		d.landed(Delete, p)
		return nil
	case !d.of(r).Status.State.Down() && !d.Call.is(Delete, p):
		return d.call(Call{Verb: Stop, Process: p})
	default:
		d.landed(Stop, p)
		return d.call(Call{Verb: Delete, Process: p})
	}
}

func (d *decision) create(def gg.Definition) *Step {
	step := d.call(Call{Verb: Create, Process: def.Process})
	step.Definition = def
	return step
}

// restoreExtract goes on once the new Extract has read redo written after it started.
func (d *decision) restoreExtract() *Step {
	state := d.of(Extract).Status.State
	if state == gg.Missing {
		if step := d.waitOut(); step != nil {
			return step // before the look at trails, which reads every process
		}
		def, step := d.onUnusedTrail(d.seen.Plan.Extract)
		if step != nil {
			return step
		}
		return d.create(def)
	}
	d.landed(Create, d.spec.Extract)
	if state.Down() {
		d.Run.Fence = 0
		return d.call(Call{Verb: Start, Process: d.spec.Extract})
	}
	d.landed(Start, d.spec.Extract)
	if state != gg.Running {
		return d.await(d.spec.Extract.String() + " to start")
	}
	if step := d.fixFence(); step != nil {
		return step
	}
	if past, step := d.pastFence(Extract); past || step != nil {
		return step
	}
	return d.await("the new " + d.spec.Extract.String() + " to capture")
}

func (d *decision) restoreReplicat() *Step {
	if d.of(Replicat).Status.State != gg.Missing {
		d.landed(Create, d.spec.Replicat)
		if d.onTrail(Replicat, d.of(Extract).Definition) {
			return nil
		}
		return d.call(Call{Verb: Delete, Process: d.spec.Replicat}) // the Extract had to be created once more
	}
	if step := d.need(Look{Fact: UsedTrails}); step != nil {
		return step
	}
	def := d.seen.Plan.Replicat
	def.Trail.Name, def.Begin = d.of(Extract).Definition.Trail.Name, &gg.Position{}
	if d.seen.Trails.Partial { // the name may have old files, so begin where the new Extract writes
		if step := d.need(Look{WritePosition, Extract}); step != nil {
			return step
		}
		x := d.of(Extract)
		if def.Begin = x.WritePosition; def.Begin == nil && x.Checkpoint.SCN > d.Run.Fence {
			def.Begin = x.Checkpoint.Write
		}
		if def.Begin == nil {
			return d.await(d.spec.Extract.String() + " to say where it writes")
		}
	}
	d.Rest = Mark{}
	return d.create(def)
}

func (d *decision) rebuilt() *Step {
	if step := first(d.shut, d.retally); step != nil {
		return step
	}
	d.Strays, d.Orphan, d.Inherited = false, "", false
	if d.Run.Skipping {
		return d.settle(events.Released)
	}
	return d.settle(events.Discarded)
}

// onUnusedTrail moves an Extract's definition to the next trail that nothing uses.
func (d *decision) onUnusedTrail(def gg.Definition) (gg.Definition, *Step) {
	if step := d.need(Look{Fact: UsedTrails}); step != nil {
		return def, step
	}
	name, ok := NextTrail(def.Trail.Name, d.seen.Trails.Used)
	if !ok {
		return def, d.block(problem(events.CallRefused, "every trail name is in use or still has files: purge the trails of discarded runs"))
	}
	config, err := prm.WithTrail(def.Config, name)
	if err != nil {
		return def, d.block(problem(events.CallRefused, "%s cannot be moved to another trail: %v", def.Process, err))
	}
	def.Trail.Name, def.Config = name, config
	return def, nil
}

// NextTrail counts on from a name to an unused one: ei, ej ... ez, e0 ... e9, fa, and round again.
func NextTrail(after string, used []gg.Trail) (string, bool) {
	const letters, symbols = "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz0123456789"
	var names []string
	for _, a := range letters {
		for _, b := range symbols {
			names = append(names, string(a)+string(b))
		}
	}
	start := slices.Index(names, strings.ToLower(after))
	for _, name := range slices.Concat(names[start+1:], names[:max(start, 0)]) {
		if !slices.ContainsFunc(used, func(t gg.Trail) bool { return strings.EqualFold(t.Name, name) }) {
			return name, true
		}
	}
	return "", false
}
