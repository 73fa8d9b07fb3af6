package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
)

func TestTheReadmesCommandsWorkAsTyped(t *testing.T) {
	t.Parallel()
	// The commands that build and test are left out: the rig has built the binary.
	built := strings.NewReplacer("go run ./cmd/ebrgate", "ebrgate", "go install ./cmd/ebrgate", "", "go test ./...", "")
	var script string
	for _, block := range strings.Split(testkit.RepoFile(t, "README.md"), "```sh\n")[1:] {
		commands, _, _ := strings.Cut(block, "```")
		script += built.Replace(commands)
	}
	binary, err := rig.Binary()
	testkit.OK(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dir := t.TempDir()
	shell := exec.CommandContext(ctx, "bash", "-c", "set -e; trap 'kill $(jobs -p) 2>&- || true; wait' EXIT\n"+script)
	shell.Env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{"The rows were right", `{"ORDER_ID":1,"STATUS_TEXT":"sold"}`, "missing on the target (leftover): ORDER_ID=2", "equal, 3 rows"} {
		testkit.Contains(t, string(out), want)
	}
}
