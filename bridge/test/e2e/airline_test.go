package e2e

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/simtest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// private begins every key and text in the reservations schema, so that one is found wherever it must not be.
const private = "pax_"

// The reservations schema, parents first. The application's last change to PULSE shows how far the app path has got.
var reservations = []struct{ name, columns string }{
	{"PULSE", "ID INTEGER PRIMARY KEY, BEAT INTEGER"},
	{"FARE", "CODE TEXT NOT NULL PRIMARY KEY, PRICE INTEGER"},
	{"FLIGHT", "NO TEXT NOT NULL PRIMARY KEY, STATE TEXT, SOLD INTEGER"},
	{"BOOKING", "REF TEXT NOT NULL PRIMARY KEY, FARE TEXT REFERENCES FARE, STATUS TEXT, TIER TEXT, REMARKS CLOB"},
	{"SEGMENT", "REF TEXT NOT NULL REFERENCES BOOKING, LEG INTEGER NOT NULL, SEAT TEXT, PASS BLOB, PRIMARY KEY (REF, LEG)"},
}

// firstRows gives every fourth booking two segments.
const firstRows = `INSERT INTO @.PULSE VALUES (1, 0); INSERT INTO @.FARE VALUES ('pax_Y', 100); INSERT INTO @.FLIGHT VALUES ('pax_1', 'pax_open', 0);
	INSERT INTO @.BOOKING WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :1)
		SELECT printf('pax_%07d', i), 'pax_Y', 'pax_open', NULL, 'pax_remarks' FROM n;
	INSERT INTO @.SEGMENT SELECT REF, LEG, 'pax_seat', CAST(REF AS BLOB) FROM @.BOOKING, (SELECT 1 AS LEG UNION SELECT 2) WHERE substr(REF, 5) % 4 = 0`

func bookingRef(n int) string { return fmt.Sprintf("%s%07d", private, n) }

// A layout says where an airline's parts are. The zero value is one database, one gate and a few bookings.
type layout struct {
	bookings int
	targets  []events.Deployment // remote ones
	twoGates bool
	env      []string
}

// quickWatch is for tests of what a gate finds between runs.
const quickWatch = "EBRGATE_WATCH_INTERVAL=300ms"

// An airline is a rig with the reservations schema and default settings. It judges by the databases alone.
type airline struct {
	*rig.Rig
	layout
	t         *testing.T
	gatesFile string
	gate      *rig.Gate
	actuators map[events.Deployment]*rig.Process
	beats     int
	restarts  int // of each app Replicat, by the test
}

// newAirline has its rows on every side, and no GoldenGate process yet.
func newAirline(t *testing.T, l layout) *airline {
	t.Helper()
	sites := []string{string(here)}
	for _, at := range l.targets {
		sites = append(sites, string(at))
	}
	if l.bookings = cmp.Or(l.bookings, 20); l.targets == nil {
		l.targets = []events.Deployment{here}
	}
	// Converging is work and not waiting, so on a busy machine it can take minutes.
	o := rig.Options{Sites: sites, Env: append([]string{"GOGC=400"}, l.env...), Patience: 5 * testkit.Patience}
	a := &airline{Rig: rig.New(t, o), layout: l, t: t, actuators: map[events.Deployment]*rig.Process{}}

	var tables, targets []string
	for _, table := range reservations {
		tables = append(tables, table.name)
	}
	a.createSchema(a.DB, sim.SourceSchema)
	for _, at := range l.targets {
		a.createSchema(a.Region(at).DB, sim.TargetSchema)
		targets = append(targets, fmt.Sprintf("%s: {%s}", at, a.TargetLogin(at)))
	}
	a.gatesFile = a.Deployments() + fmt.Sprintf("sources:\n  %s: {%s, tables: [%s], targets: {%s}}\ngates:\n  default: {user: %s}\n",
		here, a.Login(here), strings.Join(tables, ", "), strings.Join(targets, ", "), sim.InstallUser)
	if l.twoGates {
		a.gatesFile += "  other: {user: OTHER_INSTALL, extract: OTHERX, replicat: OTHERR, trail: oi}\n"
	}
	a.Configure(a.gatesFile)
	a.gate = a.Gate("default")
	t.Cleanup(a.wantPrivacy)
	return a
}

func (a *airline) createSchema(db *sim.Database, schema string) {
	a.t.Helper()
	for _, table := range reservations {
		a.OK(db.Exec(fmt.Sprintf("CREATE TABLE %s.%s (%s)", schema, table.name, table.columns)))
	}
	a.OK(db.Exec(strings.ReplaceAll(firstRows, "@", schema), a.bookings))
}

func servedAirline(t *testing.T, l layout) *airline {
	t.Helper()
	a := newAirline(t, l)
	a.Must("setup")
	a.serve()
	return a
}

func (a *airline) serve() {
	a.Start("tailer")
	for _, at := range a.targets {
		a.actuators[at] = actuatorOf(a.Rig, at)
	}
}

func onSource(sql string) string { return strings.ReplaceAll(sql, "@", sim.SourceSchema) }
func onTarget(sql string) string { return strings.ReplaceAll(sql, "@", sim.TargetSchema) }

// as runs one transaction on the source, whose schema is spelt @.
func (a *airline) as(user, sql string, args ...sim.Value) {
	a.t.Helper()
	simtest.Exec(a.t, a.DB, user, onSource(sql), args...)
}

// behindTheBack runs a DBA's statement on the target, whose schema is spelt @.
func (a *airline) behindTheBack(sql string) {
	a.t.Helper()
	a.OK(a.Region(here).DB.Exec(onTarget(sql)))
}

// askTarget spells the answer to a query.
func (a *airline) askTarget(at events.Deployment, sql string, args ...sim.Value) string {
	a.t.Helper()
	results, err := a.Region(at).DB.Session(sim.DBA).Run(onTarget(sql), args...)
	a.OK(err)
	return strings.Trim(fmt.Sprint(results[0].Values), "[]")
}

// hold begins a run of the first gate, and waits until it is held everywhere.
func (a *airline) hold(id events.RunID) *rig.Run {
	a.t.Helper()
	run := a.gate.Begin(id)
	run.Await(events.Held)
	return run
}

// resume is hold for a run that takes on the leftovers of another.
func (a *airline) resume(id events.RunID, failed *rig.Run) *rig.Run {
	a.t.Helper()
	a.Must("mark", "start", "--gate", string(failed.Gate.Name), "--run", string(id), "--resume", string(failed.ID), "--wait")
	return failed.Gate.Run(id)
}

func (a *airline) resolve(action string, flags ...string) {
	a.t.Helper()
	a.Must(append([]string{"resolve", action, "--reason", "the test", "-y"}, flags...)...)
}

func (a *airline) recorder(at events.Deployment) *sim.Process {
	target, _ := a.gate.Path.Target(at)
	return a.Region(at).Deployment.Process(target.Recorder.Name)
}

func (a *airline) appReplicat(at events.Deployment) *sim.Process {
	return a.Region(at).Deployment.Process("EBRAPPR")
}

func (a *airline) awaitStage(at events.Deployment, stage gate.Stage) {
	a.t.Helper()
	a.Await(fmt.Sprint("the stage ", stage), func() bool { return a.gate.State(at).Stage() == stage })
}

func (a *airline) awaitCause(kind events.OutcomeKind, cause events.Cause) rig.Outcome {
	a.t.Helper()
	return a.AwaitOutcome(fmt.Sprint(kind, " ", cause), func(o rig.Outcome) bool { return o.Kind == kind && o.Cause == cause })
}

func (a *airline) awaitAlertEnded(cause events.Cause) {
	a.t.Helper()
	a.AwaitOutcome(fmt.Sprint("the end of the alert ", cause), func(o rig.Outcome) bool { return o.Cause == cause && o.Ended })
}

// awaitAppPath returns when every target has had all that the application has committed so far.
func (a *airline) awaitAppPath() {
	a.t.Helper()
	a.beats++
	a.as(sim.AppUser, "UPDATE @.PULSE SET BEAT = :1", a.beats)
	for _, at := range a.targets {
		a.Await("the app path to reach "+string(at), func() bool {
			a.wantAppPathNeverStopped(at)
			return a.askTarget(at, "SELECT BEAT FROM @.PULSE") == fmt.Sprint(a.beats)
		})
	}
}

func (a *airline) wantAppPathNeverStopped(at events.Deployment) {
	a.t.Helper()
	if now := a.appReplicat(at).Snapshot(); now.State != sim.Running || len(now.Reports) != 1+a.restarts {
		report := now.Reports[0]
		a.t.Fatalf("the app Replicat at %s is %s in its life %d:\n%s", at, now.State, len(now.Reports), strings.Join(report[max(len(report)-10, 0):], "\n"))
	}
}

// differences names the rows that only one side has as they are. The application must be at rest.
func (a *airline) differences(at events.Deployment) (found []string) {
	a.t.Helper()
	for _, table := range reservations {
		source := simtest.Rows(a.t, a.DB, sim.SourceSchema+"."+table.name)
		target := simtest.Rows(a.t, a.Region(at).DB, sim.TargetSchema+"."+table.name)
		if reflect.DeepEqual(source, target) {
			continue
		}
		sides := map[string]int{}
		for _, row := range source {
			sides[fmt.Sprint(row)]++
		}
		for _, row := range target {
			sides[fmt.Sprint(row)]--
		}
		for row, side := range sides {
			if side != 0 {
				found = append(found, fmt.Sprintf("%s %.200s is only on the %s", table.name, row, map[int]string{1: "source", -1: "target"}[side]))
			}
		}
	}
	slices.Sort(found)
	return found
}

// wantAgreement looks once, as soon as the app path has caught up, so that no later repair can hide a false outcome.
func (a *airline) wantAgreement() {
	a.t.Helper()
	a.awaitAppPath()
	for _, at := range a.targets {
		if found := a.differences(at); len(found) > 0 {
			a.t.Fatalf("%d differences at %s:\n%s\noutcomes: %q", len(found), at, strings.Join(found[:min(len(found), 12)], "\n"), a.Outcomes())
		}
	}
}

// stamp is in every value that a run writes.
func stamp(run *rig.Run) string { return private + "by_" + string(run.ID) + "." }

// wantHeld checks that the application's changes reach the targets, and none of some runs has.
func (a *airline) wantHeld(runs ...*rig.Run) {
	a.t.Helper()
	a.awaitAppPath()
	for _, at := range a.targets {
		for _, run := range runs {
			testkit.Equal(a.t, a.stampedRows(at, run), "0", "rows of run", string(run.ID), "at", string(at))
		}
	}
}

func (a *airline) stampedRows(at events.Deployment, run *rig.Run) string {
	a.t.Helper()
	return a.askTarget(at, `SELECT COUNT(*) FROM (SELECT CODE AS T FROM @.FARE UNION ALL SELECT printf('%s %s', NO, STATE) FROM @.FLIGHT
		UNION ALL SELECT printf('%s %s %s %s', REF, STATUS, TIER, REMARKS) FROM @.BOOKING
		UNION ALL SELECT printf('%s %s', SEAT, PASS) FROM @.SEGMENT) WHERE instr(T, :1) > 0`, stamp(run))
}

// awaitReleased does not wait for a gate that waits for an operator.
func (a *airline) awaitReleased(run *rig.Run, at events.Deployment) rig.Outcome {
	a.t.Helper()
	a.Await(fmt.Sprint("the release of ", run.ID, " at ", at), func() bool {
		if state := run.Gate.State(at); state.NeedsOperator() {
			a.t.Fatalf("run %s is blocked at %s: %+v", run.ID, at, state.Block())
		}
		return run.Has(events.Released, at)
	})
	return run.Await(events.Released, at)
}

// awaitVerified waits for a run's release at every target, and returns the last outcome. That is only ebrgate's word.
func (a *airline) awaitVerified(run *rig.Run) (last rig.Outcome) {
	a.t.Helper()
	for _, at := range a.targets {
		if last = a.awaitReleased(run, at); !last.Verified {
			a.t.Fatalf("run %s is not verified at %s: %s", run.ID, at, last.Reason)
		}
	}
	return last
}

// wantNoTroubleBut checks that nothing was blocked, rejected or alerted for another cause.
func (a *airline) wantNoTroubleBut(causes ...events.Cause) {
	a.t.Helper()
	for _, o := range a.Outcomes() {
		if o.Cause != "" && !slices.Contains(causes, o.Cause) {
			a.t.Errorf("needless trouble: %s: %s %q", o, o.Reason, o.Detail)
		}
	}
}

// wantPrivacy looks for keys and values in every event, journal record and log. It ends each airline's test.
func (a *airline) wantPrivacy() {
	for _, text := range append(a.storedMessages(), strings.Split(a.Logs(), "\n")...) {
		if strings.Contains(text, private) {
			a.t.Errorf("a key or a value has got out: %s", text)
		}
	}
}

// storedMessages spells all that the bus holds. A gate's state is a header in base64.
func (a *airline) storedMessages() (texts []string) {
	ctx := context.WithoutCancel(a.t.Context())
	for _, name := range []string{events.InstallStream, events.OutcomeStream} {
		stream, err := a.JetStream.Stream(ctx, name)
		a.OK(err)
		for seq := range stream.CachedInfo().State.LastSeq {
			message, err := stream.GetMsg(ctx, seq+1)
			a.OK(err)
			state, err := base64.StdEncoding.DecodeString(message.Header.Get("Ebrgate-State"))
			a.OK(err)
			testkit.Equal(a.t, len(state) > 0, name == events.OutcomeStream, "a state in", message.Subject)
			texts = append(texts, fmt.Sprintf("%s %v %s %s", message.Subject, message.Header, state, message.Data))
		}
	}
	return texts
}
