package actuator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A Journal is a [journal.Journal], or the simulation's stand-in for one.
type Journal interface {
	Load(ctx context.Context) (journal.Record, error)
	Append(ctx context.Context, after uint64, e journal.Entry) (uint64, error)
	Plan(ctx context.Context) (gate.Plan, error)
	Past(ctx context.Context, run events.RunID) ([]events.Outcome, error)
	Event(ctx context.Context, after uint64) (*gate.Event, error)
}

// ErrDeposed means that another actuator has claimed the gate.
var ErrDeposed = errors.New("another actuator has taken over")

// A Driver carries out the decisions for one gate, one pass at a time. It never sleeps.
type Driver struct {
	Spec       gate.Spec
	Name       string // of this actuator; no other has it
	Journal    Journal
	GoldenGate *gg.Client
	Now        func() time.Time
	Log        *slog.Logger
	Published  func(events.Outcome) // optional

	record  journal.Record
	readAt  time.Time // zero if the record must be read again
	claimed uint64    // the event for which this driver became the owner
	fault   *gate.Fault
	faults  int
}

// A Pace is what follows a pass.
type Pace struct {
	Wait time.Duration // before the next one
	Done bool          // the event that was held can be acked
}

// rereadEvery is how soon a takeover or an operator's resolution is noticed.
const rereadEvery = time.Second

// Pass takes one step. Held is the sequence of the event that the caller was
// handed, or 0 for none: the driver then only keeps watch.
func (d *Driver) Pass(ctx context.Context, held uint64) (Pace, error) {
	if _, err := d.Refresh(ctx); err != nil {
		return Pace{}, err
	}
	state := d.record.State
	seen := &gate.Observation{Faults: d.faults}
	switch {
	case held == 0 && state.Settling() && state.Run.ByHand == "":
		return Pace{Wait: d.Spec.WatchInterval}, nil // that is the work of whoever holds the event
	case held == 0:
	case answered(state, held) && state.Run.Phase != gate.Starting:
		return Pace{Done: true}, nil
	case state.Owner != d.Name && d.claimed == held:
		d.claimed = 0
		return Pace{}, ErrDeposed
	default:
		state = gate.Claim(state, d.Name, d.Now().UTC())
		if state.Cursor < held && !state.Settling() {
			// The stream, not the durable, says what is next, so a stray ack loses nothing.
			var err error
			if seen.Event, err = d.Journal.Event(ctx, state.Cursor); err != nil {
				return Pace{}, err
			}
		}
	}

	step, decidedAt, err := d.decide(ctx, state, seen)
	if err != nil {
		return Pace{}, err
	}
	if err := d.store(ctx, journal.Entry{State: step.State, Outcome: step.Outcome, Plan: step.Plan}); err != nil {
		return Pace{}, err
	}
	d.claimed = held
	if step.Call {
		return Pace{}, d.call(ctx, step, decidedAt)
	}
	// A start gets one try at "held" first, so that a standby is still handed it if we die.
	done := held != 0 && answered(step.State, held) && (step.State.Run.Phase != gate.Starting || step.Wait > 0)
	return Pace{Wait: step.Wait, Done: done}, nil
}

func answered(s gate.State, event uint64) bool { return s.Cursor >= event && !s.Settling() }

// Refresh reads the journal, unless that was done a moment ago, and reports whether an operator has resolved something.
func (d *Driver) Refresh(ctx context.Context) (resolved bool, err error) {
	if d.Now().Sub(d.readAt) < min(rereadEvery, d.Spec.WatchInterval) {
		return false, nil
	}
	record, err := d.Journal.Load(ctx)
	switch {
	case err != nil:
		return false, err
	case record.Seq < d.record.Seq:
		return false, fmt.Errorf("the journal ends at %d, but it had reached %d", record.Seq, d.record.Seq)
	case record.State.Mode != d.Spec.Mode:
		return false, fmt.Errorf("the gate is %s in the journal and %s in the settings: %w", record.State.Mode, d.Spec.Mode, bus.ErrNotSetUp)
	}
	resolved = d.record.Seq != 0 && record.State.Resolutions != d.record.State.Resolutions
	if resolved {
		d.GoldenGate.ClearDenials()
	}
	d.record, d.readAt = record, d.Now()
	return resolved, nil
}

// decide makes the looks that the decision asks for, until it has a step.
func (d *Driver) decide(ctx context.Context, state gate.State, seen *gate.Observation) (gate.Step, time.Time, error) {
	for {
		now := d.Now()
		seen.Now = now.UTC()
		step := gate.Decide(d.Spec, state, seen)
		if step.Looks == nil {
			if len(seen.Looked) > 0 || seen.Fault != nil {
				d.count(seen.Fault)
			}
			return step, now, nil
		}
		if err := d.observe(ctx, state, step.Looks, seen); err != nil {
			return step, now, err
		}
	}
}

func (d *Driver) count(fault *gate.Fault) {
	d.fault = fault
	if d.faults++; fault == nil {
		d.faults = 0
	}
}

// store appends an entry that changes something.
func (d *Driver) store(ctx context.Context, e journal.Entry) error {
	before := d.record.State
	if reflect.DeepEqual(e.State, before) {
		return nil
	}
	seq, err := d.Journal.Append(ctx, d.record.Seq, e)
	if err != nil {
		d.readAt = time.Time{}
		return err
	}
	d.record, d.readAt = journal.Record{Seq: seq, State: e.State}, d.Now()
	d.logEntry(ctx, before, e)
	if e.Outcome != nil && d.Published != nil {
		d.Published(*e.Outcome)
	}
	return nil
}

// call makes the call that was just stored, unless its deadline has passed: a
// successor waits no longer than that.
func (d *Driver) call(ctx context.Context, step gate.Step, decidedAt time.Time) error {
	c := step.State.Call
	if c.Open {
		ctx = context.WithoutCancel(ctx) // on shutdown, an answer spares the successor its wait
	}
	d.logger(step.State).InfoContext(ctx, "calling GoldenGate", "call", c.Verb, "process", c.Process.Name, "after", c.After)
	left := d.Spec.CallTimeout - d.Now().Sub(decidedAt)
	err := context.DeadlineExceeded
	if left > 0 {
		timed, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		err = d.send(timed, c, step.Definition)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return d.store(ctx, journal.Entry{State: gate.Hear(step.State, faultOf(err))})
}

func (d *Driver) send(ctx context.Context, c gate.Call, def gg.Definition) error {
	switch {
	case c.Verb == gate.Start && c.After != 0:
		return d.GoldenGate.StartAfter(ctx, c.Process, c.After)
	case c.Verb == gate.Start:
		return d.GoldenGate.Start(ctx, c.Process)
	case c.Verb == gate.Stop:
		return d.GoldenGate.Stop(ctx, c.Process)
	case c.Verb == gate.Delete:
		return d.GoldenGate.Delete(ctx, c.Process)
	default:
		return d.GoldenGate.Create(ctx, def)
	}
}
