package pgtest

import "syscall"

// attributes end the server with the test binary, which runs no clean-up if it panics or times out.
func attributes(owner *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: owner, Pdeathsig: syscall.SIGQUIT}
}
