package gate

import "github.com/ebrgate/ebrgate/events"

type block struct {
	Block
	NeedsOperator bool `json:"needsOperator,omitempty"`
	Published     bool `json:"published,omitempty"` // since the run's latest event
}

func (b block) isFor(why Problem) bool { return b.Cause == why.Cause && b.Reason == why.Reason }

// blockWhileCauseLasts blocks the gate for as long as each pass finds the problem again.
func (p *pass) blockWhileCauseLasts(why Problem) *Step {
	if !p.Block.NeedsOperator && !p.Block.isFor(why) {
		p.Block = block{Block: Block{why, p.seen.Now}}
	}
	return p.stayBlocked()
}

// blockIf is blockWhileCauseLasts for a problem that may be nil.
func (p *pass) blockIf(why *Problem) *Step {
	if why == nil {
		return nil
	}
	return p.blockWhileCauseLasts(*why)
}

// liftPassingBlock ends a block whose cause this pass has not found again.
func (p *pass) liftPassingBlock() {
	if !p.Block.NeedsOperator {
		p.Block = block{}
	}
}

// blockUntilResolved blocks the gate until an operator resolves it.
func (p *pass) blockUntilResolved(why Problem) *Step {
	p.recordBlockUntilResolved(why)
	return p.stayBlocked()
}

// recordBlockUntilResolved is for a step that has another outcome. The next pass publishes the block.
func (p *pass) recordBlockUntilResolved(why Problem) {
	p.Block = block{Block: Block{why, p.seen.Now}, NeedsOperator: true, Published: p.Block.Published && p.Block.isFor(why)}
}

// stayBlocked ends the pass, and publishes the block if that is still due.
func (p *pass) stayBlocked() *Step {
	if !p.Block.Published && p.outcome == nil {
		p.Block.Published = true
		p.publish(events.Blocked, p.Block.Problem)
	}
	p.Waiting = ""
	return p.pause(min(max(p.since(p.Block.Since)/5, noticeable), p.spec.WatchInterval))
}

// awaitOperator takes the place of the stage's function while a block needs an operator.
func (p *pass) awaitOperator() *Step {
	switch {
	case !p.Block.NeedsOperator:
		return nil
	case !p.Block.Published, p.Stage == Rebuilding: // in a rebuild the Replicat may be the old one or the new
		return p.stayBlocked()
	case p.Stage == Applying && p.Mode == Fenced:
		return nil // a DBA may finish the release, and the fence will prove it
	default:
		return first(p.ensureReplicatStopped, p.stayBlocked)
	}
}
