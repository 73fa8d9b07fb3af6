package installer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// An Install is a command to run while its gate is held.
type Install struct {
	Site    string // any text that tells this site's runs from another's on the same host
	Run     events.RunID
	Command *exec.Cmd
	Cleanup *exec.Cmd // after a failure, before the rollback marker; may be nil

	HoldTimeout    time.Duration
	OutcomeTimeout time.Duration // zero for none
}

// Wrap starts a run, runs the command once every deployment holds, ends the run by
// the command's exit status and waits for the outcomes. It returns that status,
// and what else went wrong. From the command's start on, ctx no longer cuts it
// short: signals go to the command, and one that comes after its end stops the wait.
func (c *Client) Wrap(ctx context.Context, in Install) (exitStatus int, err error) {
	release, err := c.lockRun(in)
	if err != nil {
		return 0, err
	}
	defer release()
	if err := c.startAndAwaitHold(ctx, in); err != nil {
		return 0, err
	}
	signals, stop := catchSignals()
	defer stop()
	if ctx.Err() != nil {
		return 0, c.neverStarted(in.Run, errors.New("interrupted"))
	}

	exitStatus, startErr := execute(in.Command, signals)
	ctx = context.WithoutCancel(ctx)
	if exitStatus == 0 {
		if err := c.completedByAnother(ctx, in.Run); err != nil {
			return 0, err
		}
		return 0, c.endAndAwaitOutcome(ctx, in, events.Completed, signals)
	}
	if startErr == nil {
		c.reportProgress(fmt.Sprintf("the command failed with status %d", exitStatus))
		if err := c.cleanUp(in, signals); err != nil {
			return exitStatus, err
		}
	}
	return exitStatus, errors.Join(startErr, c.endAndAwaitOutcome(ctx, in, events.RolledBack, signals))
}

func (c *Client) startAndAwaitHold(ctx context.Context, in Install) error {
	ctx, cancel := context.WithTimeout(ctx, in.HoldTimeout)
	defer cancel()
	mark, err := c.Mark(ctx, events.Started, in.Run)
	if err == nil {
		if err = c.await(ctx, mark); err != nil && !errors.Is(err, ErrRejected) && !errors.Is(err, ErrContrary) {
			return c.neverStarted(in.Run, err)
		}
	}
	if err != nil {
		return fmt.Errorf("%w\nThe command was not started", err)
	}
	return nil
}

func (c *Client) neverStarted(run events.RunID, why error) error {
	return fmt.Errorf("%w\nThe command was not started, and run %s is open. Repeat this command, or give the run up with:\n  %s",
		why, run.Display(), status.MarkCommand(events.RolledBack, c.Gate.Name, run))
}

// cleanUp leaves the run held if it fails: no other run should start on a source
// that keeps changes which the targets will never get.
func (c *Client) cleanUp(in Install, signals chan os.Signal) error {
	if in.Cleanup == nil {
		return nil
	}
	c.reportProgress("cleaning up")
	drain(signals)
	exitStatus, err := execute(in.Cleanup, signals)
	if exitStatus == 0 {
		return nil
	}
	return errors.Join(err, fmt.Errorf("the clean-up failed with status %d, so run %s stays held. Clean the source up as the installer, then:\n  %s",
		exitStatus, in.Run.Display(), status.MarkCommand(events.RolledBack, c.Gate.Name, in.Run)))
}

func (c *Client) endAndAwaitOutcome(ctx context.Context, in Install, verdict events.InstallKind, signals chan os.Signal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if in.OutcomeTimeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, in.OutcomeTimeout)
		defer stop()
	}
	go func() {
		// The Ctrl-C that ended the command may reach us after its end.
		_ = retry.Sleep(ctx, lateSignalDelay)
		drain(signals)
		select {
		case <-signals:
			cancel()
		case <-ctx.Done():
		}
	}()
	mark, err := c.Mark(ctx, verdict, in.Run)
	if err == nil {
		err = c.await(ctx, mark)
	}
	if err == nil || errors.Is(err, ErrRejected) || errors.Is(err, ErrContrary) {
		return err
	}
	return fmt.Errorf("%w\nDo not run the installer again. Finish with:\n  %s", err, status.MarkCommand(verdict, c.Gate.Name, in.Run))
}

const lateSignalDelay = 250 * time.Millisecond

func drain(signals chan os.Signal) {
	for len(signals) > 0 {
		<-signals
	}
}

func (c *Client) await(ctx context.Context, m Mark) error {
	c.reportProgress(m.String())
	done, err := c.Wait(ctx, m)
	for _, d := range done {
		c.reportProgress(m.DoneAt(d))
	}
	return err
}
