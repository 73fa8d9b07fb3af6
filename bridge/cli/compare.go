package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/gated"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/oracle"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/postgres"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/report"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// A comparison is a source and one target, ready for diff or repair.
type comparison struct {
	compare.Job
	leg     *gated.Leg // nil without a gate
	skipped []report.Skipped
	notes   []string
	// survey gives nil if the source can have no gate.
	survey func() (*gated.Survey, error)

	meter   report.Meter
	printer report.Printer
	flush   func() error
}

// A side is either kind of database.
type side interface {
	compare.Target
	compare.WatermarkStore
	Close()
}

// errDiffers ends a command that has printed why source and target are not known to agree.
var errDiffers = exitWith(exitBlocked, nil)

// compareEach does some work for each target that the flags name.
func (a *app) compareEach(ctx context.Context, f *compareFlags, work func(context.Context, *comparison) error) (err error) {
	if f.sessions == 0 {
		if f.sessions, err = a.env.CompareSessions(); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(a.stdout)
	run := func(at events.Deployment, c *comparison) error {
		c.Sessions, c.Patience, c.Progress = f.sessions, f.timeout, c.meter.Note
		if c.printer, c.flush = report.Text(out, at), out.Flush; f.asJSON {
			c.printer = report.JSON(out, at)
		}
		err := work(ctx, c)
		return cmp.Or(out.Flush(), err)
	}
	if f.byURL() {
		err = a.compareURLs(ctx, f, run)
	} else {
		err = a.compareGate(ctx, f, run)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted before the end; it is safe to repeat")
	}
	return err
}

func openSide(ctx context.Context, which string, db config.Database, sessions int) (s side, err error) {
	if db.PostgreSQL {
		s, err = postgres.Open(ctx, postgres.Login{URL: db.DSN, User: db.User, Password: db.Password.Reveal(), Sessions: sessions})
	} else {
		s, err = oracle.Open(ctx, sourceDriver, loginOf(db), sessions)
	}
	if err != nil {
		return nil, fmt.Errorf("log in to the %s: %w", which, err)
	}
	return s, nil
}

func loginOf(db config.Database) marker.Login {
	return marker.Login{DSN: db.DSN, User: db.User, Password: db.Password.Reveal(), ConfigDir: db.TNSAdmin}
}

func (a *app) compareURLs(ctx context.Context, f *compareFlags, run func(events.Deployment, *comparison) error) error {
	from, to, err := a.env.URLs(f.source, f.target)
	if err != nil {
		return err
	}
	source, err := openSide(ctx, "source", from, f.sessions)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := openSide(ctx, "target", to, f.sessions)
	if err != nil {
		return err
	}
	defer target.Close()

	c := &comparison{Job: compare.Job{Source: source, Target: target}, survey: func() (*gated.Survey, error) { return nil, nil }}
	for _, table := range f.tables {
		var pair compare.Pair
		pair.Source, pair.Target = splitPair(table)
		c.Tables = append(c.Tables, f.narrow(pair))
	}
	if c.Replication, err = replicationOf(ctx, source, target, f.watermark, c.Tables); err != nil {
		return err
	}
	if !from.PostgreSQL {
		markers, err := marker.Open(sourceDriver, loginOf(from))
		if err != nil {
			return err
		}
		defer markers.Close()
		c.survey = func() (*gated.Survey, error) { return gated.SurveyMarkers(markers), nil }
	}
	return run("", c)
}

// replicationOf gives nil if nothing shows how far replication has come.
func replicationOf(ctx context.Context, source, target side, watermark string, tables []compare.Pair) (compare.Replication, error) {
	if watermark != "" {
		w := compare.Watermark{Source: source, Target: target}
		w.SourceTable, w.TargetTable = splitPair(watermark)
		return w, nil
	}
	publisher, isSource := source.(*postgres.DB)
	subscriber, isTarget := target.(*postgres.DB)
	if !isSource || !isTarget {
		return nil, nil
	}
	return postgres.Subscription(ctx, publisher, subscriber, tables)
}

// compareGate goes on to the other targets when one fails.
func (a *app) compareGate(ctx context.Context, f *compareFlags, run func(events.Deployment, *comparison) error) error {
	site, err := a.site()
	if err != nil {
		return err
	}
	g, err := site.Gate(f.gate)
	if err != nil {
		return err
	}
	names, err := tableNames(f.tables)
	if err != nil {
		return err
	}
	deployments := g.Deployments()
	if only := events.Deployment(f.deployment); only != "" {
		if !slices.Contains(deployments, only) {
			return usageError(fmt.Errorf("--deployment: gate %s has targets in %s", g.Name, deployments))
		}
		deployments = []events.Deployment{only}
	}
	login, err := site.Oracle(g.Source)
	if err != nil {
		return err
	}
	targets := map[events.Deployment]config.Database{}
	for _, at := range deployments {
		if targets[at], err = site.TargetDatabase(site.SourceOf(g), at); err != nil {
			return err
		}
	}

	source, err := openSide(ctx, "source", config.Database{Oracle: login}, f.sessions)
	if err != nil {
		return err
	}
	defer source.Close()
	paths := gated.NewSource(site, g, sourceDriver)
	defer paths.Close()
	b, busErr := a.connectBus()
	if busErr == nil {
		defer b.Close()
	}
	compareAt := func(at events.Deployment) error {
		leg, err := paths.Follow(ctx, at, names)
		if errors.Is(err, gated.ErrNoSuchTable) {
			return usageError(err)
		} else if err != nil {
			return err
		}
		target, err := openSide(ctx, "target", targets[at], f.sessions)
		if err != nil {
			return err
		}
		defer target.Close()
		c := &comparison{Job: compare.Job{Source: source, Target: target, Replication: leg}, leg: leg}
		c.Tables, c.skipped = leg.Pairs(ctx, source, target, targets[at].PostgreSQL)
		for i, pair := range c.Tables {
			c.Tables[i] = f.narrow(pair)
		}
		c.survey = func() (*gated.Survey, error) {
			if busErr != nil {
				return nil, busErr
			}
			return leg.Survey(b)
		}
		return run(at, c)
	}
	var failures []error
	var differs error
	for _, at := range deployments {
		switch err := compareAt(at); {
		case errors.Is(err, errDiffers):
			differs = err
		case err != nil && len(deployments) > 1:
			failures = append(failures, fmt.Errorf("deployment %s: %w", at, err))
		case err != nil:
			return err
		}
	}
	return cmp.Or(errors.Join(failures...), differs)
}

func tableNames(tables []string) ([]prm.Name, error) {
	names := make([]prm.Name, len(tables))
	for i, table := range tables {
		var err error
		if names[i], err = prm.ParseName(table); err != nil {
			return nil, usageError(fmt.Errorf("--table %.200q: write TABLE or SCHEMA.TABLE, which may hold * and ?", table))
		}
	}
	return names, nil
}

// runs finds what the gates hold or have left over. The survey is nil if the source can have no gate.
func (c *comparison) runs(ctx context.Context) (*gated.Survey, gated.Runs, error) {
	survey, err := c.survey()
	if survey == nil {
		return nil, gated.Runs{}, err
	}
	runs, err := survey.Runs(ctx)
	return survey, runs, err
}

func (c *comparison) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

// print prints a result, and fails with [errDiffers] unless all agrees.
func (c *comparison) print(result *compare.Result) error {
	if c.leg == nil && c.Replication == nil && !result.Agree() {
		c.note("Nothing shows how far replication has come, so a difference may be a change on its way. If the source is being written, give --watermark.")
	}
	found := report.Comparison{Result: result, Skipped: c.skipped, Notes: c.notes}
	if err := c.printer.Comparison(found); err != nil || found.Agree() {
		return err
	}
	return errDiffers
}
