package cli

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestServeIsAWholeSiteThatOutlastsARestart(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := newShell(t, mode).with("NATS_URL=", "EBRGATE_DATA_DIR="+t.TempDir(), "EBRGATE_CONSOLE_ADDR=127.0.0.1:0")
		if mode == gate.Plain {
			sh = sh.with("ORACLE_DSN=")
		}
		var early testkit.Buffer
		sh.background(&early, "setup") // as when both commands are pasted at once, and setup starts first
		sh.Await("setup to wait", func() bool { return strings.Contains(early.String(), "waiting a moment") })
		stop := sh.background(t.Output(), "serve")
		sh.Await("setup", func() bool { return strings.Contains(early.String(), "done: join") })
		sh.want(exitFailed, "another `ebrgate serve`", "serve")
		sh.mark(exitDone, "held", "start", "A")
		sh.write(sim.InstallUser, "kept")
		stop()
		sh.want(exitUsage, "no `ebrgate serve` is running", "status")

		sh.background(t.Output(), "serve")
		sh.Await("the bus", func() bool { return sh.do("status").code == exitDone })
		sh.wantTarget("")
		sh.mark(exitDone, "released", "complete", "A")
		sh.wantTarget("1=kept")
	})
}
