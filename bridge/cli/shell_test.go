package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A shell runs commands inside this process, with variables and input of its own.
type shell struct {
	*rig.Rig // nil for a command that needs no site
	t        *testing.T
	env      map[string]string
	stdin    io.Reader
}

// newShell has a site that is not yet set up.
func newShell(t *testing.T, mode gate.Mode) shell {
	t.Helper()
	r := rig.New(t, rig.Options{Mode: mode})
	return shell{Rig: r, t: t, env: r.Vars()}
}

// servedShell is set up and has its services running.
func servedShell(t *testing.T, mode gate.Mode, env ...string) shell {
	t.Helper()
	sh := newShell(t, mode).with(env...)
	sh.want(exitDone, "", "setup")
	sh.background(t.Output(), "tailer")
	sh.background(t.Output(), "actuator")
	return sh
}

// with changes variables, given as NAME=value.
func (sh shell) with(entries ...string) shell {
	sh.env = testkit.Env(sh.env, entries...)
	return sh
}

func (sh shell) busOnly() shell {
	sh.env = map[string]string{"NATS_URL": sh.env["NATS_URL"]}
	return sh
}

func (sh shell) typing(text string) shell {
	sh.stdin = strings.NewReader(text)
	return sh
}

func (sh shell) do(args ...string) commandResult {
	var stdout, stderr testkit.Buffer
	code := runIn(sh.t.Context(), config.NewEnv(sh.env), args, sh.stdin, &stdout, &stderr)
	return commandResult{code, stdout.String(), stderr.String()}
}

// want runs a command, and demands its exit code and some text in its output.
func (sh shell) want(code int, text string, args ...string) commandResult {
	sh.t.Helper()
	got := sh.do(args...)
	if got.code != code || !strings.Contains(got.stdout+got.stderr, text) {
		sh.t.Fatalf("%q: want exit %d and %q, got exit %d:\n%s%s", args, code, text, got.code, got.stdout, got.stderr)
	}
	return got
}

func (sh shell) mark(code int, text, verb, run string) {
	sh.t.Helper()
	sh.want(code, text, "mark", verb, "--run", run, "--wait")
}

// background runs a command until stop is called or the test ends. It must exit with 0.
func (sh shell) background(out io.Writer, args ...string) (stop func()) {
	return sh.backgroundTo(out, out, args...)
}

func (sh shell) backgroundTo(stdout, stderr io.Writer, args ...string) (stop func()) {
	return testkit.Go(sh.t, func(ctx context.Context) error {
		if code := runIn(ctx, config.NewEnv(sh.env), args, nil, stdout, stderr); code != exitDone {
			return fmt.Errorf("%q: exit %d", args, code)
		}
		return nil
	}).Stop
}

// write sets the text of order 1, which it inserts if need be.
func (sh shell) write(user, text string) {
	sh.t.Helper()
	if simtest.Orders(sh.t, sh.DB, sim.SourceTable) == "" {
		simtest.InsertOrder(sh.t, sh.DB, user, 1, text)
	} else {
		simtest.SetText(sh.t, sh.DB, user, 1, text)
	}
}

// wantTarget checks the target's orders, once replication has nothing left to do.
func (sh shell) wantTarget(orders string) {
	sh.t.Helper()
	sh.World.Settle()
	testkit.Equal(sh.t, simtest.Orders(sh.t, sh.DB, sim.TargetTable), orders)
}
