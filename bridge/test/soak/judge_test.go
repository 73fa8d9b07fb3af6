//go:build linux

package soak

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A harm is a promise that the targets' rows show to be broken.
type harm string

// The harms that the soak counts beyond the rig's verdict, which knows only of rows that one run inserted.
const (
	leak          harm = "leaks"                           // a target has a change that was not to be released yet, or ever
	loss          harm = "losses"                          // in the end it lacks one that was released
	falseVerified harm = "false verified"                  // a row of a verified run differs, and nobody has written it since
	overwritten   harm = "overwritten application changes" // a value of the application's gave way to an older one, or never came
	appPathStop   harm = "stops of the app path"
)

// A judge looks at the targets all through the soak, since a later write can hide a harm.
type judge struct {
	*site

	mu       sync.Mutex
	found    map[string]harm // by its description, so that each is counted once
	seen     map[seatAt]seat
	outcomes int // that it has looked at
}

type seatAt struct {
	cabin *cabin
	at    events.Deployment
	id    int64
}

func (j *judge) report(h harm, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if what := fmt.Sprintf(format, args...); j.found[what] == "" {
		j.found[what] = h
		j.t.Logf("%s: %s: %s", time.Now().UTC().Format("15:04:05.000"), h, what)
	}
}

// take returns the harms that were found since it was last called.
func (j *judge) take() map[harm]int {
	j.mu.Lock()
	defer j.mu.Unlock()
	counts := map[harm]int{}
	for _, h := range j.found {
		counts[h]++
	}
	clear(j.found)
	return counts
}

// watchSeats looks at the seats in and behind each window until ctx ends.
func (j *judge) watchSeats(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		for _, c := range j.cabins {
			c.mu.Lock()
			j.lookAtSeats(c, max(c.window-2*seatsInWindow, 0), c.window+seatsInWindow)
			c.mu.Unlock()
		}
	}
}

func (j *judge) watchOutcomes(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		j.lookAtOutcomes()
	}
}

func (j *judge) lookAtSeats(c *cabin, from, to int64) {
	for _, at := range regions {
		seats := c.read(at, sim.TargetSchema, from, to)
		for id := from; id < to; id++ {
			if now, exists := seats[id]; exists {
				j.lookAtSeat(seatAt{c, at, id}, now)
			} else if !c.wasWritten(id, 0, func(w write) bool { return w.deletes && w.mayArrive() }) {
				j.report(leak, "seat %d of %s is gone at %s: %s", id, c.source, at, c.story(id))
			}
		}
	}
}

func (j *judge) lookAtSeat(s seatAt, now seat) {
	c, before := s.cabin, j.seen[s]
	j.seen[s] = now
	for i, value := range now {
		// After a delete, an older value may be that of an insert which was held.
		wentBack := value < before[i] && c.writeOf(before[i]).by == nil && !c.wasWritten(s.id, value, func(w write) bool { return w.deletes })
		switch {
		case !c.writeOf(value).mayArrive():
			j.report(leak, "seat %d of %s has write %d at %s: %s", s.id, c.source, value, s.at, c.story(s.id))
		case wentBack:
			j.report(overwritten, "seat %d of %s went from write %d to %d at %s: %s", s.id, c.source, before[i], value, s.at, c.story(s.id))
		}
	}
}

func (w write) mayArrive() bool { return w.by == nil || w.by.mayArrive.Load() }

// writeOf takes a seat's first values for the application's.
func (c *cabin) writeOf(s stamp) write {
	if s == 0 {
		return write{}
	}
	return c.writes[s-1]
}

func (c *cabin) wasWritten(id int64, after stamp, how func(write) bool) bool {
	return slices.ContainsFunc(c.history[id], func(s stamp) bool { return s > after && how(c.writeOf(s)) })
}

func (c *cabin) story(id int64) (writes []string) {
	for _, s := range c.history[id] {
		w, by := c.writeOf(s), "the application"
		if w.by != nil {
			by = string(w.by.ID)
		}
		writes = append(writes, fmt.Sprintf("(%d by %s, deletes: %t)", s, by, w.deletes))
	}
	return writes
}

// lookAtOutcomes checks each new claim that a run's rows agree.
func (j *judge) lookAtOutcomes() {
	all := j.Outcomes()
	for _, o := range all[j.outcomes:] {
		if run, known := j.installs.Load(o.Run); known && o.Kind == events.Released && o.Verified {
			j.lookAtVerified(run.(*install), o.Deployment)
		}
	}
	j.outcomes = len(all)
}

func (j *judge) lookAtVerified(run *install, at events.Deployment) {
	if run.Arrived(at) != run.orders {
		j.report(falseVerified, "run %s lacks orders at %s", run.ID, at)
	}
	c := j.cabinOf(run.Gate)
	if c == nil {
		j.report(falseVerified, "run %s of a plain gate", run.ID)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range run.seats {
		if c.wasWritten(id, run.endedAt, func(write) bool { return true }) {
			continue
		}
		want, wanted := c.read(c.source, sim.SourceSchema, id, id+1)[id]
		got, exists := c.read(at, sim.TargetSchema, id, id+1)[id]
		// The release of another run can bring a deleted seat back, until that run has converged.
		if by := c.writeOf(min(got[0], got[1])).by; !wanted && by != nil && by != run {
			continue
		}
		if j.tally.count("seats that were checked as their run was verified"); got != want || exists != wanted {
			j.report(falseVerified, "run %s: seat %d is %v at %s and %v on the source: %s", run.ID, id, got, at, want, c.story(id))
		}
	}
}

// lookAtEverything is for a site at rest, where every run is settled and nothing is owed.
func (j *judge) lookAtEverything() {
	j.lookAtOutcomes()
	for _, c := range j.cabins {
		j.compareSeats(c)
	}
	for _, run := range j.installs.Range {
		j.lookAtOrders(run.(*install))
	}
	for _, source := range j.Config().Sources {
		for _, target := range source.App.Targets {
			at, orders := target.Deployment, source.App.Tables[0]
			if now := j.Region(at).Deployment.Process(target.Replicat.Name).Snapshot(); now.State != sim.Running || len(now.Reports) != 1 {
				j.report(appPathStop, "%s at %s is %s in its life %d", target.Replicat, at, now.State, len(now.Reports))
			}
			if want, got := j.sales(source.App.Deployment, orders.String()), j.sales(at, orders.TargetSchema+"."+orders.Name); got != want {
				j.report(overwritten, "%s has %d of the %d orders of %s", at, got, want, source.Name)
			}
		}
	}
}

func (j *judge) compareSeats(c *cabin) {
	c.mu.Lock()
	defer c.mu.Unlock()
	j.lookAtSeats(c, 0, c.size)
	source := c.read(c.source, sim.SourceSchema, 0, c.size)
	for _, at := range regions {
		target := c.read(at, sim.TargetSchema, 0, c.size)
		for id := range c.size {
			want, wanted := source[id]
			got, exists := target[id]
			if got == want && exists == wanted {
				continue
			}
			missed := want[0]
			switch history := c.history[id]; {
			case exists != wanted && len(history) > 0:
				missed = history[len(history)-1]
			case got[0] == want[0]:
				missed = want[1]
			}
			h := loss
			if c.writeOf(missed).by == nil {
				h = overwritten
			}
			j.report(h, "seat %d of %s ends as %v at %s and as %v on the source: %s", id, c.source, got, at, want, c.story(id))
		}
	}
}

// lookAtOrders also covers resumed runs and what a repair has written, which the rig does not.
func (j *judge) lookAtOrders(run *install) {
	for _, at := range run.Gate.Deployments() {
		switch arrived := run.Arrived(at); {
		case arrived > 0 && !run.mayArrive.Load():
			j.report(leak, "%s has orders of run %s", at, run.ID)
		case arrived < run.orders && run.mayArrive.Load():
			j.report(loss, "%s lacks orders of run %s", at, run.ID)
		}
	}
}

// sales counts the application's orders in a table.
func (s *site) sales(at events.Deployment, table string) int64 {
	rows, err := s.Region(at).DB.Session(sim.DBA).Query("SELECT COUNT(*) AS N FROM " + table + " WHERE ORDER_ID < 0")
	s.OK(err)
	return rows[0]["N"].(int64)
}

func (s *site) cabinOf(g *rig.Gate) *cabin { return s.cabins[g.Path.Deployment] }
