package upgrade

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// The tailer of a plain gate keeps a bookmark on the bus, by which its successor
// must know the published pattern's marker rows and the id that it made for the run.
func TestMarkerRows(t *testing.T) {
	playAll(t, []scenario{{"with a run held", plainOnly, func(u *upgrade) {
		merge := func(key int64, text string) {
			simtest.Exec(u.t, u.DB, sim.InstallUser, "INSERT INTO "+sim.SourceTable+
				" (ORDER_ID, STATUS_TEXT, INSTALL_RUN_ID, UPDATED_AT) VALUES (:1, :2, 'RUN_001', SYSTIMESTAMP)", key, text)
			u.wantRows[key] = "RUN_001"
		}
		u.tailer = u.StartBinary(u.binary, "tailer").AwaitLog("took the marker rows")
		merge(-1001, "INSTALL_START")
		held := u.AwaitOutcome("a run to be held", func(o rig.Outcome) bool { return o.Kind == events.Held })
		run := u.gate.Run(held.Run).Write(2)

		u.upgradeAt("held")
		run.Expect(events.Released)
		merge(-1002, "INSTALL_COMPLETE")
		u.Start("tailer")
	}}})
}
