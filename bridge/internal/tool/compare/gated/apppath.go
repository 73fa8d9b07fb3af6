package gated

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/gg"
)

// An appPath is a source's app path to one target, as the Admin API shows it.
type appPath struct {
	config.Path
	target    config.Target
	near, far *gg.Client // of the Extract's deployment and of the Replicat's
}

// passedPatiently outlasts a few lost answers, which would otherwise waste a long scan.
func (p *appPath) passedPatiently(ctx context.Context) (err error) {
	const attempts = 4
	for n := range (retry.Backoff{First: 250 * time.Millisecond, Max: time.Second}).Attempts(ctx) {
		if err = p.passed(ctx); n == attempts || !gg.IsTransient(err) {
			break
		}
	}
	return err
}

// passed returns once the Replicat has applied all that the source had committed
// when it was called. Its error says why there is no evidence of that.
func (p *appPath) passed(ctx context.Context) error {
	extract, err := p.connected(ctx)
	if err != nil {
		return err
	}
	end, err := p.captured(ctx, extract.Credentials)
	if err == nil && p.target.Distribution != "" {
		end, err = p.delivered(ctx, end)
	}
	if err != nil {
		return err
	}
	return p.applied(ctx, end)
}

// connected checks that each process reads what the one before it writes, since
// positions of different trails prove nothing. It returns the Extract's definition.
func (p *appPath) connected(ctx context.Context) (gg.Definition, error) {
	extract, err := p.near.Definition(ctx, p.Extract)
	if err != nil {
		return extract, err
	}
	written := extract.Trail
	follows := func(reader string, read gg.Trail) error {
		if strings.EqualFold(read.Name, written.Name) {
			return nil
		}
		return fmt.Errorf("%s reads trail %s, and not the app path's %s", reader, read.Name, written.Name)
	}
	if p.target.Distribution != "" {
		path, err := p.near.Path(ctx, p.target.Distribution)
		if err := cmp.Or(err, follows("distribution path "+path.Name, path.From)); err != nil {
			return extract, err
		}
		written = path.To
	}
	replicat, err := p.far.Definition(ctx, p.target.Replicat)
	return extract, cmp.Or(err, follows(p.target.Replicat.String(), replicat.Trail))
}

// captured gives a place in the Extract's trail that lies behind every commit so far.
func (p *appPath) captured(ctx context.Context, credentials gg.Credentials) (end gg.Position, err error) {
	scn, err := p.near.CurrentSCN(ctx, credentials)
	if err != nil {
		return end, err
	}
	err = await(ctx, p.Extract.String(), func() (string, error) {
		checkpoint, err := p.near.Checkpoint(ctx, p.Extract)
		if err == nil && checkpoint.SCN > scn && checkpoint.Write != nil {
			end = *checkpoint.Write
			return arrived, nil
		}
		status, statusErr := running(ctx, p.near, p.Extract)
		if statusErr != nil || status.State != gg.Running {
			return "its start", statusErr
		}
		place := fmt.Sprint("SCN ", max(checkpoint.SCN, status.SCN))
		if status.SCN <= scn { // an idle source moves no checkpoint
			if atEnd, err := p.near.LogEnd(ctx, p.Extract); !atEnd {
				return place, unlessUnsupported(err)
			}
		}
		write, err := p.near.WritePosition(ctx, p.Extract)
		if write == nil {
			return place, err
		}
		end = *write
		return arrived, nil
	})
	return end, err
}

func unlessUnsupported(err error) error {
	if errors.Is(err, gg.ErrUnsupported) {
		return nil
	}
	return err
}

// delivered turns a place in the Extract's trail into one in the target's copy, which has numbers of its own.
func (p *appPath) delivered(ctx context.Context, sent gg.Position) (end gg.Position, err error) {
	name := "distribution path " + p.target.Distribution
	err = await(ctx, name, func() (string, error) {
		checkpoint, err := p.near.PathCheckpoint(ctx, p.target.Distribution)
		if err != nil {
			return "", err
		}
		if reached(checkpoint.Read, sent) && checkpoint.Write != nil {
			end = *checkpoint.Write
			return arrived, nil
		}
		path, err := p.near.Path(ctx, p.target.Distribution)
		if err == nil && path.State.Down() {
			err = fmt.Errorf("the app path is down: %s is %s", name, path.State)
		}
		return placeOf(checkpoint.Read), err
	})
	return end, err
}

// applied goes by the checkpoint alone. A Replicat's status and LOGEND say what
// it has read, which may be more than it has committed.
func (p *appPath) applied(ctx context.Context, end gg.Position) error {
	return await(ctx, p.target.Replicat.String(), func() (string, error) {
		if _, err := running(ctx, p.far, p.target.Replicat); err != nil {
			return "", err
		}
		checkpoint, err := p.far.Checkpoint(ctx, p.target.Replicat)
		if reached(checkpoint.Read, end) {
			return arrived, nil
		}
		return placeOf(checkpoint.Read), err
	})
}

func running(ctx context.Context, client *gg.Client, process gg.Process) (gg.Status, error) {
	status, err := client.Status(ctx, process)
	if err == nil && status.State.Down() {
		err = fmt.Errorf("the app path is down: %s is %s", process, status.State)
	}
	return status, err
}

func reached(at *gg.Position, end gg.Position) bool { return at != nil && at.Compare(end) >= 0 }

func placeOf(at *gg.Position) string {
	if at == nil {
		return "a place that GoldenGate does not report"
	}
	return "position " + at.String()
}

// arrived is the place of a process that is no longer waited for.
const arrived = ""

// await looks at a process until it has arrived. If ctx ends first, the error says where it stood.
func await(ctx context.Context, process string, look func() (place string, err error)) error {
	var last string
	err := compare.Poll(ctx, func() (bool, error) {
		place, err := look()
		if err == nil {
			last = place
		}
		return err == nil && place == arrived, err
	})
	if err != nil && ctx.Err() != nil && last != "" {
		return fmt.Errorf("the app path is late: %s was still at %s when the wait ended (--timeout)", process, last)
	}
	return err
}
