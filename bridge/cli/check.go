package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/check"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/check/debezium"
)

func checkCommand(a *app) *cobra.Command {
	var asJSON bool
	var connectors debezium.Options
	cmd := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "Find the configuration that would leak or lose an installer's changes",
		Long: `With files, checks GoldenGate parameter files as one set, and Debezium connector
configurations; - is standard input. The gates' settings are used if there are
any, and otherwise the paths are inferred from the files.

With no file, audits the live deployments, bus and databases, and changes nothing.

Exits with 1 on an error, or else with 3 if something cannot be verified.`,
		Example: `  ebrgate check dirprm/*.prm
  ebrgate check --json
  ebrgate check --debezium-version 3.2 - < connector.json`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, files []string) error {
			if connectors.InstallLength < 0 {
				return usageError(errors.New("--install-length cannot be negative"))
			}
			found, err := a.audit(cmd.Context(), files, connectors)
			if err != nil {
				return err
			}
			if asJSON {
				err = a.printJSON(json.Marshal(found))
			} else {
				err = check.Print(a.stdout, found)
			}
			switch {
			case err != nil:
				return err
			case rules.Has(found.Findings, rules.Error):
				return exitWith(exitFailed, nil)
			case rules.Has(found.Findings, rules.CannotVerify):
				return exitWith(exitBlocked, nil)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the gates and findings as one JSON object")
	cmd.Flags().Func("debezium-version", "the connectors' Debezium `release`, such as 3.2, on which some defaults depend",
		parseInto(&connectors.Version, debezium.ParseVersion))
	cmd.Flags().DurationVar(&connectors.InstallLength, "install-length", 0, "how long the longest install takes, to judge a connector's transaction retention")
	return cmd
}

func (a *app) audit(ctx context.Context, files []string, connectors debezium.Options) (rules.Report, error) {
	site, err := a.site()
	if err != nil {
		return rules.Report{}, err
	}
	if len(files) == 0 {
		return check.Live(ctx, site, sourceDriver, a.connectBus)
	}
	found, err := check.Files(files, a.stdin, site, connectors)
	if err != nil {
		return rules.Report{}, usageError(err)
	}
	return found, nil
}
