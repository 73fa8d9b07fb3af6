//go:build !linux

package installer

import "errors"

func adoptOrphans() error {
	return errors.New("only Linux lets ebrgate follow a command's processes: use `ebrgate mark` here")
}
