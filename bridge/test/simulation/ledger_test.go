package simulation

import (
	"context"
	"strings"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/service/actuator"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/setup"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
	"github.com/ebrgate/ebrgate/gg/sim"
	"github.com/ebrgate/ebrgate/gg/sim/simsql"
)

// convergingLayout adds the flights and bookings, and plans their processes as `ebrgate setup` does.
func (b *bench) convergingLayout() layout {
	ok(b.DB.AddRepairLog())
	ok(b.AddTable(flights, flightColumns))
	ok(b.AddTable(bookings, bookingColumns))
	site := loadSite(map[string]string{
		"EBR_TABLE": flights + "," + bookings, "EBRGATE_CONFLICT": "converge",
		"ORACLE_DSN": "source", "ORACLE_USER": sim.BridgeUser, "ORACLE_PASSWORD": sim.BridgePassword,
		"EBRGATE_TARGET_DSN": "target", "EBRGATE_TARGET_USER": sim.RepairUser, "EBRGATE_TARGET_PASSWORD": sim.RepairPassword,
	})
	source := site.Sources[0]
	var tables []config.Table
	for _, t := range source.App.Tables {
		t.Key = []string{keyColumn}
		tables = append(tables, t)
	}
	return newLayout(site, setup.Converging{source.Name: tables})
}

// setUpLedger is setup's work on the target, around the start of the processes.
func (h *history) setUpLedger(startProcesses func()) {
	ledgers := h.openLedgers(func(_ context.Context, s *session, request simsql.Request) (simsql.Reply, error) {
		if sendsWatermark(request) {
			defer h.World.Settle()
		}
		return s.answer(request), nil
	})
	defer ledgers.Close()
	ctx, ledger := context.Background(), ledgers.Of(h.spec.Gate)
	g := converge.Gate{Name: h.spec.Gate, Recorder: h.spec.Recorder.Name, Held: h.spec.Replicat.Name, App: h.spec.AppReplicat.Name, NewRecorder: true}
	for _, name := range tableNames {
		g.Tables = append(g.Tables, converge.Table{Source: prm.Name{Schema: sim.SourceSchema, Table: name}, Target: prm.Name{Schema: sim.TargetSchema, Table: name}})
	}
	ok(ledger.Provision(ctx, g))
	startProcesses()
	h.World.Settle()
	ok(ledger.Baseline(ctx, g.Name, nil))
}

func sendsWatermark(request simsql.Request) bool {
	return strings.Contains(request.SQL, "send_watermark")
}

// rowWork is a replica's part in a converging history.
type rowWork struct {
	ledgers     *converge.Ledgers
	ledger      *converge.Ledger
	jobs        actuator.Jobs
	calls       callQueue
	noDatabases bool // its link to them is down

	polled   atomic.Bool   // the Poll for which it sleeps has returned
	jobBegan atomic.Uint64 // the source's last commit before the latest try of a job
}

// giveLedger gives the driver the real ledger and the real jobs, through the replica.
func (r *replica) giveLedger(d *actuator.Driver) {
	r.ledgers = r.h.openLedgers(r.carry)
	r.ledger = r.ledgers.Of(d.Spec.Gate)
	r.jobs = actuator.NewJobs(d.Spec, r, testkit.Quiet)
	d.Ledger, d.Jobs = r, r
}

// A look marks the context of the database calls that a pass makes itself.
type look struct{}

func looking(ctx context.Context) context.Context { return context.WithValue(ctx, look{}, true) }

func (r *replica) Ping(ctx context.Context) error {
	defer r.giveWay()
	return r.ledger.Ping(looking(ctx))
}

func (r *replica) Census(ctx context.Context, g events.Gate, open events.RunID) (gate.Census, error) {
	defer r.giveWay()
	return r.ledger.Census(looking(ctx), g, open)
}

func (r *replica) Columns(ctx context.Context, held gg.Definition) (gate.Columns, error) {
	defer r.giveWay()
	return r.ledger.Columns(looking(ctx), held)
}

func (r *replica) Do(ctx context.Context, g events.Gate, job gate.Job, progress func(gate.JobProgress)) (gate.JobResult, error) {
	r.jobBegan.Store(uint64(r.h.lastCommit))
	result, err := r.ledger.Do(ctx, g, job, progress)
	if err != nil && ctx.Err() == nil {
		r.h.note("%s: a %s job fails: %v", r.name, job.Kind, err)
	}
	return result, err
}

// Poll sleeps for as long as the real one waits for its job.
func (r *replica) Poll(ctx context.Context, job gate.Job, canWait bool) (report gate.JobReport) {
	go func() {
		report = r.jobs.Poll(ctx, job, canWait)
		r.polled.Store(true)
		r.h.stir()
	}()
	for synctest.Wait(); !r.polled.Swap(false); {
		r.sleepUntil(r.h.now.Add(time.Second), false)
	}
	return report
}

func (r *replica) Abandon() {
	r.jobs.Abandon()
	synctest.Wait()
}

// stir ends the history's sleep, since a goroutine has something for it.
func (h *history) stir() {
	select {
	case h.stirred <- struct{}{}:
	default:
	}
}

// sleep lets the jobs' own timers run for a span, or until one of them needs a turn.
func (h *history) sleep(span time.Duration) (slept time.Duration) {
	select {
	case <-h.stirred:
	default:
	}
	began := time.Now()
	select {
	case <-h.stirred:
	case <-time.After(span):
	}
	synctest.Wait()
	return time.Since(began)
}
