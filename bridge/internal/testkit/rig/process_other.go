//go:build !linux

package rig

import "syscall"

func tether() *syscall.SysProcAttr { return nil }
