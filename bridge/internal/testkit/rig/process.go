package rig

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A Process is one ebrgate process.
type Process = testkit.Process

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
	cmd := exec.Command(path, words[command:]...)
	cmd.Dir = r.dir
	cmd.Env = append([]string{"HOME=" + r.dir, "GORACE=atexit_sleep_ms=0"}, testkit.Environ(testkit.Env(r.Vars(), words[:command]...))...)

	r.mu.Lock()
	defer r.mu.Unlock()
	p := testkit.Start(r.t, cmd)
	p.Name, p.Patience = "ebrgate "+words[command], r.patience
	r.processes = append(r.processes, p)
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
