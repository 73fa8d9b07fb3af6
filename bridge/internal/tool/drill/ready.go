package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// Why a drill ends early.
var (
	ErrRefused     = errors.New("refused")
	ErrInterrupted = errors.New("interrupted")
)

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// checkReady changes nothing, and refuses unless the gate is idle and served everywhere.
func (d *Drill) checkReady(ctx context.Context) (err error) {
	if d.report.Release, err = d.gg.Version(ctx); err != nil {
		return err
	}
	last, err := d.db.Last(ctx, d.Gate.Name)
	if err != nil {
		return err
	}
	if last != nil {
		if d.marker = last.Marker.Number; last.Kind == events.Started {
			return d.refuseBusy(last.Run)
		}
	}
	deployments, err := d.readDeployments(ctx)
	if err != nil {
		return err
	}
	for _, name := range d.Gate.Deployments() {
		if !slices.ContainsFunc(deployments, func(f status.Facts) bool { return f.Deployment == name }) {
			return refuse("deployment %s does not serve gate %s yet: run `ebrgate setup`", name, d.Gate.Name)
		}
	}
	if err := d.checkProcesses(ctx); err != nil {
		return err
	}
	if !d.bus.HasTailer(ctx, d.Gate.Name) {
		return refuse("no tailer is running: start `ebrgate tailer`")
	}
	for _, at := range deployments {
		if err := d.checkIdle(at); err != nil {
			return err
		}
	}
	if d.counts, err = d.readCounts(ctx); err != nil || d.SkipDiscarded {
		return err
	}
	return d.checkNoDiscardedChanges(ctx, deployments)
}

// readDeployments are the deployments that act on the gate's markers, whatever the settings name.
func (d *Drill) readDeployments(ctx context.Context) ([]status.Facts, error) {
	deployments, err := status.Read(ctx, d.bus, status.Filter{Gate: d.Gate.Name})
	for _, at := range deployments {
		err = errors.Join(err, at.Err)
	}
	return slices.DeleteFunc(deployments, func(f status.Facts) bool { return f.Record.Retired }), err
}

func (d *Drill) refuseBusy(run events.RunID) error {
	if status.IsDrill(run) {
		return refuse("run %s of another drill is open; if that drill is no longer running: %s", run.Display(), d.finishCommand())
	}
	return refuse("gate %s is busy with run %s: drill between installs", d.Gate.Name, run.Display())
}

func (d *Drill) checkIdle(at status.Facts) error {
	s := at.Record.State
	where := fmt.Sprintf("gate %s at deployment %s", at.Gate, at.Deployment)
	alert := slices.IndexFunc(s.Alerts(), func(p gate.Problem) bool { return p.Cause != events.StrayChanges })
	switch {
	case s.Mode() != gate.Fenced:
		return refuse("%s is plain: `ebrgate setup` makes it fenced", where)
	case s.Blocked() && !status.IsDrill(s.Run().ID):
		return refuse("%s is blocked (%s): `ebrgate status` gives the ways out", where, s.Block().Cause)
	case s.Open():
		return d.refuseBusy(s.Run().ID)
	case !at.Actuator:
		return refuse("no actuator is running for deployment %s: start `ebrgate actuator`", at.Deployment)
	case s.Marker() != d.marker:
		return refuse("%s has taken %d of %d markers: see that the tailer is running, and try again", where, s.Marker(), d.marker)
	case len(s.Undecided()) > 0:
		return refuse("%s has leftovers that need a decision before any run: see `ebrgate status`", where)
	case alert >= 0:
		return refuse("%s has an alert (%s): see `ebrgate status`", where, s.Alerts()[alert].Cause)
	}
	return nil
}

func (d *Drill) checkProcesses(ctx context.Context) error {
	processes := []gg.Process{d.spec.Replicat, d.spec.Extract, d.spec.AppExtract, d.spec.AppReplicat}
	// A held Replicat that cannot be read is reported below.
	if held, err := d.gg.Definition(ctx, d.spec.Replicat); err == nil && rules.ParkedTables(held) != nil {
		processes, d.converges = append(processes, d.spec.Recorder), true
	}
	for _, p := range processes {
		if p.Name == "" {
			continue
		}
		now, err := d.gg.Status(ctx, p)
		switch {
		case err != nil:
			return err
		case now.State == gg.Missing:
			return refuse("%s does not exist: run `ebrgate setup`", p)
		case p == d.spec.Replicat && !now.State.Down():
			return refuse("%s is %s, and must be down between runs", p, now.State)
		case p == d.spec.Extract && now.State == gg.Abended:
			life, err := d.gg.LastLife(ctx, p)
			if err != nil {
				return err
			}
			return refuse("%v", d.report.Findings.judgeAbend(p, life))
		case p != d.spec.Replicat && now.State != gg.Running:
			return refuse("%s is %s: start it", p, now.State)
		}
	}
	return nil
}

// checkNoDiscardedChanges refuses if a Replicat has changes ahead of it that must never be
// applied. Only the assumptions under test would keep them from the target.
func (d *Drill) checkNoDiscardedChanges(ctx context.Context, deployments []status.Facts) error {
	const risk = "in the trail, which a false assumption could apply to the target. Drill after the next release, which passes them, " +
		"or give --skip-discarded to take the risk that it will take"
	passed := deployments[0].Record.State.ReleasedThrough()
	for _, at := range deployments {
		s := at.Record.State
		var counted captureCounts
		if at.Deployment == d.Deployment {
			counted = d.counts
		}
		passed = min(passed, s.ReleasedThrough())
		if s.HasStrayChanges(counted.started, counted.changes) || s.ReleasedThrough() == 0 && counted.changes > 0 {
			return refuse("%s wrote outside any released run and left changes %s", d.Gate.User, risk)
		}
	}
	run, err := d.findUnreleasedRun(ctx, passed)
	if run != "" {
		return refuse("run %s may have left changes %s", run.Display(), risk)
	}
	return err
}

// findUnreleasedRun finds a run that may have written, and that no proven release has passed.
func (d *Drill) findUnreleasedRun(ctx context.Context, passed gg.SCN) (events.RunID, error) {
	for seq := uint64(0); ; {
		page, err := d.db.From(ctx, seq)
		for _, e := range page {
			// A drill rolls its run back if the installer writes into it.
			empty := status.IsDrill(e.Run) && (e.Kind != events.RolledBack || d.counts.changes == 0)
			if e.Gate == d.Gate.Name && gg.SCN(e.Marker.SCN) > passed && !empty {
				return e.Run, nil
			}
			seq = e.Marker.Seq + 1
		}
		if len(page) < marker.PageSize {
			return "", err
		}
	}
}
