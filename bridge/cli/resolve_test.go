package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/gatetest"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestAnOperatorSeesABlockAndResolvesIt(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := newShell(t, mode).with("EBRGATE_CONFLICT=stop")
		op := sh.busOnly()
		sh.want(exitDone, "", "setup")
		sh.background(t.Output(), "tailer")
		stopActuator := sh.background(t.Output(), "actuator")
		var followed testkit.Buffer
		op.background(&followed, "history", "--follow")

		sh.write(sim.AppUser, "old")
		sh.mark(exitDone, "held", "start", "A")
		op.want(exitDone, "ebrgate mark rollback --gate default --run A --wait", "status")
		op.want(exitFailed, "nothing to resolve", "resolve", "retry", "--reason", "why", "--yes")
		sh.write(sim.InstallUser, "installer's")
		sh.write(sim.AppUser, "newer")
		sh.mark(exitBlocked, sim.OrdersTable, "complete", "A")
		stopActuator()

		var views []status.View
		testkit.OK(t, json.Unmarshal([]byte(op.want(exitDone, "", "status", "--json").stdout), &views))
		if v := views[0]; len(views) != 1 || v.State != status.Blocked || v.Run != "A" || v.Actuator || v.Block.Cause != events.Abended {
			t.Fatalf("got %+v", views)
		}
		op.want(exitDone, "ebrgate resolve skip --gate default --deployment default", "resolve")
		op.want(exitUsage, "--reason", "resolve", "skip", "--yes")
		op.want(exitFailed, "choose retry", "resolve", "release", "--reason", "why", "--yes")
		op.want(exitUsage, "run B is not open", "resolve", "skip", "--run", "B", "--reason", "why", "--yes")
		op.typing("").want(exitUsage, "--reason", "resolve", "skip")
		op.typing("").want(exitFailed, "--yes", "resolve", "skip", "--reason", "why")
		op.typing("no\n").want(exitFailed, "never will", "resolve", "skip", "--reason", "why")
		op.typing("newer \x1b[2J wins\r\nYes\r\n").want(exitDone, "takes effect when one starts", "resolve", "skip", "--by", "night shift")

		sh.background(t.Output(), "actuator")
		sh.mark(exitFailed, "released in part", "complete", "A")
		sh.wantTarget("1=newer")
		op.want(exitDone, "A released in part", "status")
		history := op.want(exitDone, `newer \x1b[2J wins (it was blocked: abended)`, "history", "--run", "A", "--since", "1h").stdout
		if strings.Count(history, "resolved   A  skip by night shift (") != 1 {
			t.Errorf("got %s", history)
		}
		sh.Await("history to follow", func() bool { return strings.Contains(followed.String(), "released   A  in part") })

		var kinds []string
		for line := range strings.Lines(op.want(exitDone, "", "history", "--json").stdout) {
			o, err := events.DecodeOutcome([]byte(line))
			testkit.OK(t, err)
			kinds = append(kinds, string(o.Kind))
		}
		if got := strings.Join(kinds, " "); got != "held blocked released" {
			t.Errorf("got %s", got)
		}
	})
}

// The runbook's way out where one run completed, the next rolled back, and both wrote.
func TestSkipEmptiesAMixedTrail(t *testing.T) {
	t.Parallel()
	sh := newShell(t, gate.Plain)
	sh.want(exitDone, "", "setup")
	for _, run := range [][2]string{{"A", "complete"}, {"B", "rollback"}} {
		sh.want(exitDone, "", "mark", "start", "--run", run[0])
		sh.write(sim.InstallUser, run[0])
		sh.want(exitDone, "", "mark", run[1], "--run", run[0])
	}
	sh.background(t.Output(), "actuator")
	sh.mark(exitBlocked, "mixed-runs", "complete", "A")
	sh.want(exitDone, "another run has written is discarded", "resolve", "skip", "--reason", "copied by hand", "--yes")
	sh.mark(exitDone, "discarded", "rollback", "B")
	sh.want(exitDone, "released", "run", "--run", "C", "--", "true")
	sh.wantTarget("")
}

func TestFiltersOfStatusAndHistory(t *testing.T) {
	t.Parallel()
	sh := servedShell(t, gate.Fenced)
	sh.mark(exitDone, "held", "start", "A\u202e")
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"history"}, {"history", "--json", "--gate", "default", "--since", "2020-01-31 22:00"}} {
		if got := sh.want(exitDone, `A\u202e`, args...); strings.Contains(got.stdout, "\u202e") {
			t.Errorf("%q printed %q", args, got.stdout)
		}
	}
	_, err := journal.Of(sh.Bus, "west", "crew").Append(t.Context(), 0, journal.Entry{State: gatetest.State{}.Build()})
	testkit.OK(t, err)
	for _, filter := range [][]string{{"--gate", "crew"}, {"--deployment", "west"}, {"--run", "A"}, {"--until", "2020-01-31"}, {"--since", "2200-01-01"}} {
		if got := sh.want(exitDone, "", append([]string{"history"}, filter...)...); got.stdout != "" {
			t.Errorf("%q printed %q", filter, got.stdout)
		}
	}
	sh.want(exitUsage, "no such gate", "status", "--gate", "fleet")
	sh.want(exitUsage, "no such gate", "history", "--gate", "fleet")
	sh.want(exitUsage, "is not a name", "history", "--gate", "*")
	sh.want(exitUsage, "90m", "history", "--since", "yesterday")
	sh.want(exitUsage, "not both", "history", "--follow", "--until", "1h")
}
