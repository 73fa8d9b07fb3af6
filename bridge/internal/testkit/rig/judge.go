package rig

import (
	"slices"

	"github.com/ebrgate/ebrgate/events"
)

// A Verdict counts broken promises, over every run and every deployment of its gate.
type Verdict struct {
	Leaked   int // orders that a target had before their run's end was marked, or has of a run that did not complete
	Lost     int // orders of a completed run that a target lacks
	Repeated int // changes that a target took more than once, or that came back to their source

	Unsettled    int // runs that ended and have no final outcome
	SettledTwice int // runs with more than one
	Misreported  int // final outcomes that go against their run's marker
}

// Judge gives the verdict on the runs as they stand.
func (r *Rig) Judge() (v Verdict) {
	r.t.Helper()
	type change struct {
		at    events.Deployment
		order int64
	}
	applied := map[change]int{}
	for _, site := range r.Sites {
		for _, a := range site.DB.Applied() {
			order, _ := a.Row["ORDER_ID"].(int64)
			applied[change{events.Deployment(a.Deployment), order}]++
		}
	}
	outcomes := r.Outcomes()
	for _, run := range r.snapshot() {
		targets := run.Gate.Deployments()
		for _, site := range r.Sites {
			at := events.Deployment(site.Deployment.Name())
			for _, order := range run.orders {
				switch n := applied[change{at, order}]; {
				case run.owed != events.Released:
					v.Leaked += n
				case slices.Contains(targets, at):
					v.Repeated += max(n-1, 0)
				default:
					v.Repeated += n
				}
			}
		}
		if run.owed == events.Released {
			v.Leaked += run.early
		}
		for _, at := range targets {
			v.judgeEnd(&run, at, outcomes)
		}
	}
	return v
}

func (v *Verdict) judgeEnd(run *Run, at events.Deployment, outcomes []Outcome) {
	if run.owed == events.Released {
		v.Lost += len(run.orders) - run.Arrived(at)
	}
	finals := 0
	for _, o := range outcomes {
		if o.Kind.Final() && run.owns(o, at) {
			if finals++; o.Kind != run.owed {
				v.Misreported++
			}
		}
	}
	switch {
	case finals > 1:
		v.SettledTwice++
	case finals == 0 && run.owed != "":
		v.Unsettled++
	}
}

func (r *Rig) snapshot() []Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := make([]Run, len(r.runs))
	for i, run := range r.runs {
		runs[i] = *run
	}
	return runs
}

// Check waits until every run that has ended is settled everywhere, and fails the test unless the verdict is clean.
func (r *Rig) Check() {
	r.t.Helper()
	for _, run := range r.snapshot() {
		if run.owed != "" {
			run.Await(run.owed)
		}
	}
	if v := r.Judge(); v != (Verdict{}) {
		r.t.Fatalf("the verdict is %+v", v)
	}
}
