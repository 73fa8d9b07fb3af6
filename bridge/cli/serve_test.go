package cli

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestServeIsAWholeSiteThatOutlastsARestart(t *testing.T) {
	eachMode(t, func(t *testing.T, mode gate.Mode) {
		d := newDesk(t, mode).with("NATS_URL", "", "EBRGATE_DATA_DIR", t.TempDir(), "EBRGATE_CONSOLE_ADDR", "127.0.0.1:0")
		if mode == gate.Plain {
			d = d.with("ORACLE_DSN", "")
		}
		var early transcript
		d.background(&early, "setup") // as when both lines are pasted, and it is the quicker
		d.until("setup to wait", func() bool { return strings.Contains(early.String(), "waiting a moment") })
		stop := d.background(t.Output(), "serve")
		d.until("setup", func() bool { return strings.Contains(early.String(), "done: join") })
		d.want(exitFailed, "another `ebrgate serve`", "serve")
		d.mark(exitDone, "held", "start", "A")
		d.write(sim.InstallUser, "kept")
		stop()
		d.want(exitUsage, "no `ebrgate serve` is running", "status")

		d.background(t.Output(), "serve")
		d.until("the bus", func() bool { return d.do("status").code == exitDone })
		d.target("")
		d.mark(exitDone, "released", "complete", "A")
		d.target("kept")
	})
}
