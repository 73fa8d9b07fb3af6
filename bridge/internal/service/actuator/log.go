package actuator

import (
	"context"
	"log/slog"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
)

func (d *Driver) runLogger(run gate.Run) *slog.Logger {
	log := d.Log
	if run.ID != "" {
		log = log.With("run", run.ID)
	}
	if run.Trace.Parent != "" {
		log = log.With("traceparent", run.Trace.Parent)
	}
	return log
}

// logEntry tells what an entry has changed.
func (d *Driver) logEntry(ctx context.Context, before gate.State, e journal.Entry) {
	o, now, run := e.Outcome, e.State, e.State.Run()
	if o != nil {
		run = gate.Run{ID: o.Run, Trace: o.Trace}
	}
	switch log := d.runLogger(run); {
	case o != nil && o.Cause == "":
		log.InfoContext(ctx, string(o.Kind))
	case o != nil && o.Ended:
		log.InfoContext(ctx, "alert ended", "cause", o.Cause)
	case o != nil:
		log.WarnContext(ctx, string(o.Kind), "cause", o.Cause, "reason", o.Reason, "detail", o.Detail)
	case now.Stage() != before.Stage():
		log.InfoContext(ctx, string(now.Stage()))
	case now.Owner() != before.Owner() && now.Settling():
		log.InfoContext(ctx, "taking over", "from", before.Owner(), "waiting", now.Waiting())
	case now.Waiting() != before.Waiting() && now.Waiting() != "":
		log.InfoContext(ctx, "waiting", "for", now.Waiting())
	}
}

// noteFault keeps and logs this actuator's own trouble, which is published only if all actuators share it.
func (d *Driver) noteFault(ctx context.Context, fault *gate.Fault) {
	switch {
	case fault == nil && d.fault != nil:
		d.Log.InfoContext(ctx, "every look succeeds again")
	case fault != nil && (d.fault == nil || d.fault.Kind != fault.Kind):
		from := "GoldenGate"
		if fault.Kind == gate.DatabaseFailed {
			from = "the databases"
		}
		d.Log.WarnContext(ctx, "cannot read from "+from, "error", fault.Text)
	}
	d.fault = fault
}
