package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/events"
)

// streamConfigs are the streams as setup creates them. Nothing in them expires:
// the install stream is the tailer's cursor, and the outcome stream is the only state.
func streamConfigs(replicas int) []jetstream.StreamConfig {
	base := jetstream.StreamConfig{
		Retention: jetstream.LimitsPolicy, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
		Replicas: replicas, MaxConsumers: maxConsumers, DenyDelete: true, DenyPurge: true,
	}
	installs, outcomes := base, base
	installs.Name, installs.Subjects = events.InstallStream, []string{"ebrgate.install.>"}
	installs.Description, installs.AllowAtomicPublish = "ebrgate: runs that started, completed or rolled back", true
	outcomes.Name, outcomes.Subjects = events.OutcomeStream, []string{"ebrgate.outcome.>", "ebrgate.journal.>"}
	outcomes.Description = "ebrgate: outcomes, and the journal of every gate"
	return []jetstream.StreamConfig{installs, outcomes}
}

// maxConsumers lifts the server's default of 1,000: there is a durable per deployment and gate.
const maxConsumers = 10_000

// streamFaults lists the ways in which a stream could lose what it was given.
func streamFaults(have, want jetstream.StreamConfig) []string {
	var faults []string
	for _, rule := range []struct {
		broken bool
		fault  string
	}{
		{have.Retention != jetstream.LimitsPolicy, "its retention is not limits"},
		{have.Storage != jetstream.FileStorage, "it is kept in memory"},
		{have.PersistMode == jetstream.AsyncPersistMode, "it persists asynchronously"},
		{have.MaxAge > 0, "it has a max age"},
		{have.MaxMsgsPerSubject > 0, "it limits messages per subject"},
		{have.Discard != jetstream.DiscardNew && (have.MaxMsgs > 0 || have.MaxBytes > 0), "it discards old messages at its size limit"},
		{!have.DenyDelete || !have.DenyPurge, "it allows deletes or purges"},
		{have.AllowMsgTTL || have.AllowRollup, "it lets a publisher expire or roll up messages"},
		{have.AllowDirect, "it lets a lagging replica answer reads"},
		{have.NoAck, "it does not acknowledge"},
		{have.SubjectTransform != nil || len(have.Sources) > 0 || have.Mirror != nil, "it rewrites or imports messages"},
		{want.AllowAtomicPublish && !have.AllowAtomicPublish, "it does not allow atomic batches (NATS 2.12 or later)"},
		{slices.ContainsFunc(want.Subjects, func(s string) bool { return !slices.Contains(have.Subjects, s) }),
			"its subjects are not " + strings.Join(want.Subjects, " and ")},
	} {
		if rule.broken {
			faults = append(faults, rule.fault)
		}
	}
	return faults
}

// codeNotClustered is how a single server refuses a stream with replicas.
const codeNotClustered = 10074

// CreateStreams creates the streams that are missing, returns their names, and
// opens the bus. With replicas 0 it takes three on a cluster and one otherwise.
func (b *Bus) CreateStreams(ctx context.Context, replicas int) (created []string, err error) {
	for _, want := range streamConfigs(cmp.Or(replicas, 3)) {
		if _, err := b.stream(ctx, want.Name); !errors.Is(err, ErrNotSetUp) {
			if err != nil {
				return created, err
			}
			continue
		}
		_, err := askWithin(ctx, b, 4*requestTimeout, "STREAM.CREATE."+want.Name, func(ctx context.Context) (jetstream.Stream, error) {
			// Only the server knows: behind a load balancer or a leaf node, a cluster looks like one server.
			stream, err := b.js.CreateStream(ctx, want)
			if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == codeNotClustered && replicas == 0 {
				want.Replicas = 1
				return b.js.CreateStream(ctx, want)
			}
			return stream, err
		})
		if err != nil {
			return created, fmt.Errorf("create stream %s: %w", want.Name, err)
		}
		created = append(created, want.Name)
	}
	return created, b.Verify(ctx)
}

// Verify checks that both streams exist, cannot drop messages, and are the ones
// that this connection first saw. Its errors are [ErrNotSetUp], [ErrUnsafe],
// [ErrRecreated], or a passing fault.
func (b *Bus) Verify(ctx context.Context) error {
	for _, want := range streamConfigs(0) {
		if _, err := b.verify(ctx, want); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bus) verify(ctx context.Context, want jetstream.StreamConfig) (*jetstream.StreamInfo, error) {
	stream, err := b.stream(ctx, want.Name)
	first, seen := b.opened(want.Name)
	if seen && errors.Is(err, ErrNotSetUp) {
		return nil, fmt.Errorf("%s is gone: %w", want.Name, ErrRecreated)
	}
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if seen && !info.Created.Equal(first.CachedInfo().Created) {
		return nil, fmt.Errorf("%s dates from %s: %w", want.Name, info.Created.Format(time.RFC3339), ErrRecreated)
	}
	if faults := streamFaults(info.Config, want); len(faults) > 0 {
		return nil, fmt.Errorf("%w: stream %s: %s; correct it with `nats stream edit %[2]s`", ErrUnsafe, want.Name, strings.Join(faults, ", "))
	}
	b.streams.LoadOrStore(want.Name, stream)
	return info, nil
}

// Replicas is how many copies the thinner of the two streams has.
func (b *Bus) Replicas(ctx context.Context) (int, error) {
	var counts []int
	for _, want := range streamConfigs(0) {
		info, err := b.verify(ctx, want)
		if err != nil {
			return 0, err
		}
		counts = append(counts, info.Config.Replicas)
	}
	return slices.Min(counts), nil
}

func (b *Bus) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	return read(ctx, b, "STREAM.INFO."+name, func(ctx context.Context) (jetstream.Stream, error) {
		return b.js.Stream(ctx, name)
	})
}

func (b *Bus) opened(name string) (jetstream.Stream, bool) {
	stream, ok := b.streams.Load(name)
	if !ok {
		return nil, false
	}
	return stream.(jetstream.Stream), true
}

// open returns a stream, verifying it on first use.
func (b *Bus) open(ctx context.Context, name string) (jetstream.Stream, error) {
	if stream, ok := b.opened(name); ok {
		return stream, nil
	}
	configs := streamConfigs(0)
	want := configs[slices.IndexFunc(configs, func(c jetstream.StreamConfig) bool { return c.Name == name })]
	if _, err := b.verify(ctx, want); err != nil {
		return nil, err
	}
	stream, _ := b.opened(name)
	return stream, nil
}

// Created is when the stream that this connection first saw was created.
func (b *Bus) Created(ctx context.Context, name string) (time.Time, error) {
	stream, err := b.open(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	return stream.CachedInfo().Created, nil
}

// Last returns the newest message that matches a subject, or nil.
func (b *Bus) Last(ctx context.Context, stream, subject string) (*jetstream.RawStreamMsg, error) {
	return b.get(ctx, stream, func(ctx context.Context, s jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return s.GetLastMsgForSubject(ctx, subject)
	})
}

// Next returns the first message after a sequence that matches a subject, or nil.
func (b *Bus) Next(ctx context.Context, stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	return b.get(ctx, stream, func(ctx context.Context, s jetstream.Stream) (*jetstream.RawStreamMsg, error) {
		return s.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
	})
}

func (b *Bus) get(ctx context.Context, name string, fn func(context.Context, jetstream.Stream) (*jetstream.RawStreamMsg, error)) (*jetstream.RawStreamMsg, error) {
	stream, err := b.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return read(ctx, b, "MSG.GET."+name, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		msg, err := fn(ctx, stream)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, nil
		}
		return msg, err
	})
}
