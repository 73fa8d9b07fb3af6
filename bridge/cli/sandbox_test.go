package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestSandboxServesSQLUntilItIsStopped(t *testing.T) {
	dir, sh := filepath.Join(t.TempDir(), "my play"), shell{t: t}
	var stdout testkit.Buffer
	stop := sh.backgroundTo(&stdout, t.Output(), "sandbox", "--dir", dir, "--mode", "plain")
	testkit.Await(t, "the sandbox to be ready", func() bool { return strings.Contains(stdout.String(), "\n") })
	if ready, _, _ := strings.Cut(stdout.String(), "\n"); !strings.HasSuffix(ready, ". '"+dir+"/env'") {
		t.Errorf("a shell would split the path: %s", ready)
	}

	const count = "SELECT COUNT(*) AS N FROM SRCMIRROR_OCIGGLL.EBR_ORDER_DEMO"
	sh.want(exitDone, `{"N":0}`, "sandbox", "sql", "--dir", dir, "--target", count)
	sh.want(exitFailed, "ORA-20006", "sandbox", "sql", "--dir", dir, "--user", "EBR_INSTALL_USER", "--tag", "01", "EXEC ebrgate.install.started('a')")
	sh.want(exitUsage, "--tag", "sandbox", "sql", "--dir", dir, "--user", "EBR_APP_USER", "--tag", "0x1", count)
	sh.want(exitUsage, "either", "sandbox", "sql", "--dir", dir, count)
	sh.want(exitUsage, "--dir", "sandbox", "sql", "--target", count)
	sh.want(exitUsage, "--mode", "sandbox", "--dir", dir, "--mode", "open")

	stop()
	sh.want(exitFailed, "no sandbox is running", "sandbox", "sql", "--dir", dir, "--target", count)
	sh.want(exitFailed, "ebrgate sandbox --dir '"+dir+"'", "sandbox", "sql", "--dir", dir, "--target", count)
}
