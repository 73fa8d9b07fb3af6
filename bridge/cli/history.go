package cli

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

func historyCommand(a *app) *cobra.Command {
	var filter status.Filter
	var q journal.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the outcomes and the operators' resolutions, oldest first",
		Long: `Each line has the time in UTC, the gate, the deployment, what happened, the run
and the reason. With --json each line is an outcome's CloudEvent, and a resolution
shows in the outcomes of its run. It needs only the NATS settings.

A time is a duration ago, such as 90m, or 2027-01-31, "2027-01-31 22:00" or
2027-01-31T22:00:00+01:00. Without an offset it is UTC.`,
		Example: `  ebrgate history --run RUN_001
  ebrgate history --since 2h --follow`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if q.Follow && !q.Until.IsZero() {
				return usageError(errors.New("give --follow or --until, not both"))
			}
			b, err := a.connectBus()
			if err != nil {
				return err
			}
			defer b.Close()
			if filter != (status.Filter{}) { // or a misspelt name would read as a gate where nothing happened
				if journals, err := filter.Journals(cmd.Context(), b); err != nil || len(journals) == 0 {
					return cmp.Or(err, usageError(status.ErrNoSuchGate))
				}
			}
			q.Gate, q.Deployment, q.Rulings = filter.Gate, filter.Deployment, !asJSON
			var unreadable error
			err = journal.Changes(cmd.Context(), b, q, func(c journal.Change) (err error) {
				switch {
				case c.Err != nil:
					unreadable = exitWith(exitFailed, nil)
					a.log.Warn("passing over a record", "error", c.Err)
				case asJSON:
					err = a.printJSON(c.Event, nil)
				default:
					_, err = io.WriteString(a.stdout, status.Describe(c))
				}
				return err
			})
			if err == nil || q.Follow && cmd.Context().Err() != nil {
				return unreadable
			}
			return err
		},
	}
	addFilterFlags(cmd, &filter)
	cmd.Flags().Func("run", "only the run with this `id`", parseInto(&q.Run, events.ParseRunID))
	cmd.Flags().Func("since", "only from this `time` on", parseInto(&q.Since, parseTime))
	cmd.Flags().Func("until", "only up to this `time`", parseInto(&q.Until, parseTime))
	cmd.Flags().BoolVarP(&q.Follow, "follow", "f", false, "go on printing until stopped")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one outcome CloudEvent a line")
	return cmd
}

func parseTime(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 1970 && t.Year() < 2262 { // NATS counts nanoseconds
			return t, nil
		}
	}
	return time.Time{}, errors.New(`write a duration ago, such as 90m, or a time, such as "2027-01-31 22:00"`)
}
