package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A desk is an operator's view of a sandbox.
type desk struct {
	*sandbox.Sandbox
	t     *testing.T
	env   map[string]string
	stdin io.Reader
}

func newDesk(t *testing.T, mode gate.Mode) desk {
	t.Helper()
	s, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Mode: mode})
	testkit.OK(t, err)
	t.Cleanup(s.Close)
	return desk{Sandbox: s, t: t, env: s.Env()}
}

// workingDesk is set up and has its services running.
func workingDesk(t *testing.T, mode gate.Mode) desk {
	t.Helper()
	d := newDesk(t, mode)
	d.want(exitDone, "", "setup")
	d.background(t.Output(), "tailer")
	d.background(t.Output(), "actuator")
	return d
}

func eachMode(t *testing.T, test func(*testing.T, gate.Mode)) {
	for _, mode := range []gate.Mode{gate.Fenced, gate.Plain} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

// with changes variables, given as pairs of name and value.
func (d desk) with(pairs ...string) desk {
	d.env = maps.Clone(d.env)
	for i := 0; i < len(pairs); i += 2 {
		d.env[pairs[i]] = pairs[i+1]
	}
	return d
}

func (d desk) busOnly() desk {
	d.env = map[string]string{"NATS_URL": d.env["NATS_URL"]}
	return d
}

func (d desk) typing(text string) desk {
	d.stdin = strings.NewReader(text)
	return d
}

// A transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (d desk) do(args ...string) commandResult {
	var stdout, stderr transcript
	code := runIn(d.t.Context(), config.NewEnv(d.env), args, d.stdin, &stdout, &stderr)
	return commandResult{code, stdout.String(), stderr.String()}
}

// want runs a command, and demands its exit code and some text in its output.
func (d desk) want(code int, text string, args ...string) commandResult {
	d.t.Helper()
	got := d.do(args...)
	if got.code != code || !strings.Contains(got.stdout+got.stderr, text) {
		d.t.Fatalf("%q: want exit %d and %q, got exit %d:\n%s%s", args, code, text, got.code, got.stdout, got.stderr)
	}
	return got
}

func (d desk) mark(code int, text, verb, run string) {
	d.t.Helper()
	d.want(code, text, "mark", verb, "--run", run, "--wait")
}

// background runs a command until stop is called or the test ends. It must exit with 0.
func (d desk) background(out io.Writer, args ...string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	exited := make(chan int, 1)
	go func() { exited <- runIn(ctx, config.NewEnv(d.env), args, nil, out, out) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if code := <-exited; code != exitDone {
			d.t.Errorf("%q: exit %d", args, code)
		}
	})
	d.t.Cleanup(stop)
	return stop
}

func (d desk) until(what string, done func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (d desk) bus() *bus.Bus {
	b, err := bus.Connect(bus.Options{URL: d.env["NATS_URL"], Log: testkit.Quiet})
	testkit.OK(d.t, err)
	d.t.Cleanup(b.Close)
	return b
}

// write sets the text of order 1.
func (d desk) write(user, text string) {
	d.t.Helper()
	session := d.DB.Session(user)
	if rows := testkit.Must(d.DB.Rows(sim.SourceTable)); len(rows) == 0 {
		testkit.OK(d.t, session.Exec("INSERT INTO "+sim.SourceTable+" (ORDER_ID, STATUS_TEXT) VALUES (1, ?)", text))
		return
	}
	testkit.OK(d.t, session.Exec("UPDATE "+sim.SourceTable+" SET STATUS_TEXT = ?", text))
}

// target demands the text of order 1 there, or "" for no such order.
func (d desk) target(want string) {
	d.t.Helper()
	d.World.Settle()
	rows, err := d.DB.Rows(sim.TargetTable)
	testkit.OK(d.t, err)
	var got string
	for _, row := range rows {
		got += fmt.Sprint(row["STATUS_TEXT"])
	}
	if got != want {
		d.t.Fatalf("the target holds %q, want %q", got, want)
	}
}
