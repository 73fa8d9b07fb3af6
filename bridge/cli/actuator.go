package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/monitor"
	"github.com/ebrgate/ebrgate/events"
)

func actuatorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "actuator",
		Short: "Hold, release and discard runs at one GoldenGate deployment, until stopped",
		Long: `Takes the install events of every gate that has a held Replicat in this
deployment, calls the Admin API and publishes the outcomes. It needs no database.

Its state is the journal on the bus, so it can be killed at any time, and any
number can run at once. It waits for a NATS server or a deployment that is away.
It exits with 1 if a stream was recreated or could lose messages.`,
		Example: `  ebrgate actuator
  EBRGATE_DEPLOYMENT=south ebrgate actuator --config gates.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			deployment, err := site.OwnDeployment()
			if err != nil {
				return err
			}
			b, err := a.connectBusPatiently()
			if err != nil {
				return err
			}
			defer b.Close()
			act, err := a.newActuator(site, deployment, b)
			if err != nil {
				return err
			}
			return a.monitored(cmd.Context(), b, act.Run, monitor.Actuator(act))
		},
	}
}

func (a *app) newActuator(site *config.Config, d events.Deployment, b *bus.Bus) (*actuator.Actuator, error) {
	specs := site.Specs(d)
	if len(specs) == 0 {
		return nil, usageError(fmt.Errorf("no gate has a held Replicat in deployment %s, so it needs no actuator", d))
	}
	client, err := connect.GoldenGate(site, d)
	if err != nil {
		return nil, err
	}
	return actuator.New(actuator.Options{Specs: specs, Bus: b, GoldenGate: client, Log: a.log}), nil
}
