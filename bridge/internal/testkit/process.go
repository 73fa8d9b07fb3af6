package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Process is a child process whose output is kept. Signals go to its own pid alone.
type Process struct {
	Name     string        // for messages
	Patience time.Duration // with any one wait

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Buffer
	exited         chan struct{}
}

// Start starts a command, which the caller has to wait for or end.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Name: cmd.String(), Patience: Patience, t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &p.stdout, &p.stderr, dieWithParent()
	OK(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	return p
}

func (p *Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID()) }

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what it has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log is what it has written to stderr so far.
func (p *Process) Log() string { return p.stderr.String() }

// AwaitLog waits until it has logged some words.
func (p *Process) AwaitLog(words string) *Process {
	p.t.Helper()
	logged := func() bool { return strings.Contains(p.Log(), words) }
	OK(p.t, Poll(p.Patience, Condition(fmt.Sprintf("%s to log %q", p, words), logged)))
	return p
}

// Running reports whether it has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(s os.Signal) {
	if err := p.cmd.Process.Signal(s); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Errorf("signal %s: %v", p, err)
	}
}

// Kill is kill -9. It returns once the process is gone, and can be called from any goroutine.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Terminate sends SIGTERM, after which a service has to exit with 0.
func (p *Process) Terminate() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Exits(0)
}

// Wait returns the exit code, which is -1 after a kill.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.Patience):
		p.Signal(os.Kill)
		p.t.Fatalf("waited %s for %s to exit", p.Patience, p)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits waits for the process, and checks its exit code and that it has written each of some texts.
func (p *Process) Exits(code int, texts ...string) *Process {
	p.t.Helper()
	got := p.Wait()
	all := p.Stdout() + p.Log()
	if got != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		p.t.Fatalf("%s exited with %d, want %d and %q:\n%s", p, got, code, texts, all)
	}
	return p
}
