package actuator

import (
	"context"
	"log/slog"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
)

func (d *Driver) logger(s gate.State) *slog.Logger { return d.runLogger(s.Run.ID, s.Run.Trace) }

func (d *Driver) runLogger(run events.RunID, trace events.Trace) *slog.Logger {
	log := d.Log
	if run != "" {
		log = log.With("run", run)
	}
	if trace.Parent != "" {
		log = log.With("traceparent", trace.Parent)
	}
	return log
}

// logEntry tells what an entry has changed.
func (d *Driver) logEntry(ctx context.Context, before gate.State, e journal.Entry) {
	switch o, now := e.Outcome, e.State; {
	case o != nil && o.Cause == "":
		d.runLogger(o.Run, o.Trace).InfoContext(ctx, string(o.Kind))
	case o != nil && o.Ended:
		d.runLogger(o.Run, o.Trace).InfoContext(ctx, "alert ended", "cause", o.Cause)
	case o != nil:
		d.runLogger(o.Run, o.Trace).WarnContext(ctx, string(o.Kind), "cause", o.Cause, "reason", o.Reason, "detail", o.Detail)
	case now.Run.Phase != before.Run.Phase:
		d.logger(now).InfoContext(ctx, string(now.Run.Phase))
	case now.Owner != before.Owner && now.Settling():
		d.logger(now).InfoContext(ctx, "taking over", "from", before.Owner, "waiting", now.Waiting)
	case now.Waiting != before.Waiting && now.Waiting != "" && now.Call.At.Equal(before.Call.At):
		d.logger(now).InfoContext(ctx, "waiting", "for", now.Waiting)
	}
}
