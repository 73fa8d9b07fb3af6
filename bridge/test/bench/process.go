package main

import (
	"bytes"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A process is a service. The run fails if one exits unasked.
type process struct {
	cmd    *exec.Cmd
	ending atomic.Bool
	exited chan struct{}
}

func start(cmd *exec.Cmd) *process {
	log := must(os.CreateTemp(lab.dir, "log-"))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	check(cmd.Start())

	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		err := cmd.Wait()
		close(p.exited)
		if !p.ending.Load() {
			text := must(os.ReadFile(log.Name()))
			failf("%s exited: %v\n%s", cmd.Path, err, text[max(len(text)-2000, 0):])
		}
	}()
	lab.mu.Lock()
	defer lab.mu.Unlock()
	lab.processes = append(lab.processes, p)
	return p
}

func (p *process) stop() { p.end(os.Interrupt) }
func (p *process) kill() { p.end(os.Kill) }

func (p *process) end(signal os.Signal) {
	p.ending.Store(true)
	_ = p.cmd.Process.Signal(signal) // it may be gone already
	<-p.exited
}

// cpu reads the process's own clock, which is finer than the ticks in /proc.
func (p *process) cpu() time.Duration {
	var used unix.Timespec
	check(unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &used)) // as clock_getcpuclockid(3) makes it
	return time.Duration(used.Nano())
}

// memory is the resident set and the part of it that is mapped from the program's files, in MiB.
func (p *process) memory() (resident, mapped float64) {
	status := must(must(procfs.NewProc(p.cmd.Process.Pid)).NewStatus())
	return float64(status.VmRSS) / (1 << 20), float64(status.RssFile) / (1 << 20)
}

// peakMemory is the largest that the resident set has been, in MiB.
func (p *process) peakMemory() float64 {
	return float64(must(must(procfs.NewProc(p.cmd.Process.Pid)).NewStatus()).VmHWM) / (1 << 20)
}

type processes []*process

func (all processes) stop() {
	for _, p := range all {
		p.stop()
	}
}

// load watches for a while, and returns each one's use of a core in per cent.
func (all processes) load(window time.Duration) []float64 {
	before := make([]time.Duration, len(all))
	for i, p := range all {
		before[i] = p.cpu()
	}
	time.Sleep(window)
	loads := make([]float64, len(all))
	for i, p := range all {
		loads[i] = 100 * float64(p.cpu()-before[i]) / float64(window)
	}
	return loads
}

// output runs a command that has to succeed, and returns its stdout.
func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		failf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return stdout
}
