package installer

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/events"
)

// publish gives each call an event of its own, so that a repeat is judged anew.
func (c *Client) publish(ctx context.Context, kind events.InstallKind, run events.RunID, note string) (Mark, error) {
	e := events.Install{
		ID: rand.Text(), Source: "/ebrgate/mark", Kind: kind, Time: time.Now().UTC(), Trace: c.Trace,
		Gate: c.Gate.Name, Run: run, Note: note,
	}
	m := Mark{Kind: kind, Gate: c.Gate.Name, Run: run, event: e.ID}
	err := c.keepTrying(ctx, isTransient, func() error {
		b, err := c.bus(ctx)
		if err == nil {
			_, err = b.PublishInstall(ctx, e)
		}
		if err == nil {
			m.seq, err = b.InstallSeq(ctx, e)
		}
		return err
	})
	if err == nil && kind == events.Started {
		err = c.checkRunIDUnused(ctx, run)
	}
	return m, err
}

// CheckNotRejected is for a caller that will not [Client.Wait]. It reports an event that the
// journal already shows to be rejected. A marker has been judged by the database.
func (c *Client) CheckNotRejected(ctx context.Context, m Mark) error {
	if c.Gate.Mode != gate.Plain {
		return nil
	}
	for _, d := range c.Gate.Deployments() {
		j := journal.Of(c.conn, d, c.Gate.Name)
		record, err := j.Load(ctx)
		if err != nil {
			continue // the event is stored, and the caller may have no right to read
		}
		if record.State.Mode() != gate.Plain {
			return fmt.Errorf("%w: %s", ErrRejected, c.modeMismatch(record.State.Mode()))
		}
		next, _ := j.Event(ctx, record.State.Cursor())
		if past, err := j.Past(ctx, m.Run); err == nil {
			if fault := predictRejection(m, record.State, next != nil && next.Seq == m.seq, past); fault != nil {
				return fault
			}
		}
	}
	return nil
}

func (c *Client) modeMismatch(setUp gate.Mode) string {
	return fmt.Sprintf("gate %s is set up as %s, but is %s in these settings: correct EBRGATE_MODE or the gates file", c.Gate.Name, setUp, c.Gate.Mode)
}

// checkRunIDUnused does for a plain gate what the package does for a fenced one, as far as the caller may read outcomes.
func (c *Client) checkRunIDUnused(ctx context.Context, run events.RunID) error {
	for _, d := range c.Gate.Deployments() {
		past, _ := journal.Of(c.conn, d, c.Gate.Name).Past(ctx, run) // the actuator rejects it in any case
		if end := finalOutcome(past); end != nil {
			return runIDUsedError(end)
		}
	}
	return nil
}
