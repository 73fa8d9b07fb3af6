package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/gatetest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A playedDeployment is a second deployment of the gate, whose journal the test writes.
type playedDeployment struct {
	shell
	tip uint64
}

func newPlayedDeployment(t *testing.T) *playedDeployment {
	t.Parallel()
	return &playedDeployment{shell: servedShell(t, gate.Fenced)}
}

func (d *playedDeployment) store(s gatetest.State, o *events.Outcome) {
	d.tip = testkit.Must(journal.Of(d.Bus, "west", "default").Append(d.t.Context(), d.tip, journal.Entry{State: s.Build(), Outcome: o}))
}

// discard settles a run that changed nothing, or whose leftovers are among these.
func (d *playedDeployment) discard(run events.RunID, marker uint64, leftovers ...gate.Leftovers) {
	d.store(gatetest.State{Marker: marker, Last: gate.Settled{Run: run, Kind: events.Discarded}, Leftovers: leftovers}, &events.Outcome{
		ID: string(run), Kind: events.Discarded, Gate: "default", Deployment: "west", Run: run, Audit: &events.Audit{Tables: map[string]events.Changes{}},
	})
}

func (d *playedDeployment) markers() (list string) {
	for _, row := range testkit.Must(d.DB.Rows("EBRGATE.MARKER")) {
		list += fmt.Sprint(row["KIND"], " ", row["RUN_ID"], ";")
	}
	return list
}

// begin runs a command beside the test, and returns once a marker is the last one.
func (d *playedDeployment) begin(marker string, args ...string) <-chan commandResult {
	result := make(chan commandResult, 1)
	go func() { result <- d.do(args...) }()
	d.awaitMarker(marker)
	return result
}

func (d *playedDeployment) awaitMarker(marker string) {
	d.Await(marker, func() bool { return strings.HasSuffix(d.markers(), marker+";") })
}

func leftoversOf(run events.RunID, through gg.SCN) gate.Leftovers {
	return gate.Leftovers{Run: run, OutsideRun: run == "", Through: through, Rows: map[string]int64{"CREW.ROSTER": 3}}
}

func TestNoRunStartsOverLeftoversThatItDoesNotResume(t *testing.T) {
	west := newPlayedDeployment(t)
	west.want(1, "discarded", "run", "--run", "A", "--", "false")
	west.want(1, "discarded", "run", "--run", "B", "--resume", "A", "--", "false")
	before := west.markers()

	west.store(gatetest.State{}, nil) // it joins
	west.discard("B", 4, leftoversOf("A", 1), leftoversOf("B", 2))
	for _, args := range [][]string{
		{"run", "--run", "C", "--", "true"}, {"mark", "start", "--run", "C"}, {"mark", "start", "--run", "C", "--resume", "A"},
	} {
		testkit.Contains(t, west.want(exitBlocked, "at deployment west, leftovers of run B: 3 rows (CREW.ROSTER: 3)", args...).stderr,
			"next: ebrgate run --gate default --run NEW_ID --resume B -- COMMAND", "or:   ebrgate resolve keep --gate default --run B")
	}
	west.discard("B", 4, leftoversOf("", 1), leftoversOf("B", 2))
	west.want(exitBlocked, "next: ebrgate resolve resume", "mark", "start", "--run", "C", "--resume", "B")
	testkit.Equal(t, west.markers(), before)

	west.discard("B", 4, leftoversOf("A", 1), leftoversOf("B", 2))
	west.want(exitDone, "start marked", "mark", "start", "--run", "C", "--resume", "B")
	west.want(exitDone, "start marked", "mark", "start", "--run", "C") // a repeat
}

func TestTheNextRunWaitsForLeftoversToBeCounted(t *testing.T) {
	west := newPlayedDeployment(t)
	west.want(1, "discarded", "run", "--run", "A", "--", "false")
	west.store(gatetest.State{Stage: gate.Held, Run: gate.Run{ID: "A"}, Marker: 1, Converges: true}, nil)
	west.want(exitWaiting, "the leftovers of run A have not been counted", "mark", "start", "--run", "B", "--timeout", "2s")

	var stderr testkit.Buffer
	code := make(chan int)
	go func() {
		code <- runIn(t.Context(), config.NewEnv(west.env), []string{"run", "--run", "B", "--", "true"}, nil, &stderr, &stderr)
	}()
	west.Await("the wait", func() bool { return strings.Contains(stderr.String(), "to be counted") })
	west.discard("A", 2, leftoversOf("A", 1))
	testkit.Equal(t, <-code, exitBlocked)
	testkit.Contains(t, stderr.String(), "--resume A")
	testkit.Equal(t, west.markers(), "START A;ROLLBACK A;")
}

func TestLeftoversThatShowAtTheHoldStopTheInstaller(t *testing.T) {
	west := newPlayedDeployment(t)
	west.store(gatetest.State{}, nil)
	holdWithStrays := func(run events.RunID) {
		west.store(gatetest.State{Stage: gate.Held, Run: gate.Run{ID: run}, Leftovers: []gate.Leftovers{leftoversOf("", 1)}}, nil)
	}
	wantRefusal := func(got commandResult, texts ...string) {
		t.Helper()
		testkit.Equal(t, got.code, exitBlocked, got.stderr)
		testkit.Contains(t, got.stderr, append(texts, "leftovers from outside any run", "ebrgate resolve resume", "ebrgate resolve keep")...)
		testkit.Equal(t, strings.Contains(got.stdout, "installed"), false, "the installer ran")
	}

	wrapper := west.begin("START A", "run", "--run", "A", "--", "echo", "installed")
	holdWithStrays("A")
	west.awaitMarker("ROLLBACK A")
	west.discard("A", 2, leftoversOf("", 1))
	wantRefusal(<-wrapper, "the empty run A was rolled back")

	west.discard("A", 2)
	marking := west.begin("START B", "mark", "start", "--run", "B", "--wait")
	holdWithStrays("B")
	wantRefusal(<-marking, "Run B is open")
	wantRefusal(west.do("run", "--run", "B", "--", "echo", "installed"), "run B is open") // it may not be empty
	testkit.Equal(t, west.markers(), "START A;ROLLBACK A;START B;")
}
