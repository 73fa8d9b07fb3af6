package testkit_test

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A recorder is a test whose failure does not fail the real one.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }
func (r *recorder) Fatalf(string, ...any) { r.Fatal() }

func (r *recorder) Fatal(...any) {
	r.failed = true
	runtime.Goexit()
}

// Every other test relies on these checks being able to fail.
func TestEachCheckCanFail(t *testing.T) {
	broken := func(context.Context) error { return io.EOF }
	for name, check := range map[string]func(testing.TB){
		"OK":                    func(t testing.TB) { testkit.OK(t, io.EOF) },
		"Equal":                 func(t testing.TB) { testkit.Equal(t, []int{1}, []int{2}) },
		"Contains":              func(t testing.TB) { testkit.Contains(t, "held", "held", "released") },
		"ErrorContains, of nil": func(t testing.TB) { testkit.ErrorContains(t, nil) },
		"ErrorIs, another":      func(t testing.TB) { testkit.ErrorIs(t, io.EOF, context.Canceled) },
		"ErrorIs, other words":  func(t testing.TB) { testkit.ErrorIs(t, io.EOF, io.EOF, "held") },
		"RepoFile":              func(t testing.TB) { testkit.RepoFile(t, "docs/absent.md") },
		"Poll":                  func(t testing.TB) { testkit.OK(t, testkit.Poll(0, func() error { return io.EOF })) },
		"a task's error":        func(t testing.TB) { testkit.Go(t, broken).Stop() },
		"an exit code":          func(t testing.TB) { testkit.Start(t, exec.Command("sh", "-c", "exit 1")).Exits(0) },
	} {
		r, done := &recorder{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			check(r)
		}()
		if <-done; !r.failed {
			t.Errorf("%s passed", name)
		}
	}
}
