package e2e

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestTheJudgeFindsLeaksLossesAndWrongOutcomes(t *testing.T) {
	t.Parallel()
	s := servedSite(t, gate.Plain)
	sound := s.gate.Hold("SOUND").Complete()
	s.Check()

	s.gate.Hold("AGAINST").Expect(events.Discarded).Mark(events.Completed).Await(events.Released)
	testkit.Equal(t, s.Judge(), rig.Verdict{Leaked: 2, Misreported: 1}, "verdict")

	simtest.Exec(s.t, s.DB, sim.DBA, "DELETE FROM "+sim.TargetTable+" WHERE INSTALL_RUN_ID = 'SOUND'")
	early := s.gate.Hold("EARLY")
	s.actuator.Kill()
	s.startByHand()
	early.Complete()
	again := sound.Await(events.Released).Message
	_, err := s.JetStream.Publish(t.Context(), again.Subject, again.Data)
	s.OK(err)
	testkit.Equal(t, s.Judge(), rig.Verdict{Leaked: 4, Lost: 2, Unsettled: 1, SettledTwice: 1, Misreported: 1}, "verdict")
}
