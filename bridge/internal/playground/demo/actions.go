package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/installer"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/resolve"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// An action is one thing that the application, the installer or a DBA does.
type action func(context.Context) error

// stepLimit turns a hang into a failure.
const stepLimit = time.Minute

func runActions(ctx context.Context, actions ...action) error {
	ctx, cancel := context.WithTimeout(ctx, stepLimit)
	defer cancel()
	for _, act := range actions {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A region is a source database with its gate, and where that gate's changes go.
type region struct {
	demo           *Demo
	gate           config.Gate
	source, target table
}

func (s *Demo) regions() (regions []region) {
	for _, g := range s.Site.Gates {
		from, to := g.Path.Deployment, g.Path.Targets[0].Deployment
		r := region{s, g, table{"source", s.db(from), sim.SourceTable}, table{"target", s.db(to), g.Path.Tables[0].TargetSchema + "." + sim.OrdersTable}}
		if from != to {
			r.source.label, r.target.label = string(from), string(to)
		}
		regions = append(regions, r)
	}
	return regions
}

func (s *Demo) db(d events.Deployment) *sim.Database {
	sites := s.Sandbox.Sites
	return sites[slices.IndexFunc(sites, func(site sandbox.Site) bool { return site.Deployment.Name() == string(d) })].DB
}

const insertOrder = "INSERT INTO " + sim.SourceTable + " (ORDER_ID, STATUS_CODE) VALUES (?, 'N')"

func (r region) insert(order int) action {
	return func(context.Context) error { return r.source.db.Session(sim.AppUser).Exec(insertOrder, order) }
}

func (r region) insertTagged(order int) action {
	return func(context.Context) error {
		session := r.source.db.Session(sim.AppUser)
		if err := session.SetTag("01"); err != nil {
			return err
		}
		return session.Exec(insertOrder, order)
	}
}

func (r region) insertAll(user string, s span) action {
	const insert = "WITH RECURSIVE n (id) AS (SELECT ? UNION ALL SELECT id + ? FROM n WHERE id + ? <= ?) INSERT INTO " +
		sim.SourceTable + " (ORDER_ID, STATUS_CODE) SELECT id, 'N' FROM n"
	return func(context.Context) error {
		return r.source.db.Session(user).Exec(insert, s.first, s.step, s.step, s.last)
	}
}

func (r region) setText(user string, order int, text string) action {
	return r.setAll(user, only(order), text)
}

// setAll is one transaction.
func (r region) setAll(user string, s span, text string) action {
	const update = "UPDATE " + sim.SourceTable + " SET STATUS_TEXT = ? WHERE ORDER_ID BETWEEN ? AND ? AND (ORDER_ID - ?) % ? = 0"
	return func(context.Context) error {
		return r.source.db.Session(user).Exec(update, text, s.first, s.last, s.first, s.step)
	}
}

// setEach has a transaction for each order, and takes a moment over each.
func (r region) setEach(user string, s span, text string) action {
	return func(ctx context.Context) error {
		for _, order := range s.ids() {
			if err := runActions(ctx, r.setText(user, order, text), sleep(5*time.Millisecond)); err != nil {
				return err
			}
		}
		return nil
	}
}

func together(actions ...action) action {
	return func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		for _, act := range actions {
			group.Go(func() error { return act(ctx) })
		}
		return group.Wait()
	}
}

// mark is `ebrgate mark --wait`.
func (r region) mark(kind events.InstallKind, run events.RunID) action {
	return r.markAndWait(func(ctx context.Context, c *installer.Client) (installer.Mark, error) { return c.Mark(ctx, kind, run) })
}

// start marks a start that has a note, or resumes a run.
func (r region) start(run events.RunID, details marker.Details) action {
	return r.markAndWait(func(ctx context.Context, c *installer.Client) (installer.Mark, error) {
		return c.Start(ctx, run, details)
	})
}

func (r region) markAndWait(write func(context.Context, *installer.Client) (installer.Mark, error)) action {
	return func(ctx context.Context) error {
		client, err := installer.Open(installer.Options{Site: r.demo.Site, Gate: r.gate, Driver: sandbox.Driver, Dial: r.demo.dial, Log: quiet})
		if err != nil {
			return err
		}
		defer client.Close()
		mark, err := write(ctx, client)
		if err == nil {
			_, err = client.Wait(ctx, mark)
		}
		return err
	}
}

// startByHand starts the held Replicat as a DBA might, without ebrgate, and waits for that life to end.
func (r region) startByHand(ctx context.Context) error {
	target := r.gate.Path.Targets[0]
	client := r.demo.clients[target.Deployment]
	before, _, err := client.Lives(ctx, target.Replicat, "")
	if err != nil {
		return err
	}
	if err := client.Start(ctx, target.Replicat); err != nil {
		return err
	}
	for range retry.Every(5 * time.Millisecond).Attempts(ctx) {
		lives, _, err := client.Lives(ctx, target.Replicat, "")
		if err != nil {
			return err
		}
		if status, err := client.Status(ctx, target.Replicat); err != nil || len(lives) != len(before) && status.State.Down() {
			return err
		}
	}
	return fmt.Errorf("waiting for %s to go down again: %w", target.Replicat, ctx.Err())
}

// awaitQuiet waits until GoldenGate has moved all that it is going to, so that a
// target which lacks a change is not merely late.
func (s *Demo) awaitQuiet(context.Context) error {
	if !s.Sandbox.World.Settle() {
		return fmt.Errorf("%w: a change is going round in a loop", ErrWrong)
	}
	return nil
}

func sleep(d time.Duration) action {
	return func(ctx context.Context) error { return retry.Sleep(ctx, d) }
}

func expectError(act action, want error) action {
	return func(ctx context.Context) error {
		if err := act(ctx); !errors.Is(err, want) {
			return errors.Join(fmt.Errorf("%w: the run should have been %q", ErrWrong, want.Error()), err)
		}
		return nil
	}
}

func (r region) expect(order int, text string) action {
	return func(ctx context.Context) error {
		if err := r.demo.awaitQuiet(ctx); err != nil {
			return err
		}
		have, err := r.target.read()
		if err == nil && have[order] != text {
			return fmt.Errorf("%w: %s holds %q and should hold %q", ErrWrong, r.target.label, have[order], text)
		}
		return err
	}
}

// checkNoLoop checks what the rows cannot show, since a change that came back would
// write the same value: Replicats have applied only the other region's own changes here.
func (r region) checkNoLoop(theirs int) action {
	return func(context.Context) error {
		if n := len(r.source.db.Applied()); n != theirs {
			return fmt.Errorf("%w: %d changes were applied in %s, but %s made %d", ErrWrong, n, r.source.label, r.target.label, theirs)
		}
		markers, err := r.target.db.Rows("EBRGATE.MARKER")
		if len(markers) > 0 {
			return fmt.Errorf("%w: %d markers reached %s", ErrWrong, len(markers), r.target.label)
		}
		return err
	}
}

// expectAgreement compares every column of every order but one, whose leftover was kept.
func (r region) expectAgreement(kept int) action {
	return func(ctx context.Context) error {
		quietErr := r.demo.awaitQuiet(ctx)
		source, sourceErr := r.source.wholeRows()
		target, targetErr := r.target.wholeRows()
		delete(source, kept)
		delete(target, kept)
		if err := errors.Join(quietErr, sourceErr, targetErr); err != nil || maps.Equal(source, target) {
			return err
		}
		return fmt.Errorf("%w: %s and %s differ after a release", ErrWrong, r.source.label, r.target.label)
	}
}

func (r region) facts(ctx context.Context) (status.Facts, error) {
	return status.Load(ctx, journal.Of(r.demo.Bus, r.gate.Path.Targets[0].Deployment, r.gate.Name))
}

// skip is `ebrgate resolve skip`.
func (r region) skip(ctx context.Context) error {
	facts, err := r.facts(ctx)
	if err != nil {
		return err
	}
	resolution := events.Resolution{Action: events.Skip, By: "the demo", Reason: "the application's value is the newer one"}
	return resolve.Request{Shown: facts, Resolution: resolution}.Record(ctx, r.demo.Bus)
}

// decide is `ebrgate resolve keep` or `ebrgate resolve resume`.
func (r region) decide(what events.Action) action {
	return func(ctx context.Context) error {
		facts, err := r.facts(ctx)
		if err != nil {
			return err
		}
		resolution := events.Resolution{Action: what, By: "the demo", Reason: "the script says so"}
		return resolve.Decision{Shown: []status.Facts{facts}, Resolution: resolution}.Record(ctx, r.demo.Bus)
	}
}
