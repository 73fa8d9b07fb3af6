package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
)

func settingsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "settings",
		Short: "Check the settings and show the paths that they describe",
		Long: `Reads the environment and the gates file, and prints each path and each table's
conflict rule with the defaults filled in. It connects to nothing and reads no secret.`,
		Example: `  ebrgate settings --config gates.yaml`,
		Args:    cobra.NoArgs,
		RunE: a.withSite(func(_ context.Context, site *config.Config) error {
			w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for _, s := range site.Sources {
				fmt.Fprintf(w, "app path of source %s\n", s.Name)
				printPath(w, s.App)
				for _, g := range site.GatesOf(s.Name) {
					markers := strings.TrimSpace(string(g.Markers) + " " + g.Rows.Table)
					fmt.Fprintf(w, "gate %s\n  mode\t%s\n  markers\t%s\n  user\t%s\n", g.Name, g.Mode, markers, cmp.Or(g.User, "not set"))
					if g.KeepLeftovers {
						fmt.Fprintln(w, "  leftovers\tkeep")
					}
					printPath(w, g.Path)
				}
			}
			return w.Flush()
		}),
	}
}

func printPath(w io.Writer, p config.Path) {
	fmt.Fprintf(w, "  from %s\t%s, trail %s%s\n", p.Deployment, p.Extract, p.Trail.Path, p.Trail.Name)
	for _, t := range p.Targets {
		fmt.Fprintf(w, "  to %s\t", t.Deployment)
		if t.Distribution != "" {
			fmt.Fprintf(w, "path %s, trail %s%s, ", t.Distribution, t.Trail.Path, t.Trail.Name)
		}
		fmt.Fprint(w, t.Replicat)
		if t.Recorder.Name != "" && slices.ContainsFunc(p.Tables, config.Table.Converges) {
			fmt.Fprintf(w, ", recorder %s", t.Recorder.Name)
		}
		fmt.Fprintln(w)
	}
	for _, t := range p.Tables {
		fmt.Fprintf(w, "  table\t%s to %s", t, t.TargetSchema)
		if t.Conflict.Rule != "" {
			fmt.Fprintf(w, ", on conflict %s", t.Conflict)
		}
		if t.Key != nil {
			fmt.Fprintf(w, ", key (%s)", strings.Join(t.Key, ", "))
		}
		if t.Converges() && t.Ignore != nil {
			fmt.Fprintf(w, ", ignoring (%s)", strings.Join(t.Ignore, ", "))
		}
		if t.Converges() && t.FireTriggers {
			fmt.Fprint(w, ", firing triggers")
		}
		fmt.Fprintln(w)
	}
}
