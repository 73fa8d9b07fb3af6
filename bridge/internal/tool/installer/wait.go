package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// pollDelays add about a tenth to a wait at most.
var pollDelays = retry.Backoff{First: time.Millisecond, Max: 250 * time.Millisecond, Growth: 1.1}

const (
	explainEvery = time.Second      // what a wait is waiting for is worked out
	remindEvery  = 10 * time.Second // and told even if it is the same
)

// A deploymentWait is one deployment's part in a wait.
type deploymentWait struct {
	journal  journal.Journal
	named    bool // by the settings, so that it counts even if it is retired
	record   journal.Record
	answered bool
	fault    error
	trustAt  time.Time // when a block that was there at the first look has been checked again
	waiting  string
}

// A wait is for every deployment's answer to a mark.
type wait struct {
	*Client
	mark        Mark
	began       time.Time
	deployments []*deploymentWait
	listed      bool  // deployments has been filled in
	trouble     error // of the last look
}

// Wait waits until every deployment that serves the gate has answered a mark, and
// returns those that did as it asked. The error names each of the others.
func (c *Client) Wait(ctx context.Context, m Mark) ([]events.Deployment, error) {
	w := &wait{Client: c, mark: m, began: time.Now()}
	var told string
	var toldAt time.Time
	explainAt := w.began.Add(explainEvery)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 2*explainEvery {
		explainAt = w.began.Add(time.Until(deadline) / 2)
	}
	for range pollDelays.Attempts(ctx) {
		if err := w.look(ctx); ctx.Err() == nil {
			w.trouble = err
		}
		if w.trouble != nil && !passing(w.trouble) {
			return nil, w.trouble
		}
		if w.over() {
			return w.result(nil)
		}
		if now := time.Now(); now.After(explainAt) {
			w.explain(ctx)
			if line := w.pending(); line != told || now.Sub(toldAt) >= remindEvery {
				told, toldAt = line, now
				c.tell(fmt.Sprintf("%s: waiting for %s", now.Sub(w.began).Round(time.Second), line))
			}
			explainAt = time.Now().Add(explainEvery)
		}
	}
	return w.result(ctx.Err())
}

func (w *wait) look(ctx context.Context) error {
	b, err := w.bus(ctx)
	if err == nil && !w.listed {
		err = w.list(ctx, b)
	}
	if err != nil {
		return err
	}
	for _, s := range w.deployments {
		if err := w.judge(ctx, s); err != nil {
			return err
		}
	}
	w.deployments = slices.DeleteFunc(w.deployments, func(s *deploymentWait) bool { return s.record.Retired && !s.named })
	return nil
}

func (w *wait) list(ctx context.Context, b *bus.Bus) error {
	journals, err := status.Filter{Gate: w.Gate.Name}.Journals(ctx, b)
	if err != nil {
		return err
	}
	named := w.Gate.Deployments()
	for _, d := range named {
		w.deployments = append(w.deployments, &deploymentWait{journal: journal.Of(b, d, w.Gate.Name), named: true})
	}
	for _, j := range journals {
		if !slices.Contains(named, j.Deployment) {
			w.deployments = append(w.deployments, &deploymentWait{journal: j})
		}
	}
	w.listed = true
	return nil
}

func (w *wait) judge(ctx context.Context, s *deploymentWait) error {
	record, err := s.journal.Load(ctx)
	if errors.Is(err, bus.ErrNotSetUp) {
		s.waiting = "it has not joined the gate: run `ebrgate setup`"
		return nil
	}
	if err != nil || record.Seq == s.record.Seq {
		return err
	}
	past, err := s.journal.Past(ctx, w.mark.Run)
	if err != nil {
		return err
	}
	// The cause may have been removed just now, and the actuator looks less often as a block ages.
	if block := record.State.Block(); s.record.Seq == 0 && block.Cause != "" && !record.State.NeedsOperator() && block.Since.Before(w.began) {
		s.trustAt = time.Now().Add(min(time.Since(block.Since)/5, w.Site.WatchInterval) + time.Second)
	}
	s.record = record
	s.answered, s.fault = judge(w.mark, record.State, past)
	return nil
}

func (w *wait) over() bool {
	return w.listed && w.trouble == nil && !slices.ContainsFunc(w.deployments, func(s *deploymentWait) bool {
		return !s.answered || errors.Is(s.fault, ErrBlocked) && time.Now().Before(s.trustAt)
	})
}

// explain finds out why deployments have not answered. It only informs, so a fault leaves the last reason.
func (w *wait) explain(ctx context.Context) {
	for _, s := range w.deployments {
		if s.answered || s.record.Seq == 0 || w.trouble != nil {
			continue
		}
		facts, err := status.Load(ctx, s.journal)
		if err == nil {
			facts.Actuator, err = w.conn.HasActuator(ctx, s.journal.Deployment)
		}
		if err == nil {
			s.waiting = w.step(facts.View())
		}
	}
}

func (w *wait) step(v status.View) string {
	taken := v.Run == w.mark.Run && (w.mark.Kind == events.Started || !v.Window.EndedAt.IsZero())
	switch {
	case v.Mode != "" && v.Mode != w.Gate.Mode:
		return w.otherMode(v.Mode)
	case !v.Actuator:
		return "no actuator is running"
	case !taken && v.Queued == nil:
		return "the marker has not reached the bus: is a tailer running, and what does it log?"
	case v.Run == "":
		return cmp.Or(v.Waiting, "its actuator has not taken the marker: read its log")
	}
	step := string(v.Phase) + " run " + v.Run.Display()
	if v.Waiting != "" {
		step += ", waiting for " + v.Waiting
	}
	if v.Position != nil {
		step += ", at trail position " + v.Position.String()
	}
	return step
}

// pending names the deployments that the wait is for.
func (w *wait) pending() string {
	var names []string
	for _, s := range w.deployments {
		name := "deployment " + string(s.journal.Deployment)
		switch {
		case s.answered && s.fault == nil:
			continue
		case s.answered:
			name += " (" + s.fault.Error() + ")"
		case s.waiting != "" && w.trouble == nil:
			name += " (" + s.waiting + ")"
		}
		names = append(names, name)
	}
	if !w.listed {
		for _, d := range w.Gate.Deployments() {
			names = append(names, "deployment "+string(d))
		}
	}
	if w.trouble != nil {
		names = append(names, "NATS ("+w.trouble.Error()+")")
	}
	return terminal.Text(strings.Join(names, " and "))
}

// result sums the answers up. Cut is why the wait ended early, if it did.
func (w *wait) result(cut error) (done []events.Deployment, err error) {
	var faults []error
	w.deployments = slices.DeleteFunc(w.deployments, func(s *deploymentWait) bool {
		if s.fault != nil {
			faults = append(faults, fmt.Errorf("deployment %s: %w", s.journal.Deployment, s.fault))
		} else if s.answered {
			done = append(done, s.journal.Deployment)
		}
		return s.answered
	})
	switch {
	case cut == nil || w.listed && len(w.deployments) == 0:
	case errors.Is(cut, context.DeadlineExceeded):
		faults = append(faults, fmt.Errorf("%w for %s", ErrWaiting, w.pending()))
	default:
		faults = append(faults, fmt.Errorf("interrupted while waiting for %s", w.pending()))
	}
	for _, s := range w.deployments {
		if !s.named {
			faults = append(faults, fmt.Errorf("the settings do not name deployment %s; if it no longer serves the gate: ebrgate resolve retire --gate %s --deployment %[1]s",
				s.journal.Deployment, w.Gate.Name))
		}
	}
	return done, errors.Join(faults...)
}
