package cli

import (
	"context"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/gated"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/postgres"
)

func (a *app) compareURLs(ctx context.Context, f *compareFlags, run compareFunc) error {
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
