package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

const (
	// ackWait is how long a dead actuator keeps an event. It can be short, because
	// a needless takeover is harmless, and a standby must be at work within 5 s.
	ackWait = 4 * time.Second
	// heartbeat is as rare as that allows. The server syncs a file for each, and
	// those of many gates would keep their journals' writes waiting.
	heartbeat = 3 * time.Second
)

// installs matches all of a gate's install events, however many tokens a publisher adds.
func (j Journal) installs() string { return events.InstallSubject(j.Gate, ">") }

// Durable is the name of the consumer that hands out the gate's events at this deployment.
func (j Journal) Durable() string { return string(j.Deployment) + "_" + string(j.Gate) }

// Event reads the gate's first install event after a stream sequence, or nil.
func (j Journal) Event(ctx context.Context, after uint64) (*gate.Event, error) {
	msg, err := j.bus.next(ctx, events.InstallStream, j.installs(), after)
	return j.event(msg), err
}

// LastEvent reads the gate's last install event, or nil.
func (j Journal) LastEvent(ctx context.Context) (*gate.Event, error) {
	msg, err := j.bus.last(ctx, events.InstallStream, j.installs())
	return j.event(msg), err
}

func (j Journal) event(msg *jetstream.RawStreamMsg) *gate.Event {
	if msg == nil {
		return nil
	}
	e, err := events.DecodeInstall(msg.Header, msg.Data)
	return &gate.Event{Seq: msg.Sequence, Install: e, Malformed: err, FromTailer: msg.Subject == MarkerSubject(j.Gate)}
}

// InstallStreamCreated is what tells the install stream from an earlier one of its name.
func (b *Bus) InstallStreamCreated(ctx context.Context) (time.Time, error) {
	return b.created(ctx, events.InstallStream)
}

// CreateQueue creates the durable, for the events after a stream sequence, unless it exists.
func (j Journal) CreateQueue(ctx context.Context, after uint64) error {
	if _, err := j.Queue(ctx); !errors.Is(err, ErrNotSetUp) {
		return err
	}
	_, err := askWithin(ctx, j.bus, 4*requestTimeout, "CONSUMER.CREATE."+events.InstallStream, func(ctx context.Context) (jetstream.Consumer, error) {
		return j.bus.js.CreateConsumer(ctx, events.InstallStream, jetstream.ConsumerConfig{
			Durable: j.Durable(), FilterSubject: j.installs(), HeadersOnly: true,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: 1, MaxDeliver: -1,
		})
	})
	return err
}

// A Queue hands a gate's install events to one actuator at a time, in order.
type Queue struct {
	bus      *Bus
	consumer jetstream.Consumer
}

// Queue opens the durable. Its errors include [ErrNotSetUp] and [ErrUnsafe].
func (j Journal) Queue(ctx context.Context) (*Queue, error) {
	consumer, err := read(ctx, j.bus, "CONSUMER.INFO."+events.InstallStream+"."+j.Durable(), func(ctx context.Context) (jetstream.Consumer, error) {
		return j.bus.js.Consumer(ctx, events.InstallStream, j.Durable())
	})
	if err != nil {
		return nil, err
	}
	c := consumer.CachedInfo().Config
	if c.AckPolicy != jetstream.AckExplicitPolicy || c.MaxAckPending != 1 || c.MaxDeliver > 0 || c.InactiveThreshold > 0 || c.FilterSubject != j.installs() {
		return nil, fmt.Errorf("%w: durable %s could skip or reorder events; delete it and run `ebrgate setup`", ErrUnsafe, j.Durable())
	}
	return &Queue{j.bus, consumer}, nil
}

// longestPull bounds how long a pull that died with its server goes unnoticed.
const longestPull = 5 * time.Second

// Next waits for an event, for at most wait, and returns nil if none comes.
func (q *Queue) Next(ctx context.Context, wait time.Duration) (*Delivery, error) {
	wait = min(max(wait, 20*time.Millisecond), longestPull)
	subject := "CONSUMER.MSG.NEXT." + events.InstallStream + "." + q.consumer.CachedInfo().Name
	return askWithin(ctx, q.bus, wait+requestTimeout, subject, func(ctx context.Context) (*Delivery, error) {
		batch, err := q.consumer.Fetch(1, jetstream.FetchMaxWait(wait))
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case msg, ok := <-batch.Messages():
			if !ok {
				return nil, batch.Error()
			}
			meta, err := msg.Metadata()
			if err != nil {
				return nil, err
			}
			return &Delivery{Seq: meta.Sequence.Stream, bus: q.bus, msg: msg}, nil
		}
	})
}

// A Delivery is the turn to work on a gate's events up to Seq. It elects an
// actuator; only the journal fences one.
type Delivery struct {
	Seq uint64

	bus *Bus
	msg jetstream.Msg
}

// Keep holds the turn until ctx ends.
func (d *Delivery) Keep(ctx context.Context) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
			_ = d.msg.InProgress() // if it is lost, another actuator takes over
		}
	}
}

// Ack lets the next event through.
func (d *Delivery) Ack(ctx context.Context) error {
	_, err := ask(ctx, d.bus, d.msg.Reply(), func(ctx context.Context) (struct{}, error) { return struct{}{}, d.msg.DoubleAck(ctx) })
	return err
}

// HandOver gives the turn to another actuator at once.
func (d *Delivery) HandOver() { _ = d.msg.Nak() } // if it is lost, the turn times out

func pingSubject(d events.Deployment) string { return "ebrgate.ping." + string(d) }

// Attend answers [Bus.Attended] for a deployment.
func (b *Bus) Attend(d events.Deployment) (stop func(), err error) {
	return b.subscribe(pingSubject(d), func(msg *nats.Msg) { _ = msg.Respond(nil) }) // the asker times out
}

// Attended reports whether an actuator of a deployment is alive.
func (b *Bus) Attended(ctx context.Context, d events.Deployment) (bool, error) {
	_, err := askWithin(ctx, b, time.Second, pingSubject(d), func(ctx context.Context) (*nats.Msg, error) {
		return b.conn.RequestWithContext(ctx, pingSubject(d), nil)
	})
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrTimeout) {
		return false, nil
	}
	return err == nil, err
}
