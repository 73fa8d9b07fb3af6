package installer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// A start marker can be repeated, so two wrappers could share a run, and the first
// to finish would end it under the other. On one host a lock prevents that. Across
// hosts, or after a marker by hand, it can only be found out afterwards.

// lockRun keeps other wrappers on this host out of a run, until release is called or this process dies.
func (c *Client) lockRun(in Install) (release func(), err error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s", in.Site, c.Gate.Name, in.Run))
	path := filepath.Join(os.TempDir(), fmt.Sprintf("ebrgate-run-%x.lock", key[:16]))
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o644)
	if err != nil { // as in a container with nowhere to write
		c.Log.Debug("cannot lock the run on this host", "error", err)
		return func() {}, nil
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		file.Close()
		return nil, fmt.Errorf("%w: another `ebrgate run` on this host is in the middle of run %s; let it finish\nThe command was not started",
			ErrRejected, in.Run.Display())
	}
	return func() {
		_ = os.Remove(path) // one that stays does no harm
		file.Close()
	}, nil
}

// completedByAnother reports a run whose complete marker came while its command was running.
// If the bus is down it reports nothing, so that the marker can still be written.
func (c *Client) completedByAnother(ctx context.Context, run events.RunID) error {
	ctx, cancel := context.WithTimeout(ctx, optionalBusTimeout)
	defer cancel()
	for _, d := range c.Gate.Deployments() {
		j := journal.Of(c.conn, d, c.Gate.Name)
		record, err := j.Load(ctx)
		s := record.State
		if err != nil || s.Run().ID == run && status.PhaseOf(s) != status.Releasing {
			continue
		}
		past, _ := j.Past(ctx, run)
		if end := finalOutcome(past); s.Run().ID == run || end != nil && end.Kind == events.Released {
			return fmt.Errorf("%w: someone else completed run %s while the command was running, so the release may lack what it wrote after that. "+
				`Compare its tables on source and target, and see "stray-changes" in docs/runbook.md`, ErrContrary, run.Display())
		}
	}
	return nil
}
