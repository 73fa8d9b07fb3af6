package monitor

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ebrgate/ebrgate/bridge/internal/base/metrics"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
)

var (
	gateKnown   = describe("ebrgate_gate_known", "Whether this scrape could read a gate's journal. If not, its other gauges are left out.", "gate")
	gateState   = describe("ebrgate_gate_state", "1 for the state that a gate is in, and 0 for the others.", "gate", "state")
	gateSince   = describe("ebrgate_gate_state_since_timestamp_seconds", "When a gate entered its state.", "gate")
	gateQueued  = describe("ebrgate_gate_queued", "Whether an install event waits to be taken.", "gate")
	gateBlocked = describe("ebrgate_gate_blocked", "1 while a gate is blocked for a cause.", "gate", "cause")
	gateAlert   = describe("ebrgate_gate_alert", "1 while an alert's condition lasts.", "gate", "cause")
)

var states = []status.State{
	status.Idle, status.Starting, status.Held, status.Releasing, status.Discarding, status.Blocked, status.Retired,
}

const (
	readers     = 16
	readTimeout = 5 * time.Second // half of Prometheus's default scrape timeout
)

// gates reads the journals at each scrape. The actuator's own copy would not do:
// a standby's is stale for as long as another actuator does the work.
func gates(a *actuator.Actuator) scrape {
	return func(out samples) {
		ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
		defer cancel()
		var group errgroup.Group
		group.SetLimit(readers)
		for _, spec := range a.Specs {
			group.Go(func() error {
				facts, err := status.Load(ctx, journal.Of(a.Bus, spec.Deployment, spec.Gate))
				known := err == nil && facts.Err == nil
				if out.gauge(gateKnown, metrics.Bit(known), string(spec.Gate)); known {
					out.view(facts.View())
				}
				return nil
			})
		}
		_ = group.Wait() // a failure is a sample
	}
}

func (out samples) view(v status.View) {
	name := string(v.Gate)
	for _, state := range states {
		out.gauge(gateState, metrics.Bit(v.State == state), name, string(state))
	}
	out.gauge(gateSince, float64(v.Since.Unix()), name)
	out.gauge(gateQueued, metrics.Bit(v.Queued != nil), name)
	if v.Block != nil {
		out.gauge(gateBlocked, 1, name, string(v.Block.Cause))
	}
	for _, alert := range v.Alerts {
		out.gauge(gateAlert, 1, name, string(alert.Cause))
	}
}
