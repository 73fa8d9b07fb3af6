package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
)

// Scripts depend on these.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2 // bad flags, arguments or settings
	exitBlocked = 3 // blocked, rejected, or cannot be verified
	exitWaiting = 4 // still waiting at --timeout
)

// An exitError ends the program with a code of its own.
type exitError struct {
	code int
	err  error // nil if the command has already printed why
}

func exitWith(code int, err error) error { return &exitError{code, err} }

func usageError(err error) error { return exitWith(exitUsage, err) }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// reportExit prints a command's error and returns the exit code.
func reportExit(err error, stderr io.Writer) int {
	if err == nil {
		return exitDone
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(stderr, "ebrgate:", terminal.Lines(message))
	}
	if e, ok := errors.AsType[*exitError](err); ok {
		return e.code
	}
	if _, ok := errors.AsType[config.Error](err); ok {
		return exitUsage
	}
	return exitFailed
}
