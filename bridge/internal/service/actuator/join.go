package actuator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// ErrMidRun means that a gate can only be joined or changed once its open run is settled.
var ErrMidRun = errors.New("a run is open")

// JoinOptions adjust a [Join].
type JoinOptions struct {
	// AfterMarker is the way back from a lost bus: the number of the gate's last
	// marker whose run was settled at this deployment. Later markers are acted on.
	AfterMarker *uint64
}

// Join makes a deployment serve a gate from now on, by giving it a journal and a
// durable, and reports whether it changed the journal. It also moves an idle gate
// to the spec's mode. The gate's processes must exist. It can be repeated.
func Join(ctx context.Context, b *bus.Bus, client *gg.Client, spec gate.Spec, o JoinOptions) (joined bool, err error) {
	j := journal.Of(b, spec.Deployment, spec.Gate)
	record, err := j.Load(ctx)
	known := err == nil
	if known {
		err = sameStream(ctx, b, record.State)
	}
	if err != nil && !errors.Is(err, bus.ErrNotSetUp) {
		return false, err
	}
	if joined = !known || record.State.Mode != spec.Mode; joined {
		if record.State.Open() {
			return false, fmt.Errorf("%w: settle run %s before the gate becomes %s", ErrMidRun, record.State.Run.ID.Display(), spec.Mode)
		}
		if !known && o.AfterMarker == nil {
			if err := neverRan(ctx, client, spec); err != nil {
				return false, err
			}
		}
		if record.State, err = firstState(ctx, b, client, spec, o); err != nil {
			return false, err
		}
		if _, err := j.Append(ctx, record.Seq, journal.Entry{State: record.State}); err != nil {
			return false, err
		}
	}
	// One event back, since the last one taken may not be answered yet.
	return joined, j.CreateQueue(ctx, max(record.State.Cursor, 1)-1)
}

// neverRan keeps a lost bus from passing for a first set-up, which would replay or skip old runs.
func neverRan(ctx context.Context, client *gg.Client, spec gate.Spec) error {
	if spec.Mode == gate.Plain {
		return nil
	}
	status, err := client.Status(ctx, spec.Replicat)
	if err == nil && !status.LastStarted.IsZero() {
		return fmt.Errorf(`%s has run before, but the bus has no journal for gate %s: give --after-marker, as "The bus is lost" in docs/runbook.md says`,
			spec.Replicat, spec.Gate)
	}
	return err
}

func firstState(ctx context.Context, b *bus.Bus, client *gg.Client, spec gate.Spec, o JoinOptions) (s gate.State, err error) {
	s = gate.State{Format: gate.Format, Mode: spec.Mode, Joined: time.Now().UTC()}
	if s.Stream, err = b.Created(ctx, events.InstallStream); err != nil {
		return s, err
	}
	switch {
	case spec.Mode == gate.Plain:
		err = beginPlain(ctx, b, client, spec, &s)
	case o.AfterMarker != nil:
		s.Marker = *o.AfterMarker
	default:
		err = beginFenced(ctx, b, client, spec, &s)
	}
	return s, err
}

// beginPlain begins after the gate's last event, and notes what its trail already holds.
func beginPlain(ctx context.Context, b *bus.Bus, client *gg.Client, spec gate.Spec, s *gate.State) (err error) {
	if s.Rest, err = FirstRest(ctx, client, spec); err != nil {
		return err
	}
	if s.Inherited, err = unapplied(ctx, client, spec); err != nil {
		return err
	}
	s.Strays = s.Inherited
	last, err := journal.Of(b, spec.Deployment, spec.Gate).LastEvent(ctx)
	if last == nil {
		return err
	}
	if s.Cursor = last.Seq; last.Malformed == nil {
		err = betweenRuns(last.Install)
	}
	return err
}

// beginFenced begins after the gate's last marker if another deployment has served
// it. Otherwise the bus may have been lost, and the old runs still need an answer.
func beginFenced(ctx context.Context, b *bus.Bus, client *gg.Client, spec gate.Spec, s *gate.State) error {
	last, tip, err := b.LastMarker(ctx, spec.Gate)
	if err != nil {
		return err
	}
	if last != nil {
		served, err := journal.Served(ctx, b, spec.Gate)
		if err := cmp.Or(err, betweenRuns(*last)); err != nil {
			return err
		}
		if served {
			s.Cursor, s.Marker = tip, last.Marker.Number
		}
	}
	s.Floor, err = floor(ctx, client, spec)
	return err
}

// FirstRest is where a plain gate's Replicat stands as the deployment joins, so that
// what it applies before any actuator runs is noticed. A fenced one has its barrier.
func FirstRest(ctx context.Context, client *gg.Client, spec gate.Spec) (gate.Mark, error) {
	if spec.Mode != gate.Plain {
		return gate.Mark{}, nil
	}
	status, err := readStatus(ctx, client, spec.Replicat)
	if err != nil || status.Position == nil {
		return gate.Mark{}, err
	}
	life, err := client.LastLife(ctx, spec.Replicat)
	return gate.Mark{Known: true, Position: *status.Position, LastStarted: status.LastStarted, Life: life.ID}, err
}

// unapplied reports whether a plain gate's trail may hold changes already, as the
// published rollback script leaves it, or a run that went with a lost bus.
func unapplied(ctx context.Context, client *gg.Client, spec gate.Spec) (bool, error) {
	captured, statsErr := client.Operations(ctx, spec.Extract)
	live, liveErr := client.WritePosition(ctx, spec.Extract)
	written, writtenErr := client.Checkpoint(ctx, spec.Extract)
	applied, appliedErr := client.Checkpoint(ctx, spec.Replicat)
	end, read := cmp.Or(live, written.Write, &gg.Position{}), cmp.Or(applied.Read, &gg.Position{})
	// Offsets alone would count a file's header as a change. The statistics know
	// better, but only of this life, and each life begins a new file.
	changes := statsErr != nil || slices.ContainsFunc(slices.Collect(maps.Values(captured)), func(n int64) bool { return n > 0 })
	return read.Sequence < end.Sequence || changes && read.Compare(*end) < 0,
		cmp.Or(optional(statsErr), optional(liveErr), optional(writtenErr), optional(appliedErr))
}

func betweenRuns(last events.Install) error {
	if last.Kind == events.Started {
		return fmt.Errorf("%w: a deployment joins gate %s only between runs; try again when run %s has ended", ErrMidRun, last.Gate, last.Run.Display())
	}
	return nil
}

// floor is an SCN from which a local installer Extract is sure to capture.
func floor(ctx context.Context, client *gg.Client, spec gate.Spec) (events.SCN, error) {
	if spec.Extract.Name == "" {
		return 0, nil
	}
	def, err := client.Definition(ctx, spec.Extract)
	if err != nil {
		return 0, err
	}
	scn, err := client.CurrentSCN(ctx, def.Credentials)
	return events.SCN(scn), err
}
