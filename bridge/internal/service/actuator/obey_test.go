package actuator_test

import (
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// moveToFile leaves a process its login and trail, and has it obey the rest, which it returns.
func (r *fixture) moveToFile(kind, process, file string) (moved []string) {
	r.t.Helper()
	var kept []string
	for _, line := range r.Deployment.Process(process).Snapshot().Config {
		switch keyword, _, _ := strings.Cut(line, " "); keyword {
		case "EXTRACT", "REPLICAT", "USERIDALIAS", "EXTTRAIL":
			kept = append(kept, line)
		default:
			moved = append(moved, line)
		}
	}
	r.Deployment.AddFile(file, moved...)
	testkit.OK(r.t, r.Deployment.Do("PATCH", "/"+kind+"/"+process, map[string][]string{"config": append(kept, "OBEY ./dirprm/"+file)}))
	return moved
}

func TestRulesInObeyedFilesAreAsGoodAsWrittenOut(t *testing.T) {
	inBothModes(t, func(r *fixture) {
		r.moveToFile("extracts", "EBRINSX", "capture.inc")
		r.moveToFile("replicats", "EBRINSR", "apply.inc")
		r.hold("A", 1)
		r.mark(events.RolledBack, "A")
		r.expect("discarded A")
		r.install("B", 2, "- B -")
	})
}

func TestAFaultInAnObeyedFileStopsTheHold(t *testing.T) {
	r := newFixture(t, gate.Fenced)
	sound := r.moveToFile("replicats", "EBRINSR", "apply.inc")
	r.Deployment.AddFile("apply.inc", append(sound, "BATCHSQL")...)
	r.mark(events.Started, "A")
	r.expect("blocked unsafe-replicat A")
	r.says("apply.inc")
	r.Deployment.AddFile("apply.inc", sound...)
	r.expect("held A")
}

func TestAnObeyedFileThatCannotBeReadStopsTheHold(t *testing.T) {
	r := newFixture(t, gate.Plain)
	r.moveToFile("extracts", "EBRINSX", "capture.inc")
	r.Deployment.Inject(sim.Fault{Path: "/config/files", Answer: sim.Forbidden, Times: sim.Always})
	r.mark(events.Started, "A")
	r.expect("blocked not-capturing A")
	r.says("capture.inc")
}
