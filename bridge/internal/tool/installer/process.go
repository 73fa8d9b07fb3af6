package installer

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// catchSignals catches the signals that are meant for the command. One that the
// caller ignores, as nohup does, stays ignored.
func catchSignals() (signals chan os.Signal, stop func()) {
	signals = make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals, func() { signal.Stop(signals) }
}

// statusCannotStart is what a shell gives for a command that it finds but cannot run.
const statusCannotStart = 126

// execute runs a command to its end, passing signals on, and returns its status
// as a shell would. The error says why it has no status of its own.
func execute(cmd *exec.Cmd, signals <-chan os.Signal) (status int, err error) {
	// In a group of its own, a signal also reaches the sqlplus under a script. At
	// a terminal, a group of its own could not read the keyboard.
	grouped := !hasTerminal()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: grouped}
	if err := cmd.Start(); err != nil {
		return statusCannotStart, explainStart(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			switch number := s.(syscall.Signal); {
			case grouped:
				_ = unix.Kill(-cmd.Process.Pid, number) // it may have just ended
			case (s == unix.SIGINT || s == unix.SIGQUIT) && readsForegroundTerminal(cmd): // the terminal has sent it the signal too
			default:
				_ = cmd.Process.Signal(s)
			}
		case err := <-ended:
			exit := cmd.ProcessState
			if exit == nil {
				return 1, err // an unknown status is no success
			}
			if how := exit.Sys().(syscall.WaitStatus); how.Signaled() {
				return 128 + int(how.Signal()), nil
			}
			return exit.ExitCode(), nil
		}
	}
}

// explainStart adds advice to an error that, for a file which exists, is about a script's first line.
func explainStart(err error) error {
	if errors.Is(err, unix.ENOEXEC) || errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("%w; a script must begin with #! and an interpreter that exists, such as #!/bin/sh, with no byte-order mark and no Windows line ends", err)
	}
	return err
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		tty.Close()
	}
	return err == nil
}

// readsForegroundTerminal reports whether the command reads a terminal, in the foreground.
func readsForegroundTerminal(cmd *exec.Cmd) bool {
	input, ok := cmd.Stdin.(*os.File)
	if !ok {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(input.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
