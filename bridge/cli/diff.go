package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/report"
)

func diffCommand(a *app) *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Find the rows that differ between source and target",
		Long: `Compares a gate's tables on the source and on each target, while the application
writes. A difference is confirmed once the app path has passed the read; without
that evidence the row is reported as unconfirmed. It changes no row of yours.

Of a table that converges, each difference is marked as held, a leftover, parked
or unexplained. --run compares only a run's rows: in a hold it shows what the
release would change, and after a discard the leftovers.

With --source, --target and --table it compares any two Oracle or PostgreSQL
databases, and needs no gate. A URL is postgres://user@host:port/database or
oracle://user@host:port/service. Put its password in EBRGATE_SOURCE_URL_PASSWORD
or EBRGATE_TARGET_URL_PASSWORD.

Exits with 0 if the rows agree, and with 3 if they differ, are unconfirmed or
could not all be compared.`,
		Example: `  ebrgate diff
  ebrgate diff --run RUN_001
  ebrgate diff --table CREW.DUTY --json
  ebrgate diff --source oracle://reader@db:1521/crew \
    --target postgres://reader@dw/crew --table CREW.DUTY=public.duty`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.compareEach(cmd.Context(), &f, a.diff) },
	}
	f.add(cmd)
	return cmd
}

func (a *app) diff(ctx context.Context, c *comparison) (err error) {
	if c.leg != nil && c.leg.Doubt != nil {
		c.note("The tables are those of the settings, since the app path's parameters are out of reach: %v", c.leg.Doubt)
	}
	_, before, beforeErr := c.runs(ctx, false)
	var result *compare.Result
	err = c.find(ctx, func(report.Difference) {}, func(each func(compare.Difference) error) (err error) {
		c.meter.During(a.progress, func() { result, err = compare.Diff(ctx, c.Job, each) })
		return err
	})
	if err != nil {
		return err
	}
	_, after, afterErr := c.runs(ctx, false)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		c.note("A run may be unsettled, with changes that show as differences. That could not be checked: %v", err)
	} else {
		c.notes = append(c.notes, after.Notes(before, !result.Agree())...)
	}
	return c.print(result)
}
