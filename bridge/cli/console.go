package cli

import (
	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
	"github.com/ebrgate/ebrgate/bridge/internal/service/console"
)

func consoleCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Serve a live, read-only web page of the gates, until stopped",
		Long: `Shows what "ebrgate status" shows, with each run's timeline. It needs only the NATS
settings, and changes nothing. It listens at EBRGATE_CONSOLE_ADDR, which is
127.0.0.1:8470 unless set. An address beyond loopback needs a password.`,
		Example: `  ebrgate console
  EBRGATE_CONSOLE_ADDR=:8470 EBRGATE_CONSOLE_PASSWORD_FILE=password ebrgate console`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.runServices(cmd.Context(), (*services).addConsole)
		},
	}
}

func (s *services) addConsole() error {
	c, err := s.openConsole(s.env, s.bus)
	if err == nil {
		s.add(c.Run, metrics.Part{Name: "console", Ready: c.Ready})
	}
	return err
}

func (a *app) openConsole(env config.Env, b *bus.Bus) (*console.Console, error) {
	settings, err := env.Console()
	if err != nil {
		return nil, err
	}
	return console.Listen(console.Options{Console: settings, Bus: b, Log: a.log})
}
