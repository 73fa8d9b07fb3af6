package actuator

import (
	"context"
	"errors"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// observe makes looks in order. GoldenGate's faults are for the decision to
// handle; the bus's are returned, since nothing could be stored anyway.
func (d *Driver) observe(ctx context.Context, state gate.State, looks []gate.Look, seen *gate.Observation) (err error) {
	for _, look := range looks {
		switch look.Fact {
		case gate.StoredPlan:
			seen.Plan, err = d.Journal.Plan(ctx)
		case gate.PastOfRun:
			seen.Past, err = d.Journal.Past(ctx, seen.Event.Install.Run)
		case gate.LaterRun:
			seen.Later, err = d.laterRun(ctx, state)
		default:
			seen.Fault, err = faultOf(d.look(ctx, state, look, seen)), ctx.Err()
		}
		if err != nil || seen.Fault != nil {
			return err
		}
		seen.Looked = append(seen.Looked, look)
	}
	return nil
}

func (d *Driver) look(ctx context.Context, state gate.State, look gate.Look, seen *gate.Observation) (err error) {
	client, p, facts := d.GoldenGate, d.Spec.Process(look.Of), &seen.Of[look.Of]
	switch look.Fact {
	case gate.Status:
		facts.Status, err = readStatus(ctx, client, p)
	case gate.StatusAgain:
		facts.StatusAgain, err = readStatus(ctx, client, p)
	case gate.Definition:
		facts.Definition, err = client.Definition(ctx, p)
	case gate.Lives:
		facts.Lives, facts.LivesComplete, err = client.Lives(ctx, p, state.Rest.Life)
	case gate.CurrentSCN:
		seen.SCN, err = client.CurrentSCN(ctx, facts.Definition.Credentials)
	case gate.UsedTrails:
		if seen.Trails.Used, err = client.UsedTrails(ctx); errors.Is(err, gg.ErrUnsupported) {
			seen.Trails.Partial, err = true, nil
		}
	default:
		return optional(d.ask(ctx, look.Fact, p, facts))
	}
	return err
}

// ask gets a fact that is only ever evidence for going on, so that none is as safe as false.
func (d *Driver) ask(ctx context.Context, fact gate.Fact, p gg.Process, facts *gate.Facts) (err error) {
	switch fact {
	case gate.Checkpoint:
		facts.Checkpoint, err = d.GoldenGate.Checkpoint(ctx, p)
	case gate.LogEnd:
		facts.LogEnd, err = d.GoldenGate.LogEnd(ctx, p)
	case gate.WritePosition:
		facts.WritePosition, err = d.GoldenGate.WritePosition(ctx, p)
	default:
		facts.Operations, err = d.GoldenGate.Operations(ctx, p)
	}
	return err
}

// optional passes over a refusal, such as that of a process which has just stopped.
func optional(err error) error {
	if fault := faultOf(err); fault != nil && fault.Kind == gate.Refused {
		return nil
	}
	return err
}

// readStatus completes a Replicat's status, whose position is optional, from its checkpoint.
func readStatus(ctx context.Context, client *gg.Client, p gg.Process) (gg.Status, error) {
	status, err := client.Status(ctx, p)
	if err != nil || p.Kind != gg.Replicat || status.State == gg.Missing {
		return status, err
	}
	if status.Position == nil {
		var checkpoint gg.Checkpoint
		checkpoint, err = client.Checkpoint(ctx, p)
		status.Position = checkpoint.Read
	}
	if status.LastStarted.IsZero() && (status.Position == nil || status.Position.Offset < 0) {
		status.Position = &gg.Position{} // one spelling for a Replicat that has yet to begin
	}
	return status, optional(err)
}

// laterRun finds the start of a new run among the events that wait behind the one being settled.
func (d *Driver) laterRun(ctx context.Context, state gate.State) (events.RunID, error) {
	for after := state.Cursor; ; {
		event, err := d.Journal.Event(ctx, after)
		if event == nil {
			return "", err
		}
		after = event.Seq
		e := event.Install
		if event.Malformed != nil || e.Kind != events.Started || e.Gate != d.Spec.Gate || e.Run == state.Run.ID {
			continue
		}
		past, err := d.Journal.Past(ctx, e.Run)
		if err != nil || !slices.ContainsFunc(past, func(o events.Outcome) bool { return o.Kind.Final() }) {
			return e.Run, err
		}
	}
}

func faultOf(err error) *gate.Fault {
	if err == nil {
		return nil
	}
	fault := &gate.Fault{Kind: gate.Refused, Text: err.Error()}
	reply, _ := errors.AsType[*gg.Error](err)
	switch {
	case errors.Is(err, gg.ErrDenied):
		fault.Kind = gate.Denied
	case gg.IsTransient(err), errors.Is(err, context.DeadlineExceeded), reply != nil && reply.Status == 0:
		fault.Kind = gate.Passing
		if reply != nil {
			fault.RetryAfter = reply.RetryAfter
		}
	}
	return fault
}
