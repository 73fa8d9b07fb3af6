package gate

import (
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// watch looks after a gate that is idle or holding, and alerts when a condition begins or ends.
func (d *decision) watch() *Step {
	if step := first(d.shut, d.alone, d.watchReplicat, d.watchExtract, d.watchAppPath, d.watchHold, d.watchStrays, d.watchOver); step != nil {
		return step
	}
	d.Block, d.Waiting = Block{}, ""
	return d.pause(d.spec.WatchInterval)
}

// mended ends an alert that is over while the gate is too busy to be watched.
func (d *decision) mended() *Step {
	underWay := d.Run.Judged.Known || d.Run.Rebuilding // its calls are not to be delayed
	if !d.Blocked() && (underWay || !d.Open() || d.Run.Phase == Held) {
		return nil
	}
	watches := map[events.Cause]func() *Step{
		events.UnsafeReplicat: d.watchReplicat, events.NotCapturing: d.watchExtract,
		events.AppPathDown: d.watchAppPath, events.HeldTooLong: d.watchHold,
	}
	var due []func() *Step
	for _, p := range d.Alerts {
		if watch, ok := watches[p.Cause]; ok {
			due = append(due, watch)
		}
	}
	return first(due...)
}

func (d *decision) watchReplicat() *Step {
	if step := d.define(Replicat); step != nil {
		return step
	}
	return d.report(events.UnsafeReplicat, d.unsafeReplicat())
}

func (d *decision) watchExtract() *Step {
	if !d.local(Extract) {
		return nil
	}
	if step := d.need(Look{Status, Extract}); step != nil {
		return step
	}
	return d.report(events.NotCapturing, d.notCapturing())
}

func (d *decision) watchAppPath() *Step {
	p, step := d.appPathDown()
	if step != nil {
		return step
	}
	switch {
	case p == nil:
	case d.Open():
		p.Reason += "; it may need a row that run " + d.Run.ID.Display() + " holds"
	case d.Last.Run != "":
		p.Reason += "; the last run was " + d.Last.Run.Display() + ", which was " + d.Last.Result()
	}
	return d.report(events.AppPathDown, p)
}

func (d *decision) watchHold() *Step {
	if !d.Open() || d.seen.Now.Sub(d.Run.Since) < d.spec.HoldLimit {
		return d.lower(events.HeldTooLong)
	}
	return d.raise(problem(events.HeldTooLong, "run %s has been held for more than %s; it stays held until it is marked complete or rolled back",
		d.Run.ID.Display(), d.spec.HoldLimit))
}

// watchStrays finds installer changes between runs in the Extract's statistics.
func (d *decision) watchStrays() *Step {
	if d.Open() || !d.local(Extract) || d.of(Extract).Status.State != gg.Running {
		return nil
	}
	if !d.Tally.Started.Equal(d.of(Extract).Status.LastStarted) {
		if step := d.need(Look{LogEnd, Extract}); step != nil || !d.of(Extract).LogEnd {
			return step // the last run's changes may still be coming
		}
		return d.retally()
	}
	if step := d.need(Look{Operations, Extract}); step != nil {
		return step
	}
	// A run's changes can be counted before its start arrives. A new marker shows that; else only time does.
	switch now := d.tally(); {
	case now.Changes <= d.Tally.Changes || now.Markers != d.Tally.Markers:
		d.Tally.Grown = time.Time{}
	case d.Tally.Grown.IsZero():
		d.Tally.Grown = d.seen.Now
	case d.seen.Now.Sub(d.Tally.Grown) >= d.spec.WatchInterval:
		d.Strays = true
	}
	return nil
}

// retally takes the statistics that later ones are compared with.
func (d *decision) retally() *Step {
	if step := d.need(Look{Status, Extract}, Look{Operations, Extract}); step != nil {
		return step
	}
	d.Tally = d.tally()
	return nil
}

func (d *decision) tally() Tally {
	x := d.of(Extract)
	if x.Operations == nil {
		return Tally{}
	}
	t := Tally{Started: x.Status.LastStarted}
	for table, n := range x.Operations {
		if strings.Contains("."+table, ".EBRGATE.") {
			t.Markers += n
		} else {
			t.Changes += n
		}
	}
	return t
}

func (d *decision) strays() Problem {
	fate := "unless the tailer is behind, the next release skips those changes and the target will lack them"
	if d.Mode == Plain {
		fate = "those changes will be released or discarded with the next run"
	}
	return problem(events.StrayChanges, "%s wrote outside any run; %s", d.spec.User, fate)
}

// watchOver keeps the alerts that follow from the state alone in step with it.
func (d *decision) watchOver() *Step {
	if d.Strays {
		if step := d.raise(d.strays()); step != nil {
			return step
		}
	}
	for _, p := range d.Alerts {
		switch {
		case p.Cause == events.Denied, p.Cause == events.MixedRuns && !d.Open(),
			p.Cause == events.StrayChanges && !d.Strays, p.Cause == events.ReplicatMoved && !d.Run.Leaked:
			return d.lower(p.Cause)
		}
	}
	return nil
}
