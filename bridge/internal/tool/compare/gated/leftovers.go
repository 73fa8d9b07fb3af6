package gated

import (
	"context"
	"errors"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
)

func addStrays(r *Runs, g events.Gate) {
	add(&r.Leftovers, "the installer of gate %s wrote outside any run", g)
}

// readPast asks both the source and the bus: the bus may have been lost, and a
// plain gate or an operator can discard a run that has no rollback marker.
func (s *Survey) readPast(ctx context.Context, w writer, r *Runs) error {
	addDiscard := func(run events.RunID) { add(&r.Leftovers, "run %s of gate %s was rolled back", run.Display(), w.Name) }
	if w.Markers == config.PackageMarkers {
		rollbacks, err := w.source.Rollbacks(ctx, w.Name)
		if err != nil {
			return err
		}
		for _, m := range rollbacks {
			addDiscard(m.Run)
		}
	}
	if s.bus == nil {
		return nil
	}
	return journal.Changes(ctx, s.bus, journal.Query{OutcomeFilter: events.OutcomeFilter{Gate: w.Name}}, func(c journal.Change) error {
		switch o := c.Outcome; {
		case o == nil:
		case o.Kind == events.Discarded:
			addDiscard(o.Run)
		case o.Cause == events.StrayChanges:
			addStrays(r, w.Name)
		case o.Cause == events.MixedRuns: // the other run may have been dropped with no outcome of its own
			add(&r.Leftovers, "another run of gate %s may have written during run %s", w.Name, o.Run.Display())
		}
		return c.Err
	})
}

// hasCapturedStrays asks the installer Extract of an idle gate, which knows of a
// write before the actuator's watch does. No answer shows nothing.
func (s *Survey) hasCapturedStrays(ctx context.Context, w writer) bool {
	if _, isWatched := w.Path.Target(w.Path.Deployment); !isWatched {
		return false
	}
	client, err := s.client(w.Path.Deployment)
	if err != nil {
		return false
	}
	record, recordErr := journal.Of(s.bus, w.Path.Deployment, w.Name).Load(ctx)
	extract, statusErr := client.Status(ctx, w.Path.Extract)
	operations, err := client.Operations(ctx, w.Path.Extract)
	if errors.Join(recordErr, statusErr, err) != nil {
		return false
	}
	var changes int64
	for table, n := range operations {
		if !strings.Contains("."+table, ".EBRGATE.") {
			changes += n
		}
	}
	state := record.State
	neverRan := state.Last().Run == "" && state.Marker() == 0 && state.Mode() == gate.Fenced
	return state.HasStrayChanges(extract.LastStarted, changes) || neverRan && changes > 0
}
