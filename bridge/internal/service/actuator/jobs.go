package actuator

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
)

const (
	// pollPatience lets a short job end within the pass that began it.
	pollPatience = 250 * time.Millisecond
	// triesBeforeFailure keeps a lost connection or a deadlock from blocking the gate.
	triesBeforeFailure = 4
	// restPerWork holds the reviews that can wait to a twentieth of the time.
	restPerWork = 20
)

// givingWay is the wait after another actuator's job has taken the lease. Both watch
// the gate, so it grows until one of them has had the time to finish.
var givingWay = retry.Backoff{First: time.Second, Max: time.Hour}

// backgroundJobs runs each job in a goroutine, so that the gate is still watched, and can be resolved or taken over.
type backgroundJobs struct {
	spec   gate.Spec
	ledger Ledger
	log    *slog.Logger

	current *runningJob
	notDue  time.Time // until when a job that can wait is not begun
}

// NewJobs does a gate's jobs on a ledger.
func NewJobs(spec gate.Spec, ledger Ledger, log *slog.Logger) Jobs {
	return &backgroundJobs{spec: spec, ledger: ledger, log: log}
}

type runningJob struct {
	gate.Job
	cancel context.CancelFunc
	done   chan struct{}

	mu     sync.Mutex
	report gate.JobReport
	took   time.Duration
}

func (b *backgroundJobs) Poll(ctx context.Context, job gate.Job, canWait bool) gate.JobReport {
	patience := time.Duration(0)
	if b.current == nil || b.current.Job != job {
		if canWait && time.Now().Before(b.notDue) {
			return gate.JobReport{NotDue: true}
		}
		b.Abandon()
		b.current, patience = b.begin(ctx, job), pollPatience
	}
	running := b.current
	select {
	case <-running.done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	running.mu.Lock()
	defer running.mu.Unlock()
	if running.report.Result != nil {
		b.current, b.notDue = nil, time.Now().Add(restPerWork*running.took)
	}
	return running.report
}

// begin tries a job until it is done, it is abandoned, or ctx ends.
func (b *backgroundJobs) begin(ctx context.Context, job gate.Job) *runningJob {
	ctx, cancel := context.WithCancel(ctx)
	running := &runningJob{Job: job, cancel: cancel, done: make(chan struct{})}
	update := func(change func(*gate.JobReport)) {
		running.mu.Lock()
		defer running.mu.Unlock()
		change(&running.report)
	}
	go func() {
		defer close(running.done)
		defer cancel()
		failures, waits := 0, givingWay.Start()
		for range (retry.Backoff{First: 250 * time.Millisecond, Max: b.spec.WatchInterval}).Attempts(ctx) {
			began := time.Now()
			result, err := b.ledger.Do(ctx, b.spec.Gate, job, func(p gate.JobProgress) { update(func(r *gate.JobReport) { r.Progress = p }) })
			switch {
			case err == nil:
				update(func(r *gate.JobReport) { *r, running.took = gate.JobReport{Result: &result}, time.Since(began) })
				return
			case ctx.Err() != nil:
			case errors.Is(err, converge.ErrDeposed):
				_ = retry.Sleep(ctx, waits.NextBackOff()) // the loop ends if ctx has
			case failures+1 < triesBeforeFailure:
				failures++
				b.log.InfoContext(ctx, "the work on rows failed; trying again", "job", job.Kind, "error", err)
			default:
				update(func(r *gate.JobReport) { r.Failure = err.Error() })
			}
		}
	}()
	return running
}

// Abandon does not wait for the job to end: the ledger's lease keeps its late writes out.
func (b *backgroundJobs) Abandon() {
	if b.current != nil {
		b.current.cancel()
	}
	b.current, b.notDue = nil, time.Time{}
}
