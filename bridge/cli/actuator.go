package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/service/monitor"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
	"github.com/ebrgate/ebrgate/events"
)

func actuatorCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "actuator",
		Short: "Hold, release and discard runs at one GoldenGate deployment, until stopped",
		Long: `Takes the install events of every gate that has a held Replicat in this
deployment, calls the Admin API and publishes the outcomes. For tables under the
rule converge it also logs in to the source and the target, to compare each run's
rows and repair those that differ.

Its state is the journal on the bus, so it can be killed at any time, and any
number can run at once. It waits for a NATS server or a deployment that is away.
It exits with 1 if a stream was recreated or could lose messages.`,
		Example: `  ebrgate actuator
  EBRGATE_DEPLOYMENT=south ebrgate actuator --config gates.yaml`,
		Args: cobra.NoArgs,
		RunE: a.withSite(func(ctx context.Context, site *config.Config) error {
			deployment, err := site.OwnDeployment()
			if err != nil {
				return err
			}
			if len(site.Specs(deployment)) == 0 {
				return usageError(fmt.Errorf("no gate has a held Replicat in deployment %s, so it needs no actuator", deployment))
			}
			return a.runServices(ctx, func(s *services) error { return s.addActuator(site, deployment) })
		}),
	}
}

func (s *services) addActuator(site *config.Config, d events.Deployment) error {
	client, err := connect.GoldenGate(site, d)
	if err != nil {
		return err
	}
	act := actuator.New(actuator.Options{
		Specs: site.Specs(d), Bus: s.bus, GoldenGate: client, Log: s.log,
		Ledgers: converge.OpenSite(site, d, sourceDriver),
	})
	s.add(act.Run, monitor.Actuator(act))
	return nil
}
