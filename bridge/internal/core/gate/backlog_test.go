package gate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// convergingWorld has every process as it should be, and a job that is done.
func convergingWorld(result gate.JobResult) world {
	w := world{now: time.Date(2027, 1, 1, 22, 0, 0, 0, time.UTC), parked: map[string]bool{"S.T": true}, job: gate.JobReport{Result: &result}}
	for role := range w.status {
		w.status[role].State = gg.Running
	}
	w.status[gate.Replicat] = gg.Status{State: gg.Stopped, Position: &gg.Position{}}
	return w
}

// jobOf is the job that a state asks for.
func (w world) jobOf(t *testing.T, state gate.State) gate.Job {
	t.Helper()
	seen := &gate.Observation{Now: w.now}
	for {
		look := gate.Decide(specOf(gate.Fenced), state, seen).Look
		if look == nil {
			t.Fatal("it asks for no job")
		}
		if look.Fact == gate.JobStatus {
			return look.Job
		}
		w.answer(seen, *look)
	}
}

func decided(state gate.State, action events.Action, through gg.SCN) gate.State {
	return testkit.Must(state.DecideLeftovers(events.Resolution{Action: action, By: "dba", Reason: "why"}, through))
}

func TestALaterResumeLeavesWhatWasKept(t *testing.T) {
	state := decided(decided(gate.Join(gate.Joining{Mode: gate.Fenced}), events.Keep, 100), events.Resume, 200)
	testkit.Equal(t, convergingWorld(gate.JobResult{}).jobOf(t, state), gate.Job{Kind: gate.Review, KeptThrough: 100, ResumedAfter: 100, ResumedThrough: 200})
}

func TestAResumeIsForTheFirstRunThatEndsAfterIt(t *testing.T) {
	w := convergingWorld(gate.JobResult{})
	for end, want := range map[int][2]gg.SCN{199: {0, 200}, 201: {200, 0}} { // the first is at a deployment that lags
		state := decided(testkit.Must(gate.Decode(fmt.Appendf(nil, `{"format": 2, "mode": "fenced", "stage": "converging", "fenced": {"marker": 2},
			"run": {"id": "A", "ending": "released", "window": {"endScn": "%d"}}}`, end))), events.Resume, 200)
		next := w.decide(t, state).State
		testkit.Equal(t, next.Stage(), gate.Idle)
		testkit.Equal(t, [2]gg.SCN{w.jobOf(t, state).ResumedThrough, w.jobOf(t, next).ResumedThrough}, want)
	}
}

func TestAStateStaysSmallHoweverManyLeftoversThereAre(t *testing.T) {
	var result gate.JobResult
	for origin := range 200 {
		l := gate.Leftovers{Run: events.RunID(fmt.Sprint("R", origin)), Through: gg.SCN(origin + 1), Rows: map[string]int64{}}
		for table := range 500 {
			l.Rows[fmt.Sprintf("S.%0128d", origin+table)] = 2
		}
		l.Waiting = l.Rows
		result.Backlog.Leftovers = append(result.Backlog.Leftovers, l)
	}
	state := convergingWorld(result).decide(t, gate.Join(gate.Joining{Mode: gate.Fenced})).State
	var total int64
	var through gg.SCN
	for _, l := range state.Undecided() {
		total, through = total+l.Total(), l.Through
	}
	testkit.Equal(t, total, 200*500*2)
	testkit.Equal(t, len(decided(state, events.Keep, through).Undecided()), 0)
	if size := len(testkit.Must(state.Encode())); size > 32<<10 {
		t.Errorf("the state has %d bytes", size)
	}
}

func TestBefore23aiANewColumnWaitsForTheAppReplicatsRestart(t *testing.T) {
	w := convergingWorld(gate.JobResult{})
	state := gate.Join(gate.Joining{Mode: gate.Fenced})
	alerts := func(digest string, alters ...string) (reason string) {
		w.columns = gate.Columns{TargetDigest: digest, Alters: alters}
		state = w.decide(t, state).State
		for _, alert := range state.Alerts() {
			reason = alert.Reason
		}
		return reason
	}
	testkit.Equal(t, alerts("before"), "")
	testkit.Contains(t, alerts("before", "ALTER TABLE D.T ADD (C NUMBER)"), "ALTER TABLE D.T")
	testkit.Contains(t, alerts("after"), "restart Replicat APPR")
	w.status[gate.AppReplicat].LastStarted = w.now
	testkit.Equal(t, alerts("after"), "")
}

func TestAResumeDoesNotUndoAnEarlierOne(t *testing.T) {
	state := decided(decided(gate.Join(gate.Joining{Mode: gate.Fenced}), events.Resume, 100), events.Keep, 200)
	_, err := state.DecideLeftovers(events.Resolution{Action: events.Resume, By: "dba", Reason: "why"}, 300)
	testkit.ErrorContains(t, err, "already resumes older leftovers")
	testkit.Equal(t, convergingWorld(gate.JobResult{}).jobOf(t, decided(state, events.Resume, 100)), gate.Job{Kind: gate.Review, KeptThrough: 200, ResumedThrough: 100})
}

func TestAFailedReviewsAlertEndsAlsoIfNothingHasChanged(t *testing.T) {
	state := testkit.Must(gate.Decode([]byte(`{"format": 2, "mode": "fenced", "stage": "idle",
		"rows": {"backlog": {"fingerprint": "f"}}, "alerts": [{"cause": "cannot-converge"}]}`)))
	testkit.Equal(t, len(convergingWorld(gate.JobResult{}).decide(t, state).State.Alerts()), 0)
}
