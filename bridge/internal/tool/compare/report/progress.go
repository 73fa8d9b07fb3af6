package report

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
)

// A Meter tells of the engine's latest progress every two seconds, so that
// short work says nothing and a long wait is not silent.
type Meter struct {
	latest atomic.Pointer[compare.Progress]
}

// Note is a [compare.Job]'s Progress.
func (m *Meter) Note(p compare.Progress) { m.latest.Store(&p) }

// During tells of progress while work runs.
func (m *Meter) During(tell func(string), work func()) {
	ctx, stop := context.WithCancel(context.Background())
	var teller sync.WaitGroup
	teller.Go(func() {
		for retry.Sleep(ctx, 2*time.Second) == nil {
			if p := m.latest.Load(); p != nil {
				tell(describe(*p))
			}
		}
	})
	work()
	stop()
	teller.Wait()
}

func describe(p compare.Progress) string {
	switch {
	case p.Stage == compare.Waiting:
		return string(p.Stage)
	case p.Total >= p.Done && p.Total > 0:
		return english.Sprintf("%s %s: %d of about %d rows", p.Stage, p.Table, p.Done, p.Total)
	}
	return english.Sprintf("%s %s: %d rows", p.Stage, p.Table, p.Done)
}
