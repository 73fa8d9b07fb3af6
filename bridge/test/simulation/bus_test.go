package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
)

// A fakeJournal is the outcome stream. It keeps states and plans as JSON, as the real one does.
type fakeJournal struct {
	seq         uint64
	state, plan []byte
	outcomes    []events.Outcome
	last        gate.State // for the judge and the moves, never for an actuator
}

func (j *fakeJournal) load() (r journal.Record) {
	r.Seq = j.seq
	ok(json.Unmarshal(j.state, &r.State))
	return r
}

func (h *history) append(after uint64, e journal.Entry) (uint64, error) {
	j := &h.journal
	if after != j.seq {
		return 0, bus.ErrRace
	}
	j.seq, j.state, j.last = j.seq+1, must(json.Marshal(e.State)), e.State
	if e.Plan != nil {
		j.plan = must(json.Marshal(e.Plan))
	}
	if e.Outcome != nil {
		j.outcomes = append(j.outcomes, *e.Outcome)
		h.judgeOutcome(*e.Outcome)
	}
	return j.seq, nil
}

const ackWait = 3 * time.Second

// A durable hands out one event at a time, and again if nobody keeps it.
type durable struct {
	stream []events.Install
	acked  uint64
	due    time.Time // when the event that is out can be handed out again
}

func (d *durable) pending() bool { return d.acked < uint64(len(d.stream)) }

func (d *durable) offers(now time.Time) bool { return d.pending() && !now.Before(d.due) }

func (d *durable) keep(seq uint64, now time.Time) {
	if seq == d.acked+1 {
		d.due = now.Add(ackWait)
	}
}

func (d *durable) ack(seq uint64) {
	if seq == d.acked+1 {
		d.acked, d.due = seq, time.Time{}
	}
}

// A busFault is what goes wrong with the next append.
type busFault int

const (
	soundBus busFault = iota
	lostAppend
	lostAck
)

var errBus = errors.New("nats: timeout")

// The rest of this file makes a replica an actuator.Journal.

func (r *replica) Load(context.Context) (journal.Record, error) {
	defer r.travel()()
	return r.h.journal.load(), nil
}

func (r *replica) Append(_ context.Context, after uint64, e journal.Entry) (uint64, error) {
	defer r.travel()()
	h := r.h
	fault := h.busFault
	if h.busFault = soundBus; fault == lostAppend {
		return 0, errBus
	}
	intent := e.State.Call.At.After(h.journal.last.Call.At) && e.State.Owner == h.journal.last.Owner
	seq, err := h.append(after, e)
	if err == nil {
		h.note("%s stores %s", r.name, summary(e.State))
		r.deadline = e.State.Call.At.Add(h.spec.CallTimeout)
		if intent {
			h.signal |= intentStored
		}
	}
	if fault == lostAck {
		return 0, errBus
	}
	return seq, err
}

func (r *replica) Plan(context.Context) (plan gate.Plan, err error) {
	defer r.travel()()
	return plan, json.Unmarshal(r.h.journal.plan, &plan)
}

func (r *replica) Past(_ context.Context, run events.RunID) ([]events.Outcome, error) {
	defer r.travel()()
	return slices.DeleteFunc(slices.Clone(r.h.journal.outcomes), func(o events.Outcome) bool { return o.Run != run }), nil
}

func (r *replica) Event(_ context.Context, after uint64) (*gate.Event, error) {
	defer r.travel()()
	if after >= uint64(len(r.h.durable.stream)) {
		return nil, nil
	}
	return &gate.Event{Seq: after + 1, Install: r.h.durable.stream[after], FromTailer: r.h.fenced()}, nil
}

// A summary is a state as the trace shows it.
type summary gate.State

func (s summary) String() string {
	return string(must(json.Marshal(struct {
		Run     events.RunID `json:"run,omitempty"`
		Phase   gate.Phase   `json:"phase,omitempty"`
		Block   events.Cause `json:"block,omitempty"`
		Waiting string       `json:"waiting,omitempty"`
		Open    bool         `json:"openCall,omitempty"`
	}{s.Run.ID, s.Run.Phase, s.Block.Cause, s.Waiting, s.Call.Open})))
}
