package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestDemoIgnoresItsEnvironmentAndLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	env := map[string]string{"EBRGATE_CONFIG": "absent.yaml", "EBRGATE_MODE": "open", "EBRGATE_LOG_LEVEL": "loud", "NATS_URL": "no url"}
	for regions, want := range map[string]string{"1": "ebrgate.gate.discarded.v1  RUN_002", "2": "released.v1  RUN_001 of gate north at south"} {
		if got := runCommand(t, env, "demo", "--regions", regions); got.code != exitDone || got.stderr != "" || !strings.Contains(got.stdout, want) {
			t.Errorf("got %+v", got)
		}
	}
	if left := testkit.Must(os.ReadDir(tmp)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	if got := runCommand(t, nil, "demo", "--regions", "3"); got.code != exitUsage {
		t.Errorf("got %+v", got)
	}
}
