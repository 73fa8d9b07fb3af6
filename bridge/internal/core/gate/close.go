package gate

import "time"

// closeRun is the only way for a run to end: it publishes the final outcome and
// makes the gate idle. The caller says what is known of the trail afterwards, and
// all else is forgotten, so nothing from before the run can go stale.
func (p *pass) closeRun(known trail) *Step {
	if step := p.awaitCallDeadline(); step != nil {
		return step
	}
	p.Last = Settled{Run: p.Run.ID, Kind: p.Run.Ending.Outcome(), At: p.seen.Now, Partial: p.Run.Ending == ReleaseInPart}
	p.publish(p.Last.Kind, Problem{}).Partial = p.Last.Partial
	p.Stage, p.Run, p.Trail = Idle, openRun{}, known
	p.Block, p.Call, p.Waiting = block{}, call{}, ""
	return p.pause(min(time.Second, p.spec.WatchInterval))
}

// settledByHand needs nothing from GoldenGate. The operator may have moved the
// Replicat, so the watch takes its position anew.
func (p *pass) settledByHand() *Step {
	was := p.Trail
	return p.closeRun(trail{StrayChanges: was.StrayChanges, Plain: was.Plain, Fenced: fencedTrail{ReleasedThrough: was.Fenced.ReleasedThrough}})
}
