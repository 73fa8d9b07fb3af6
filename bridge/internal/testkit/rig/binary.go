package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

var binaryDir string

// Main runs a package's tests, and removes the binary afterwards. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "ebrgate-rig-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// Race reports whether the tests, and so the processes, run under the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary builds ebrgate when it is first needed, and returns its path.
var Binary = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("TestMain must call rig.Main")
	}
	root, path := testkit.RepoPath("."), filepath.Join(binaryDir, "ebrgate")
	// go test takes its cached result unless something that the test itself has read is changed.
	for _, dir := range []string{"cmd", "bridge"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	build := exec.Command("go", "build", fmt.Sprint("-race=", Race()), "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/ebrgate")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build ebrgate: %w\n%s", err, output)
	}
	return path, nil
})
