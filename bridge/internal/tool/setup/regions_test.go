package setup_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func deployments(names ...string) string {
	file := "deployments:\n"
	for _, name := range names {
		file += fmt.Sprintf("  %s: {url: 'https://%[1]s', username: oggadmin, password_env: OGG_PASSWORD, receiver_alias: net}\n", name)
	}
	return file
}

// fanOut is one source in north, with targets elsewhere.
func fanOut(targets ...string) string {
	return deployments("north", "south", "west") + `
sources:
  north: {targets: {` + strings.Join(targets, ": {alias: srcAtp}, ") + `: {alias: srcAtp}}}
gates:
  default: {user: EBR_INSTALL_USER}
`
}

var activeActive = deployments("north", "south") + `
sources:
  north:
    targets: {south: {alias: srcAtp}}
    target_schema: SRC_OCIGGLL
    tables: [SRC_OCIGGLL.EBR_ORDER_DEMO]
    app: {extract: NAPPX, replicat: NAPPR, trail: na}
  south:
    targets: {north: {alias: srcAtp}}
    target_schema: SRC_OCIGGLL
    tables: [SRC_OCIGGLL.EBR_ORDER_DEMO]
    app: {extract: SAPPX, replicat: SAPPR, trail: sa}
gates:
  north: {source: north, user: N_INSTALL, extract: NINSX, replicat: NINSR, trail: ni}
  south: {source: south, user: S_INSTALL, extract: SINSX, replicat: SINSR, trail: si}
`

func TestEachRemoteTargetHasItsOwnGate(t *testing.T) {
	w := newWorld(t, load(t, fanOut("south", "west")))
	north, south, west := w.sites["north"], w.sites["south"], w.sites["west"]
	w.setUp()
	w.insert(north, sim.AppUser, 1)
	w.install(north, sim.InstallUser, "A", sim.Rollback, func() { w.insert(north, sim.InstallUser, 2) })
	scn := w.install(north, sim.InstallUser, "B", sim.Complete, func() { w.insert(north, sim.InstallUser, 3) })
	testkit.Equal(t, w.release(south, "EBRINSR", scn), sim.Stopped)
	testkit.Equal(t, simtest.Orders(t, south.DB, sim.TargetTable), "1 3")
	testkit.Equal(t, simtest.Orders(t, west.DB, sim.TargetTable), "1")
	testkit.Equal(t, simtest.Orders(t, north.DB, sim.TargetTable), "")
	testkit.OK(t, w.changesNothing())
	testkit.Equal(t, w.warnings.String(), "")
}

func TestADeploymentAddedLaterReplaysNothingOld(t *testing.T) {
	w := newWorld(t, load(t, fanOut("south")))
	north, west := w.sites["north"], w.sites["west"]
	w.setUp()
	w.insert(north, sim.AppUser, 1)
	w.install(north, sim.InstallUser, "A", sim.Rollback, func() { w.insert(north, sim.InstallUser, 2) })

	w.config = load(t, fanOut("south", "west"))
	for range 2 {
		w.setUp()
		testkit.Contains(t, w.warnings.String(), "Replicat EBRAPPR in deployment west", "stopped")
		testkit.Equal(t, processes(west), "EBRAPPR:ea:stopped EBRINSR:ei:stopped")
	}
	testkit.Equal(t, w.release(west, "EBRAPPR", north.DB.SCN()), sim.Running)
	w.insert(north, sim.AppUser, 3)
	w.release(west, "EBRINSR", w.install(north, sim.InstallUser, "B", sim.Complete, func() { w.insert(north, sim.InstallUser, 4) }))
	testkit.Equal(t, simtest.Orders(t, west.DB, sim.TargetTable), "3 4")
}

func TestActiveActive(t *testing.T) {
	w := newWorld(t, load(t, activeActive))
	north, south := w.sites["north"], w.sites["south"]
	testkit.OK(t, north.DB.AddGate("north", "N_INSTALL"))
	testkit.OK(t, south.DB.AddGate("south", "S_INSTALL"))
	w.setUp()
	w.insert(north, sim.AppUser, 1)
	w.insert(south, sim.AppUser, 2)
	local := north.DB.Session(sim.AppUser)
	testkit.OK(t, local.SetTag("01"))
	testkit.OK(t, local.Exec("INSERT INTO "+sim.SourceTable+" (ORDER_ID) VALUES (3)"))
	scn := w.install(north, "N_INSTALL", "A", sim.Complete, func() { w.insert(north, "N_INSTALL", 4) })
	testkit.Equal(t, simtest.Orders(t, south.DB, sim.SourceTable), "1 2")

	testkit.Equal(t, w.release(south, "NINSR", scn), sim.Stopped)
	testkit.Equal(t, simtest.Orders(t, south.DB, sim.SourceTable), "1 2 4")
	testkit.Equal(t, simtest.Orders(t, north.DB, sim.SourceTable), "1 2 3 4")
	testkit.Equal(t, len(north.DB.Applied()), 1) // south's own order, and nothing that came back
	testkit.Equal(t, simtest.Orders(t, south.DB, "EBRGATE.MARKER"), "")
	testkit.Equal(t, strings.Contains(processes(north)+processes(south), "abended"), false)

	// An Extract that would send changes back is pointed out.
	extract := south.Deployment.Process("SAPPX")
	looping := strings.Split(strings.Replace(strings.Join(extract.Snapshot().Config, "\n"), "TRANLOGOPTIONS EXCLUDETAG +", "", 1), "\n")
	testkit.OK(t, south.Deployment.Do(http.MethodPatch, "/extracts/SAPPX", map[string][]string{"config": looping}))
	testkit.OK(t, w.changesNothing())
	testkit.Contains(t, w.warnings.String(), "Extract SAPPX", "EXCLUDETAG +")
}

func TestAPathIsNeverLaidOverOldRecords(t *testing.T) {
	w := newWorld(t, load(t, fanOut("south")))
	w.setUp()
	w.insert(w.sites["north"], sim.AppUser, 1)
	remove(t, w.sites["north"], "/sources/EBRAPPX_SOUTH")
	w.wantRefusal("trail ea in deployment south is not empty")
}

func TestAnUnknownReceiverAliasIsFoundFirst(t *testing.T) {
	w := newWorld(t, load(t, strings.ReplaceAll(fanOut("south"), "alias: net", "alias: nett")))
	w.wantRefusal("alias Network.nett in deployment north")
}
