package repair

import (
	"os/exec"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	rig.Main(m)
}

func start(t *testing.T, args ...string) *testkit.Process {
	cmd := exec.Command(testkit.Must(rig.Binary()), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	p := testkit.Start(t, cmd)
	t.Cleanup(p.Kill)
	return p
}

type sides struct{ source, target *pgtest.Database }

func newSides(t *testing.T) sides {
	s := sides{pgtest.NewDatabase(t), pgtest.NewDatabase(t)}
	s.target.InstallRepair(t)
	return s
}

func (s sides) both(t *testing.T, sql string) {
	t.Helper()
	s.source.Exec(t, sql)
	s.target.Exec(t, sql)
}

func (s sides) same(t *testing.T, sql string) {
	t.Helper()
	testkit.Equal(t, s.target.Texts(t, sql), s.source.Texts(t, sql), sql)
}
