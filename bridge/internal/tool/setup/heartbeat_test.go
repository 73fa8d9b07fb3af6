package setup_test

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A release's skip count above its barriers is reported as the installer's stray changes.
func TestHeartbeatsStayOutOfTheHeldTrail(t *testing.T) {
	w, site := oneSite(t)
	w.setUp()
	site.DB.Heartbeat()
	start := w.install(site, sim.InstallUser, "one", sim.Complete, func() { w.insert(site, sim.InstallUser, 1) })
	testkit.Equal(t, w.release(site, "EBRINSR", start), sim.Stopped)
	testkit.Equal(t, simtest.Orders(t, site.DB, sim.TargetTable), "1")
	testkit.Contains(t, strings.Join(site.Deployment.Process("EBRINSR").Snapshot().Reports[0], "\n"), " 1 transaction(s) skipped")
}
