package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
)

func statusCommand(a *app) *cobra.Command {
	var filter status.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each gate at each deployment, and what to do next",
		Long: `Shows each gate's state and run, for how long, what it is waiting for and whether
an actuator is alive. Blocked gates come first, with their cause and the commands
that lead out. It needs only the NATS settings, and exits with 0 whatever it shows.`,
		Example: `  ebrgate status
  ebrgate status --json | jq '.[] | select(.state == "blocked")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := a.connectBus()
			if err != nil {
				return err
			}
			defer b.Close()
			facts, err := status.Read(cmd.Context(), b, filter)
			if err != nil {
				return err
			}
			if len(facts) == 0 && filter != (status.Filter{}) {
				return usageError(status.ErrNoSuchGate)
			}
			views := status.Views(facts)
			if asJSON {
				return a.printJSON(json.MarshalIndent(views, "", "  "))
			}
			if len(views) == 0 {
				fmt.Fprintln(a.stdout, "No gate is set up yet: run `ebrgate setup`.")
				return nil
			}
			return status.Print(a.stdout, views, time.Now())
		},
	}
	addFilterFlags(cmd, &filter)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with an object for each gate and deployment")
	return cmd
}
