package rig

import "syscall"

// tether ends a process with the test binary, which runs no clean-up if it panics or times out.
func tether() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
