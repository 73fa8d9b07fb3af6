package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Process is one ebrgate process. Signals go to its own pid alone.
type Process struct {
	rig            *Rig
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts ebrgate with the rig's settings and no other variable. As in a
// shell, NAME=value words before the command add to them.
func (r *Rig) Start(words ...string) *Process {
	r.t.Helper()
	path, err := Binary()
	r.OK(err)
	return r.StartBinary(path, words...)
}

// StartBinary is [Rig.Start] for another build of ebrgate, such as an earlier release.
func (r *Rig) StartBinary(path string, words ...string) *Process {
	r.t.Helper()
	command := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	p := &Process{rig: r, cmd: exec.Command(path, words[command:]...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Dir, p.cmd.SysProcAttr = &p.stdout, &p.stderr, r.dir, tether()
	p.cmd.Env = []string{"HOME=" + r.dir, "GORACE=atexit_sleep_ms=0"}

	r.mu.Lock()
	defer r.mu.Unlock()
	for name, value := range overlay(r.env, words[:command]) {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	r.OK(p.cmd.Start())
	r.processes = append(r.processes, p)
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	return p
}

// Must runs a command that has to succeed, and returns its stdout.
func (r *Rig) Must(words ...string) string {
	r.t.Helper()
	return r.Start(words...).Exits(0).Stdout()
}

// Logs is all that the rig's processes have written to stderr.
func (r *Rig) Logs() string {
	var logs strings.Builder
	for _, p := range r.started() {
		logs.WriteString(p.Log())
	}
	return logs.String()
}

func (r *Rig) started() []*Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.processes)
}

// What a failed test shows of its processes.
const (
	shownProcesses = 8
	shownLines     = 25
)

func (r *Rig) finish() {
	processes := r.started()
	for _, p := range processes {
		p.Kill()
		if log := p.Log(); strings.Contains(log, "WARNING: DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			r.t.Errorf("%s raced or crashed:\n%s", p, log)
		}
	}
	if r.t.Failed() {
		for _, p := range processes[max(len(processes)-shownProcesses, 0):] {
			lines := strings.SplitAfter(p.Log(), "\n")
			r.t.Logf("%s logged:\n%s", p, strings.Join(lines[max(len(lines)-shownLines, 0):], ""))
		}
	}
}

func (p *Process) String() string { return fmt.Sprintf("ebrgate %s (pid %d)", p.cmd.Args[1], p.PID()) }

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what it has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log is what it has written to stderr so far.
func (p *Process) Log() string { return p.stderr.String() }

// AwaitLog waits until it has logged some words.
func (p *Process) AwaitLog(words string) *Process {
	p.rig.t.Helper()
	p.rig.Await(fmt.Sprintf("%s to log %q", p, words), func() bool { return strings.Contains(p.Log(), words) })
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
		p.rig.t.Errorf("signal %s: %v", p, err)
	}
}

// Kill is kill -9. It returns once the process is gone, and can be called from any goroutine.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Terminate sends SIGTERM, after which a service has to exit with 0.
func (p *Process) Terminate() {
	p.rig.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Exits(0)
}

// Wait returns the exit code, which is -1 after a kill.
func (p *Process) Wait() int {
	p.rig.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.rig.patience):
		p.rig.t.Fatalf("waited %s for %s to exit", p.rig.patience, p)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits waits for the process, and checks its exit code and that it has written each of some texts.
func (p *Process) Exits(code int, texts ...string) *Process {
	p.rig.t.Helper()
	got := p.Wait()
	all := p.Stdout() + p.Log()
	if got != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		p.rig.t.Fatalf("%s exited with %d, want %d and %q:\n%s", p, got, code, texts, all)
	}
	return p
}
