package status

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
)

// ErrNoSuchGate means that a filter selects no journal.
var ErrNoSuchGate = errors.New("no such gate and deployment are set up on this bus: `ebrgate status` lists them")

// A Filter selects journals. An empty field matches everything.
type Filter struct {
	Gate       events.Gate
	Deployment events.Deployment
}

// Journals lists the journals that the filter selects.
func (f Filter) Journals(ctx context.Context, b *bus.Bus) ([]journal.Journal, error) {
	journals, err := journal.List(ctx, b)
	return slices.DeleteFunc(journals, func(j journal.Journal) bool {
		return f.Gate != "" && j.Gate != f.Gate || f.Deployment != "" && j.Deployment != f.Deployment
	}), err
}

const readers = 16

// Read gathers the facts of every journal that a filter selects. One that cannot be decoded hides no other.
func Read(ctx context.Context, b *bus.Bus, filter Filter) ([]Facts, error) {
	journals, err := filter.Journals(ctx, b)
	if err != nil {
		return nil, err
	}
	all := make([]Facts, len(journals))
	attended := map[events.Deployment]func() (bool, error){}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, j := range journals {
		if attended[j.Deployment] == nil {
			attended[j.Deployment] = sync.OnceValues(func() (bool, error) { return b.HasActuator(ctx, j.Deployment) })
		}
		alive := attended[j.Deployment]
		group.Go(func() (err error) {
			if all[i], err = Load(ctx, j); err == nil {
				all[i].Actuator, err = alive()
			}
			return err
		})
	}
	return all, group.Wait()
}

// Load reads one journal's facts, all but whether an actuator is alive.
func Load(ctx context.Context, j journal.Journal) (Facts, error) {
	f := Facts{Deployment: j.Deployment, Gate: j.Gate}
	var err error
	if f.Record, err = j.Load(ctx); errors.Is(err, bus.ErrFormat) {
		f.Err = err
		return f, nil
	} else if err != nil {
		return f, err
	}
	event, err := j.Event(ctx, f.Record.State.Cursor())
	if event != nil {
		f.Queued = &Queued{event.Install.Kind, event.Install.Run}
	}
	return f, err
}

// Views are the views of facts, as [Compare] orders them.
func Views(facts []Facts) []View {
	views := make([]View, len(facts))
	for i, f := range facts {
		views[i] = f.View()
	}
	slices.SortFunc(views, Compare)
	return views
}
