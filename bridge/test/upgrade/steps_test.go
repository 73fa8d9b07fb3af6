package upgrade

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/trap"
	"github.com/ebrgate/ebrgate/events"
)

// A procedure is the work that one marker sets off, named by its outcome.
type procedure struct {
	mode    gate.Mode
	outcome events.OutcomeKind
	// stages are traits of records at which the first release must have been killed.
	stages [][]string
}

var procedures = []procedure{
	{gate.Fenced, events.Held, [][]string{{"starting"}, {"held"}}},
	{gate.Fenced, events.Released, [][]string{{"releasing"}, {"call start EBRINSR"}, {"last run released"}}},
	{gate.Fenced, events.Discarded, [][]string{{"discarding"}, {"last run discarded"}}},
	{gate.Plain, events.Held, [][]string{{"starting"}, {"held"}}},
	{gate.Plain, events.Released, [][]string{
		{"releasing"}, {"call start EBRINSR", "call open"}, {"drained", "call stop EBRINSR", "call open"}, {"last run released"},
	}},
	{gate.Plain, events.Discarded, [][]string{
		{"discarding"}, {"rebuilding"},
		{"call delete EBRINSR", "call open"}, {"call stop EBRINSX", "call open"}, {"call delete EBRINSX", "call open"},
		{"call create EBRINSX", "call open"}, {"call start EBRINSX", "call open"}, {"call create EBRINSR", "call open"},
		{"last run discarded"},
	}},
}

// TestEveryStep upgrades after each record that a procedure stores, and after each call that it makes.
func TestEveryStep(t *testing.T) {
	needFirstRelease(t)
	for _, p := range procedures {
		t.Run(fmt.Sprint(p.mode, " ", p.outcome), func(t *testing.T) {
			t.Parallel()
			s := sweep{procedure: p, tried: map[string]bool{}}
			var sites sync.WaitGroup
			for range 1 + len(p.stages)/3 { // much of an upgrade is waiting for the dead actuator's event
				sites.Go(func() {
					for more := true; more; {
						more = false
						t.Run("step", func(t *testing.T) { more = s.upgradeAtNextStep(t) })
					}
				})
			}
			sites.Wait()
			t.Logf("upgraded at %d steps", len(s.stoppedAt))
			for _, traits := range p.stages {
				if !slices.ContainsFunc(s.stoppedAt, func(r record) bool { return r.shows(traits...) == nil }) {
					t.Errorf("no upgrade began at a record that shows %q", traits)
				}
			}
		})
	}
}

// A sweep kills the first release at each step of a procedure, each time on a site of its own.
// Steps are told apart by what they store or ask for, since the records of a wait vary in number.
type sweep struct {
	procedure

	mu        sync.Mutex
	tried     map[string]bool
	stoppedAt []record
}

// upgradeAtNextStep reports whether the procedure had a step that was still to be tried.
func (s *sweep) upgradeAtNextStep(t *testing.T) bool {
	u := newUpgrade(t, s.mode)
	var tr trap.Trap
	tr.WatchGoldenGate(u.Deployment)
	u.setUp("NATS_URL=" + tr.TapNATS(t, u.NATS(), false))
	tr.KillWith(u.actuator.Kill)

	var run *rig.Run
	if s.outcome == events.Held {
		u.awaitRecord("tallied")
	} else {
		run = u.hold("OLD")
	}
	var lastSent atomic.Pointer[record]
	tr.SetFunc(func(step trap.Step, message []byte) trap.Failure {
		name := step.Name
		if header := stateInMessage.FindSubmatch(message); header != nil {
			r := testkit.Must(decodeRecord(string(header[1])))
			lastSent.Store(&r)
			name = fmt.Sprint(r, keyPaths(r.text))
		}
		if !step.Changes || step.Name == "ack" || !s.firstTry(name) {
			return ""
		}
		return trap.KillAfter
	})
	//exhaustive:ignore
	switch s.outcome {
	case events.Held:
		run = u.begin("OLD")
	case events.Released:
		u.complete(run)
	default:
		u.rollBack(run)
	}

	testkit.Await(t, "the kill or the outcome", func() bool { return !u.actuator.Running() || run.Has(s.outcome, "default") })
	if _, sprung := tr.Disarm(); !sprung {
		return false
	}
	testkit.Await(t, "the last record to be stored", func() bool { return bytes.Equal(u.lastRecord().text, lastSent.Load().text) })
	s.mu.Lock()
	s.stoppedAt = append(s.stoppedAt, u.lastRecord())
	s.mu.Unlock()

	u.upgradeAt()
	if run.Await(s.outcome); s.outcome == events.Held {
		u.complete(run.Write(2))
	}
	u.finish()
	return true
}

var stateInMessage = regexp.MustCompile(stateHeader + `: (\S+)`)

func (s *sweep) firstTry(step string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	tried := s.tried[step]
	s.tried[step] = true
	return !tried
}
