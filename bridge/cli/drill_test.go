package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestDrill(t *testing.T) {
	t.Parallel()
	box, err := sandbox.Start(sandbox.Options{Dir: t.TempDir()})
	testkit.OK(t, err)
	defer box.Close()
	expect := func(code int, says string, args ...string) {
		t.Helper()
		got := runCommand(t, box.Env(), args...)
		for deadline := time.Now().Add(time.Minute); code != exitBlocked && strings.Contains(got.stderr, " is running: start") && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond) // the services are still starting
			got = runCommand(t, box.Env(), args...)
		}
		if got.code != code || !strings.Contains(got.stdout+got.stderr, says) {
			t.Fatalf("%v: want %d and %q, got %+v", args, code, says, got)
		}
	}
	expect(exitDone, "join gate", "setup")
	expect(exitUsage, "--timeout", "drill", "--timeout", "0s")
	expect(exitBlocked, "no tailer is running", "drill")

	ctx, stop := context.WithCancel(t.Context())
	var services sync.WaitGroup
	defer services.Wait()
	defer stop()
	for _, name := range []string{"tailer", "actuator"} {
		services.Go(func() { runIn(ctx, config.NewEnv(box.Env()), []string{name}, nil, io.Discard, io.Discard) })
	}
	expect(exitDone, "8 confirmed, 0 broken, 0 not tested", "drill")

	box.Deployment.Set(func(s *sim.Switches) { s.NoStopLine = true })
	file := filepath.Join(t.TempDir(), "drill.txt")
	expect(exitFailed, "report is broken", "drill", "--transcript", file)
	if saved, err := os.ReadFile(file); err != nil || !strings.Contains(string(saved), "report OGG-01373") {
		t.Fatalf("transcript %q, %v", saved, err)
	}
	expect(exitUsage, "needs a new file", "drill", "--transcript", file)
	expect(exitDone, "no run of the drill is left open", "drill", "--finish")
}
