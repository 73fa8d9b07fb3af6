package testkit

import "syscall"

// dieWithParent ends a process with the test binary, which runs no clean-up if it panics or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
