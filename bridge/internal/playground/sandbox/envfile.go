package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
)

// ErrNotRunning means that no sandbox runs in a directory.
var ErrNotRunning = errors.New("no sandbox is running")

var (
	bareWord = regexp.MustCompile(`^[\w./:@=+,-]*$`)
	dsnLine  = regexp.MustCompile(`(?m)^export ORACLE_DSN=(sim://\S+)`)
)

// EnvFile is where the sandbox of a directory writes its environment, as lines for a shell.
func EnvFile(dir string) string { return filepath.Join(dir, "env") }

// writeEnv makes the file appear whole, since scripts wait for it.
func writeEnv(dir string, env map[string]string) error {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := env[name]
		if !bareWord.MatchString(value) {
			value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
		fmt.Fprintf(&b, "export %s=%s\n", name, value)
	}
	return renameio.WriteFile(EnvFile(dir), []byte(b.String()), 0o600, renameio.WithTempDir(dir))
}

func readDSN(dir string) (string, error) {
	text, err := os.ReadFile(EnvFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", notRunning(dir)
	} else if err != nil {
		return "", err
	}
	m := dsnLine.FindSubmatch(text)
	if m == nil {
		return "", fmt.Errorf("%s was not written by a sandbox; choose another directory", EnvFile(dir))
	}
	return string(m[1]), nil
}

func notRunning(dir string) error {
	return fmt.Errorf("%w in %s; start one with `ebrgate sandbox --dir %s`", ErrNotRunning, dir, terminal.Quote(dir))
}
