package cli

import (
	"github.com/spf13/cobra"
)

func tailerCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "tailer",
		Short: "Publish the source databases' markers to NATS, until stopped",
		Long: `Polls each source database and publishes its gates' markers, in order and once.
It keeps no state, so it can be killed at any time, and two can run at once.

It waits for a database or a NATS server that is away. It exits with 1 if a
marker is missing, the marker table went backwards, or a stream was recreated.

With EBRGATE_INGRESS_ADDR it also takes plain gates' events over HTTP, for which
it needs no database.`,
		Example: `  ORACLE_DSN=db:1521/src ORACLE_USER=ebrgate_tailer ORACLE_PASSWORD_FILE=password ebrgate tailer`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			b, err := a.connectBusPatiently()
			if err != nil {
				return err
			}
			defer b.Close()
			in, err := a.openIntake(site, b)
			if err != nil {
				return err
			}
			defer in.Close()
			return a.monitored(cmd.Context(), b, in.Run, in.parts(b)...)
		},
	}
}
