package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/events"
)

// Retire is the ruling that a deployment no longer serves a gate. It changes no state.
const Retire events.Action = "retire"

// A Ruling is the journal's note of what an operator decided.
type Ruling struct {
	events.Resolution
	Run   events.RunID `json:"run,omitempty"`   // that was open
	Cause events.Cause `json:"cause,omitempty"` // of the block that it ended
}

func decodeRuling(msg *jetstream.RawStreamMsg) *Ruling {
	var ruling Ruling
	if !strings.HasSuffix(msg.Subject, ".ruling") || json.Unmarshal(msg.Data, &ruling) != nil {
		return nil
	}
	return &ruling
}

// A Change is one record of a journal, with what it reports.
type Change struct {
	Deployment events.Deployment
	Gate       events.Gate
	Record

	Outcome *events.Outcome
	Event   []byte // the outcome as it was published
	Ruling  *Ruling

	// Err is set if the record cannot be read. Its names, Seq and Time still hold.
	Err error
}

func decodeChange(msg *jetstream.RawStreamMsg) Change {
	tokens := strings.Split(msg.Subject, ".")
	c := Change{Deployment: events.Deployment(tokens[2]), Gate: events.Gate(tokens[3]), Ruling: decodeRuling(msg)}
	c.Record, c.Err = decodeRecord(msg)
	c.Seq, c.Time = msg.Sequence, msg.Time
	if tokens[1] == "outcome" && c.Err == nil {
		if outcome, err := events.DecodeOutcome(msg.Data); err != nil {
			c.Err = fmt.Errorf("%w: message %d of %s: %w", ErrFormat, msg.Sequence, events.OutcomeStream, err)
		} else {
			c.Outcome, c.Event = &outcome, msg.Data
		}
	}
	return c
}

// A Query selects records. The zero value is every outcome so far.
type Query struct {
	events.OutcomeFilter
	Rulings bool // operators' rulings too
	States  bool // and the records that report nothing; these are not selected by run

	After  uint64    // a stream sequence, such as that from [Bus.Tip]
	Since  time.Time // in place of After
	Until  time.Time
	Follow bool // wait for more, through any outage
}

func (q Query) journals() Journal {
	return Journal{Deployment: cmp.Or(q.Deployment, "*"), Gate: cmp.Or(q.Gate, "*")}
}

func (q Query) subjects() []string {
	subjects := []string{q.Subject()}
	if q.Rulings {
		subjects = append(subjects, q.journals().subject("ruling"))
	}
	if q.States {
		subjects = append(subjects, q.journals().subject("state"))
	}
	return subjects
}

// wants tells the records that were asked for from the others that its consumer may get.
func (q Query) wants(subject string) bool {
	return !strings.HasPrefix(subject, "ebrgate.journal.") ||
		q.Rulings && strings.HasSuffix(subject, ".ruling") || q.States && strings.HasSuffix(subject, ".state")
}

// consumer leaves no trace: the server drops it soon after its reader has gone.
func (q Query) consumer() jetstream.ConsumerConfig {
	c := jetstream.ConsumerConfig{
		FilterSubjects: q.subjects(), AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 15 * time.Second,
	}
	// Given several filters, the server searches a whole block's subjects for each message that it sends.
	if len(c.FilterSubjects) > 1 && q.Run == "" && q.Kind == "" {
		c.FilterSubjects = []string{q.journals().filter()}
	}
	if q.After > 0 {
		c.DeliverPolicy, c.OptStartSeq = jetstream.DeliverByStartSequencePolicy, q.After+1
	} else if !q.Since.IsZero() {
		c.DeliverPolicy, c.OptStartTime = jetstream.DeliverByStartTimePolicy, &q.Since
	}
	return c
}

// Tip is the sequence of the outcome stream's last record. To keep a view of the
// gates, take the tip, load the journals, and follow what comes after the tip.
func (b *Bus) Tip(ctx context.Context) (uint64, error) {
	stream, err := b.stream(ctx, events.OutcomeStream)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// Changes calls fn for each record that a query selects, oldest first, until fn
// fails. One that follows ends with its context's error, or [ErrRecreated].
func (b *Bus) Changes(ctx context.Context, q Query, fn func(Change) error) error {
	read := b.consume
	if q.Run != "" && !q.Follow && !q.States {
		read = b.lookUp
	}
	var failed error
	for tries := 1; ; tries++ {
		before := q.After
		err := read(ctx, q, func(c Change) bool {
			if !q.Until.IsZero() && c.Time.After(q.Until) {
				return false
			}
			if q.After = c.Seq; c.Ruling == nil || q.Run == "" || c.Ruling.Run == q.Run {
				failed = fn(c)
			}
			return failed == nil
		})
		// A listing goes on if it was getting somewhere: a slow reader outlives its consumer.
		// And on a cluster the first pull is lost if it overtakes the news of its consumer.
		goesOn := q.Follow || q.After != before || errors.Is(err, jetstream.ErrNoHeartbeat) && tries < 4
		if err == nil || ctx.Err() != nil || Lasting(err) || !goesOn {
			return cmp.Or(failed, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// lookUp finds one run's few records through the stream's index, where a consumer would scan.
func (b *Bus) lookUp(ctx context.Context, q Query, more func(Change) bool) error {
	var found []Change
	for _, subject := range q.subjects() {
		for after := q.After; ; {
			msg, err := b.next(ctx, events.OutcomeStream, subject, after)
			if err != nil {
				return err
			}
			if msg == nil {
				break
			}
			found, after = append(found, decodeChange(msg)), msg.Sequence
		}
	}
	slices.SortFunc(found, func(a, b Change) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, c := range found {
		if !c.Time.Before(q.Since) && !more(c) {
			break
		}
	}
	return nil
}

// consume is one consumer's share of a query. It returns nil once there is no more to come.
func (b *Bus) consume(ctx context.Context, q Query, more func(Change) bool) error {
	if _, err := b.verify(ctx, streamConfigs(0)[1]); err != nil {
		return err
	}
	consumer, err := ask(ctx, b, "CONSUMER.CREATE."+events.OutcomeStream, func(ctx context.Context) (jetstream.Consumer, error) {
		return b.js.CreateConsumer(ctx, events.OutcomeStream, q.consumer())
	})
	if err != nil {
		return err
	}
	if consumer.CachedInfo().NumPending == 0 && !q.Follow {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer b.pending.add(&request{"CONSUMER.MSG.NEXT." + events.OutcomeStream, cancel})()
	messages, err := consumer.Messages(jetstream.PullHeartbeat(2*time.Second), jetstream.PullExpiry(10*time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for due := uint64(1); ; due++ {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != due {
			return errors.New("NATS lost a message on its way here")
		}
		raw := &jetstream.RawStreamMsg{Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data(), Time: meta.Timestamp}
		if q.wants(raw.Subject) && !more(decodeChange(raw)) || meta.NumPending == 0 && !q.Follow {
			return nil
		}
	}
}

// Lasting reports whether an error of the bus will outlive a retry.
func Lasting(err error) bool {
	for _, lasting := range []error{ErrNotSetUp, ErrDenied, ErrUnsafe, ErrRecreated, ErrFormat, nats.ErrAuthorization} {
		if errors.Is(err, lasting) {
			return true
		}
	}
	return false
}

// Sequence is where [Bus.Announce] stored an event, or 0.
func (b *Bus) Sequence(ctx context.Context, e events.Install) (uint64, error) {
	msg, err := b.last(ctx, events.InstallStream, events.InstallSubject(e.Gate, e.Key()))
	if msg == nil {
		return 0, err
	}
	return msg.Sequence, nil
}
