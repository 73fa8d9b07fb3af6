package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
)

// wrap has `ebrgate run` start an installer that says so, and succeeds once end is called or the test is over.
func (s *site) wrap(id events.RunID) (wrapper *rig.Process, end func()) {
	s.t.Helper()
	working := filepath.Join(s.t.TempDir(), "working")
	s.OK(os.WriteFile(working, nil, 0o600))
	// The installer closes its output, or the rig would wait for it after killing the wrapper.
	const installer = `echo "the installer runs" >&2; exec >&- 2>&-; while [ -e "$0" ]; do sleep 0.1; done`
	wrapper = s.Start("PATH="+os.Getenv("PATH"), "run", "--run", string(id), "--", "sh", "-c", installer, working)
	return wrapper.AwaitLog("the installer runs"), func() { s.OK(os.Remove(working)) }
}

func TestARunStaysHeldWhenItsWrapperIsKilledAndStatusSaysHowToFinishIt(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		s := servedSite(t, mode)
		run := s.gate.Run("ORPHAN")
		wrapper, end := s.wrap(run.ID)
		run.Write(2)
		wrapper.Kill()
		end()
		s.awaitDrained("EBRINSX")

		status := s.Must("status")
		testkit.Contains(t, status, " held ")
		_, next, _ := strings.Cut(status, "next: ebrgate ")
		next, _, _ = strings.Cut(next, "\n")
		run.Expect(events.Released)
		s.Must(strings.Fields(next)...)
		testkit.Equal(t, run.Arrived(here), 2, "orders on the target")
		s.releaseOneMoreAndJudge()
		s.wantNoTrouble()
	})
}

func TestALongReleaseShowsItsStepTimeAndTrailPosition(t *testing.T) {
	t.Parallel()
	s := servedSite(t, gate.Fenced)
	run := s.gate.Run("SLOW")
	wrapper, end := s.wrap(run.ID)
	run.Write(8).Expect(events.Released)
	s.held.PauseAfter(5)
	end()
	progress := regexp.MustCompile(`\b\d+s\b.*releasing run SLOW, waiting for .* to apply the run, at trail position \d`)
	s.Await("the wrapper to show its progress", func() bool { return progress.MatchString(wrapper.Log()) })
	s.held.Resume()
	wrapper.Exits(0, "released")
	s.Check()
}
