package gated

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/report"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A Recording is what the recorders at a leg's target have written down, which
// tells whose change a row holds. It implements [compare.Replication] by watermarks.
type Recording struct {
	leg     *Leg
	view    *converge.View
	awaited atomic.Value // the name of the Replicat that a watermark has yet to reach
}

// Recording waits until the recorders are up to date, and fails if one is down or ctx ends first.
func (l *Leg) Recording(ctx context.Context, ledger *converge.Ledger, g events.Gate) (*Recording, error) {
	r := &Recording{leg: l}
	r.awaited.Store("")
	err := r.whileFlowing(ctx, func(ctx context.Context) (err error) {
		r.view, err = ledger.View(ctx, g, func(p gate.JobProgress) {
			if p.AwaitedReplicat != "" {
				r.awaited.Store(p.AwaitedReplicat)
			}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Await also takes in the markers that have come, so that a run which starts meanwhile is known as one.
func (r *Recording) Await(ctx context.Context) error {
	if err := r.whileFlowing(ctx, r.view.CatchUp); err != nil {
		return behind{err}
	}
	if len(r.leg.peers) > 0 { // no watermark takes their paths
		return r.leg.Await(ctx)
	}
	return nil
}

// whileFlowing ends a wait for a watermark as soon as a process in its way is down.
func (r *Recording) whileFlowing(ctx context.Context, wait func(context.Context) error) error {
	watched, stop := context.WithCancel(ctx)
	var down error
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer stop()
		for down == nil && retry.Sleep(watched, 500*time.Millisecond) == nil {
			down = r.leg.downOnTheWayTo(watched, r.awaited.Load().(string))
		}
	})
	err := wait(watched)
	stop()
	watcher.Wait()
	if awaited := r.awaited.Load(); err != nil && ctx.Err() != nil && awaited != "" {
		return fmt.Errorf("a watermark had not reached Replicat %s when the wait ended (--timeout)", awaited)
	}
	if err != nil {
		return cmp.Or(down, err)
	}
	return nil
}

// downOnTheWayTo names a Replicat that is down, or its Extract. No answer shows nothing.
func (l *Leg) downOnTheWayTo(ctx context.Context, replicat string) error {
	check := func(in events.Deployment, process gg.Process) error {
		if client, err := l.source.client(in); err == nil {
			if status, err := client.Status(ctx, process); err == nil && status.State.Down() {
				return fmt.Errorf("%s is %s", process, status.State)
			}
		}
		return nil
	}
	paths := []config.Path{l.source.App}
	for _, g := range l.source.site.GatesOf(l.source.Name) {
		paths = append(paths, g.Path)
	}
	awaited := gg.Process{Kind: gg.Replicat, Name: replicat}
	for _, path := range paths {
		if target, ok := path.Target(l.to); ok && (target.Replicat == awaited || target.Recorder == awaited) {
			return cmp.Or(check(l.to, awaited), check(path.Deployment, path.Extract))
		}
	}
	return nil
}

// Adopt makes the recorded tables among some pairs be compared as converging compares them.
func (r *Recording) Adopt(pairs []compare.Pair) {
	for i, pair := range pairs {
		if recorded, gates := r.view.Recorded(pair.Source); len(gates) > 0 {
			pairs[i] = recorded
		}
	}
}

// RowsOf narrows adopted pairs to the rows of a run. A table that has no recorder is skipped.
func (r *Recording) RowsOf(ctx context.Context, run events.RunID, pairs []compare.Pair) (narrowed []compare.Pair, skipped []report.Skipped, err error) {
	changed, err := r.view.Pairs(ctx, run)
	for _, pair := range pairs {
		if _, gates := r.view.Recorded(pair.Source); len(gates) == 0 {
			skipped = append(skipped, report.Skipped{Table: pair.Source, Reason: "as it does not converge, so no recorder knows the run's rows in it"})
		} else if i := slices.IndexFunc(changed, func(p compare.Pair) bool { return p.Source == pair.Source }); i >= 0 {
			narrowed = append(narrowed, changed[i])
		}
	}
	return narrowed, skipped, err
}

// Gates are those whose changes to every one of some pairs are recorded.
func (r *Recording) Gates(pairs []compare.Pair) (gates []events.Gate) {
	for _, g := range r.leg.source.site.GatesOf(r.leg.source.Name) {
		unrecorded := func(pair compare.Pair) bool {
			_, gates := r.view.Recorded(pair.Source)
			return !slices.Contains(gates, g.Name)
		}
		if !slices.ContainsFunc(pairs, unrecorded) {
			gates = append(gates, g.Name)
		}
	}
	return gates
}

var causes = map[converge.Cause]report.Cause{
	converge.Held: report.Held, converge.Leftover: report.Leftover, converge.Parked: report.Parked, converge.None: report.Unexplained,
}

// causesOf says why some rows of a table differ. It returns nil if the table has no recorder.
func (r *Recording) causesOf(ctx context.Context, of *compare.TableResult, keys []compare.Key) (found []report.Cause, err error) {
	if !r.view.Covers(of.Source) {
		return nil, nil
	}
	recorded, err := r.view.Causes(ctx, of, keys)
	for _, cause := range recorded {
		found = append(found, causes[cause])
	}
	return found, err
}

// withheldCauses are those of the rows that a repair must leave alone.
func withheldCauses(withLeftovers bool) []converge.Cause {
	if withLeftovers {
		return []converge.Cause{converge.Held}
	}
	return []converge.Cause{converge.Held, converge.Leftover}
}

// Withholds reports whether [Recording.Guard] keeps a row from being repaired.
func Withholds(cause report.Cause, withLeftovers bool) bool {
	return slices.ContainsFunc(withheldCauses(withLeftovers), func(c converge.Cause) bool { return causes[c] == cause })
}

// Guard follows a survey's guard, and withholds the rows that have an unreleased change.
// The repair's [compare.Replication] must be the recording.
func (r *Recording) Guard(survey compare.Guard, withLeftovers bool) compare.Guard {
	recorded := r.view.Guard(withheldCauses(withLeftovers)...)
	return func(ctx context.Context, of *compare.TableResult, keys []compare.Key) ([]int, error) {
		if _, err := survey(ctx, of, keys); err != nil || !r.view.Covers(of.Source) {
			return nil, err
		}
		return recorded(ctx, of, keys)
	}
}
