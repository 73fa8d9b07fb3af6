package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// A gatePage is one gate, with one run's timeline and the runs before it.
type gatePage struct {
	pageHeader
	Card card

	Shown        events.RunID // the timeline's run
	Timeline     []timelineEntry
	Recent       []events.Outcome // final ones, newest first
	HistoryError string           // why there is no history

	last uint64 // the sequence of the journal's last record
}

func newGatePage(s *snapshot, d events.Deployment, g events.Gate) (p gatePage, found bool) {
	i := slices.IndexFunc(s.facts, func(f status.Facts) bool { return f.Deployment == d && f.Gate == g })
	if i < 0 {
		p.pageHeader = s.pageHeader("")
		p.Title = "No such gate"
		return p, false
	}
	f := s.facts[i]
	// Other gates' changes leave the version alone, and so cause no reading of history.
	version := sha256.Sum256(fmt.Append(nil, f.Record.Seq, f.Record.Time, f.Err, f.Queued, f.Actuator, s.readErr))
	p = gatePage{pageHeader: s.pageHeader(fmt.Sprintf("%x", version[:12])), Card: card{f.View()}, last: f.Record.Seq}
	p.Title = fmt.Sprintf("%s at %s is %s", g, d, p.Card.State)
	return p, true
}

const (
	maxRecent = 12
	// lookBack bounds the search for recent runs, in records of all gates before this one's last.
	lookBack       = 2000
	historyTimeout = 4 * time.Second
)

// readHistory shows the run that was asked for, or else the latest.
func (p *gatePage) readHistory(ctx context.Context, b *bus.Bus, asked events.RunID) {
	if p.ReadError != "" {
		p.HistoryError = "The history is on the bus."
		return
	}
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	p.Shown = cmp.Or(asked, p.Card.Run, p.Card.Last.Run)
	err := p.readRecent(ctx, b)
	if err == nil && p.Shown != "" {
		err = p.readTimeline(ctx, b)
	}
	if err != nil {
		p.Version, p.HistoryError = "", "The history cannot be read: "+err.Error()
	}
}

func (p *gatePage) filter(run events.RunID) events.OutcomeFilter {
	return events.OutcomeFilter{Deployment: p.Card.Deployment, Gate: p.Card.Gate, Run: run}
}

func (p *gatePage) readRecent(ctx context.Context, b *bus.Bus) error {
	if p.Card.Last.Run == "" {
		return nil
	}
	err := journal.Changes(ctx, b, journal.Query{OutcomeFilter: p.filter(""), After: p.last - min(p.last, lookBack)}, func(c journal.Change) error {
		if c.Outcome != nil && c.Outcome.Kind.Final() {
			p.Recent = append(p.Recent, *c.Outcome)
		}
		return nil
	})
	slices.Reverse(p.Recent)
	p.Recent = p.Recent[:min(len(p.Recent), maxRecent)]
	return err
}

func (p *gatePage) readTimeline(ctx context.Context, b *bus.Bus) error {
	var changes []journal.Change
	err := journal.Changes(ctx, b, journal.Query{OutcomeFilter: p.filter(p.Shown), Rulings: true}, func(c journal.Change) error {
		if c.Seq <= p.last { // a later one would contradict the card, until the cache has caught up
			changes = append(changes, c)
		}
		return c.Err
	})
	p.Timeline = newTimeline(p.Shown, changes, p.Card.View)
	return err
}
