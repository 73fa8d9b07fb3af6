package cli

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
)

func TestSandboxServesSQLUntilItIsStopped(t *testing.T) {
	dir, env := filepath.Join(t.TempDir(), "my play"), config.NewEnv(nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stdout, w := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer w.Close()
		exited <- runIn(ctx, env, []string{"sandbox", "--dir", dir, "--mode", "plain"}, nil, w, t.Output())
	}()
	if ready, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal("the sandbox never became ready")
	} else if !strings.HasSuffix(ready, ". '"+dir+"/env'\n") {
		t.Errorf("a shell would split the path: %s", ready)
	}

	want := func(code int, output string, args ...string) {
		t.Helper()
		var out strings.Builder
		if got := runIn(t.Context(), env, append([]string{"sandbox"}, args...), nil, &out, &out); got != code || !strings.Contains(out.String(), output) {
			t.Errorf("%q: exit %d, %q; want %d, %q", args, got, &out, code, output)
		}
	}
	const count = "SELECT COUNT(*) AS N FROM SRCMIRROR_OCIGGLL.EBR_ORDER_DEMO"
	want(exitDone, `{"N":0}`, "sql", "--dir", dir, "--target", count)
	want(exitFailed, "ORA-20006", "sql", "--dir", dir, "--user", "EBR_INSTALL_USER", "--tag", "01", "EXEC ebrgate.install.started('a')")
	want(exitUsage, "--tag", "sql", "--dir", dir, "--user", "EBR_APP_USER", "--tag", "0x1", count)
	want(exitUsage, "either", "sql", "--dir", dir, count)
	want(exitUsage, "--dir", "sql", "--target", count)
	want(exitUsage, "--mode", "--dir", dir, "--mode", "open")

	stop()
	if code := <-exited; code != exitDone {
		t.Errorf("exit %d", code)
	}
	want(exitFailed, "no sandbox is running", "sql", "--dir", dir, "--target", count)
	want(exitFailed, "ebrgate sandbox --dir '"+dir+"'", "sql", "--dir", dir, "--target", count)
}
