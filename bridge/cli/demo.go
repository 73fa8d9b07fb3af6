package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/demo"
)

func demoCommand(a *app) *cobra.Command {
	var regions int
	var withConsole bool
	var given config.Env
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch installs being released, discarded and resumed, on a simulated GoldenGate",
		Long: `Plays the published pattern's two test cases, a backfill under traffic, and a
failed install that is resumed, through the real tailer, NATS and actuator. It
shows the events, the rows and the processes after each step, and exits with 1 if
a row is ever wrong. It reads no settings and leaves no files.

With --regions 2 it plays two active-active regions, whose tables do not converge.

With --console it then keeps runs going through, until stopped, and serves the
web console. The EBRGATE_CONSOLE_ settings apply to that.`,
		Example: `  ebrgate demo
  ebrgate demo --regions 2
  ebrgate demo --console`,
		Args:   cobra.NoArgs,
		PreRun: func(*cobra.Command, []string) { given, a.env = a.env, config.NewEnv(nil) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			if regions != 1 && regions != 2 {
				return usageError(fmt.Errorf("--regions is 1 or 2, not %d", regions))
			}
			d, err := demo.Start(cmd.Context(), regions)
			if err != nil {
				return err
			}
			defer d.Close()
			if withConsole {
				return a.demoConsole(cmd.Context(), given, d)
			}
			return d.Play(cmd.Context(), a.stdout)
		},
	}
	cmd.Flags().IntVar(&regions, "regions", 1, "the `number` of regions: 1, or 2 that replicate to each other")
	cmd.Flags().BoolVar(&withConsole, "console", false, "serve the web console, and keep runs going through until stopped")
	return cmd
}

// demoHoldTime leaves time to read a page of the console.
const demoHoldTime = 4 * time.Second

func (a *app) demoConsole(ctx context.Context, env config.Env, d *demo.Demo) error {
	c, err := a.openConsole(env, d.Bus)
	if err != nil {
		return err
	}
	return runAll(ctx, c.Run, func(ctx context.Context) error {
		if err := d.Play(ctx, a.stdout); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\nThe console is at %s\nRuns keep going through until you press Ctrl-C.\n", c.URL())
		return d.Traffic(ctx, demoHoldTime)
	})
}
