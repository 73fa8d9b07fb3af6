package cli

import (
	"net"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/gg/sim"
)

func TestMarkHoldsReleasesAndDiscards(t *testing.T) {
	eachMode(t, func(t *testing.T, mode gate.Mode) {
		d := workingDesk(t, mode)
		const run = "it's 1.0 * größe"
		for range 2 {
			d.mark(exitDone, "held at deployment default", "start", run)
		}
		d.write(sim.InstallUser, "kept")
		d.target("")
		d.mark(exitBlocked, "rejected", "complete", "B")
		for range 2 {
			d.mark(exitDone, "released at deployment default", "complete", run)
		}
		d.target("kept")
		d.mark(exitBlocked, "rejected", "start", run)
		d.want(exitBlocked, "rejected", "mark", "start", "--run", run)
		d.mark(exitBlocked, "rejected", "rollback", run)

		d.mark(exitDone, "held", "start", "B")
		d.write(sim.InstallUser, "dropped")
		d.mark(exitDone, "discarded", "rollback", "B")
		d.mark(exitBlocked, "rejected", "complete", "B")
		d.target("kept")
	})
}

func TestMarkWithoutWaitReportsASureRejection(t *testing.T) {
	eachMode(t, func(t *testing.T, mode gate.Mode) {
		d := workingDesk(t, mode)
		d.mark(exitDone, "held", "start", "A")
		d.want(exitDone, "marked", "mark", "rollback", "--run", "A")
		d.mark(exitDone, "discarded", "rollback", "A")
		d.until("an empty queue", func() bool { return !strings.Contains(d.do("status").stdout, "not yet taken") })
		d.want(exitBlocked, "rejected", "mark", "complete", "--run", "misspelt")
		d.want(exitBlocked, "rejected", "mark", "complete", "--run", "A")
		d.want(exitDone, "marked", "mark", "rollback", "--run", "A")
	})
}

func TestTheWrongModeIsNamed(t *testing.T) {
	t.Parallel()
	fenced := workingDesk(t, gate.Fenced)
	fenced.with("EBRGATE_MODE", "plain").want(exitBlocked, "correct EBRGATE_MODE", "mark", "start", "--run", "A")
	fenced.with("EBRGATE_MODE", "plain").want(exitFailed, "has a fenced gate's rules", "setup")
	fenced.mark(exitDone, "held", "start", "A")

	plain := workingDesk(t, gate.Plain).with("EBRGATE_MODE", "")
	plain.until("the wait to name the mode", func() bool {
		return strings.Contains(plain.do("mark", "start", "--run", "A", "--wait", "--timeout", "300ms").stderr, "correct EBRGATE_MODE")
	})
}

func TestAPlainMarkNeedsNoDatabaseAndIsJudgedAnewEachTime(t *testing.T) {
	t.Parallel()
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	d := workingDesk(t, gate.Plain).with("ORACLE_DSN", "", "TRACEPARENT", trace)
	d.mark(exitBlocked, "not open", "complete", "A")
	d.mark(exitDone, "held", "start", "A")
	d.mark(exitDone, "released", "complete", "A")
	if got := d.want(exitDone, "", "history", "--json").stdout; strings.Count(got, trace) != 3 {
		t.Errorf("not every outcome has the trace:\n%s", got)
	}
}

func TestWaitCountsOnlyABlockThatIsCurrent(t *testing.T) {
	t.Parallel()
	d := workingDesk(t, gate.Fenced)
	extract := d.Deployment.Process("EBRINSX")
	testkit.OK(d.t, extract.Stop())
	d.mark(exitBlocked, "not-capturing", "start", "A")
	d.mark(exitDone, "discarded", "rollback", "A")

	d.mark(exitBlocked, "not-capturing", "start", "B")
	testkit.OK(d.t, extract.Start())
	d.mark(exitDone, "held", "start", "B")
}

func TestWaitIsForEveryDeploymentUntilOneIsRetired(t *testing.T) {
	t.Parallel()
	d := workingDesk(t, gate.Fenced)
	_, err := journal.Of(d.bus(), "west", "default").Append(t.Context(), 0, journal.Entry{State: gate.State{Format: gate.Format, Mode: gate.Fenced}})
	testkit.OK(d.t, err)
	d.want(exitDone, "", "mark", "start", "--run", "A")
	d.until("the wait to name west alone", func() bool {
		got := d.do("mark", "start", "--run", "A", "--wait", "--timeout", "300ms")
		return got.code == exitWaiting && strings.Contains(got.stdout, "held at deployment default") &&
			strings.Contains(got.stderr, "still waiting for deployment west (no actuator is running)\n") &&
			strings.Contains(got.stderr, "ebrgate resolve retire --gate default --deployment west")
	})
	d.want(exitUsage, "--deployment", "resolve", "retire", "--reason", "closed", "--yes")
	d.want(exitDone, "Recorded", "resolve", "retire", "--deployment", "west", "--reason", "closed", "--yes")
	d.mark(exitDone, "held at deployment default", "start", "A")
}

func TestMarkOutlastsPassingFaults(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	defer listener.Close()
	go func() { // a NATS server that is away
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	d := newDesk(t, gate.Fenced).with("NATS_URL", "nats://"+listener.Addr().String())
	d.want(exitDone, "the tailer will find it", "mark", "start", "--run", "A")
	timesOut := func(code int, text string, args ...string) {
		t.Helper()
		d.until(text, func() bool { // on a loaded machine, time can run out before the first answer
			got := d.do(append(args, "--run", "A", "--timeout", "300ms")...)
			return got.code == code && strings.Contains(got.stderr, text)
		})
	}
	timesOut(exitWaiting, "deployment default and NATS", "mark", "start", "--wait")

	d.DB.HoldMarkerLock(true)
	timesOut(exitWaiting, "ORA-20011", "mark", "complete")
	var out transcript
	stop := d.background(&out, "mark", "complete", "--run", "A")
	d.until("a refusal", func() bool { return strings.Contains(out.String(), "trying again: ORA-20011") })
	d.DB.HoldMarkerLock(false)
	d.until("the marker", func() bool { return strings.Contains(out.String(), "complete marked") })
	stop()

	d.with("ORACLE_PASSWORD", "wrong").want(exitFailed, "ORACLE_PASSWORD", "mark", "start", "--run", "B", "--timeout", "1h")
	d.with("EBRGATE_MODE", "plain").want(exitFailed, "NATS", "mark", "start", "--run", "B", "--timeout", "100ms")
}

func TestASilentDatabaseIsNamed(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	defer silent.Close()
	d := newDesk(t, gate.Fenced).with("ORACLE_DSN", "sim://"+silent.Addr().String()+"/default")
	d.until("both messages", func() bool {
		got := d.do("mark", "start", "--run", "A", "--timeout", "1500ms")
		return got.code == exitFailed && strings.Contains(got.stderr, "waiting for the source database") && strings.Contains(got.stderr, "ORACLE_DSN")
	})
}

func TestBadUsageMarksNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t, gate.Fenced)
	for want, args := range map[string][]string{
		"--run must not be":         {"mark", "start"},
		"the limit is 128":          {"mark", "start", "--run", strings.Repeat("x", 129)},
		"control character":         {"mark", "start", "--run", "A\r"},
		`argument "begin"`:          {"mark", "begin", "--run", "A"},
		"--timeout must":            {"mark", "start", "--run", "A", "--timeout", "0s"},
		"crew":                      {"mark", "start", "--run", "A", "--gate", "crew"},
		"command after --":          {"run", "--run", "A"},
		"took --wait for one":       {"mark", "start", "--run", "--wait"},
		"took --timeout=1h":         {"mark", "start", "--run", "--timeout=1h"},
		"start, complete, rollback": {"mark", "--run", "A"},
		`stray argument "B"`:        {"mark", "start", "--run", "A", "B"},
		"flags with its value":      {"run", "--run", "--", "true"},
		"before that each":          {"run", "--run", "A", "true", "--cleanup", "true"},
		"--cleanup is empty":        {"run", "--run", "A", "--cleanup", "", "--", "true"},
		"chmod +x":                  {"run", "--run", "A", "--", "./main.go"},
		"nothing was marked":        {"run", "--run", "A", "--", "./absent.sh"},
	} {
		d.want(exitUsage, want, args...)
	}
	d.with("NATS_URL", "nats://127.0.0.1:port").want(exitUsage, "NATS_URL: is malformed", "mark", "start", "--run", "A", "--wait")
	d.with("NATS_URL", "").want(exitUsage, "NATS_URL", "mark", "start", "--run", "A", "--wait")
	if markers, err := d.DB.Rows("EBRGATE.MARKER"); err != nil || len(markers) > 0 {
		t.Errorf("got %v, %v", markers, err)
	}
}
