package tailer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/events"
)

// A feed is one way of finding markers.
type feed interface {
	// poll stores what is new and returns it, even with an error.
	poll(ctx context.Context) (stored []events.Install, next pace, err error)
}

// A pace says how soon to poll again.
type pace int

const (
	idle pace = iota
	fast      // a run is open
	now       // more is waiting
)

// A worker polls one feed, and decides what each error means.
type worker struct {
	feed   feed
	bus    *bus.Bus
	log    *slog.Logger
	pauses map[pace]time.Duration
	wake   chan struct{}

	mu    sync.Mutex
	stats Stats
}

const (
	maxRetryPause = 2 * time.Second  // after a passing fault
	mendPause     = 15 * time.Second // after one that a person must mend
	reminderPause = time.Minute      // between log lines about one outage
)

// run returns nil when ctx ends, or else why the feed cannot go on.
func (w *worker) run(ctx context.Context) error {
	delays := retry.Backoff{First: w.pauses[fast], Max: maxRetryPause, Jitter: 0.25}.Start()
	var told outage
	for {
		stored, next, err := w.feed.poll(ctx)
		w.report(stored)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the poll was cut short, which is no fault
		}
		raced := errors.Is(err, bus.ErrRace)
		if raced {
			next, err = fast, nil
		}
		err = w.diagnose(ctx, err)
		name := w.count(len(stored), raced, err)

		pause, wake := w.pauses[next], w.wake
		switch {
		case err == nil:
			delays.Reset()
			told.end(w.log)
		case fatal(err):
			w.log.Error("stopped: no marker of this source will be published", "error", err)
			return fmt.Errorf("source %s: %w", name, err)
		case marker.Retryable(err) && !errors.Is(err, bus.ErrDenied):
			told.tell(ctx, w.log, slog.LevelWarn, err)
			pause, wake = delays.NextBackOff(), nil
		default:
			told.tell(ctx, w.log, slog.LevelError, err)
			pause, wake = mendPause, nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-wake:
		case <-time.After(pause):
		}
	}
}

// diagnose tells a lost stream from a NATS that is away: both just fail to answer.
func (w *worker) diagnose(ctx context.Context, err error) error {
	if err != nil && !fatal(err) {
		if lost := w.bus.Verify(ctx); streamLost(lost) {
			return lost
		}
	}
	return err
}

// fatal leaves out a refused login, as a supervisor's restarts would lock the
// account, and an unknown connect string, which is also how a DNS outage looks.
func fatal(err error) bool {
	for _, cause := range []error{ErrGap, ErrRewound, ErrBadRow, errBadBookmark, marker.ErrNoClient} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return streamLost(err)
}

// count records a poll and returns the source's name.
func (w *worker) count(published int, raced bool, err error) (name string) {
	w.update(func(s *Stats) {
		s.Polls++
		s.Published += uint64(published)
		s.Err, s.Stopped, name = err, fatal(err), s.Source
		switch {
		case err != nil:
			s.Failures++
		case raced:
			s.Races++
		default:
			s.LastSuccess = time.Now()
		}
	})
	return name
}

func (w *worker) update(fn func(*Stats)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn(&w.stats)
}

// maxLines keeps a backlog from flooding the log.
const maxLines = 100

func (w *worker) report(stored []events.Install) {
	if len(stored) > maxLines {
		last := stored[len(stored)-1]
		w.log.Info("published a backlog, up to this marker", "markers", len(stored), "gate", last.Gate, "run", last.Run, "id", last.ID)
		return
	}
	for _, e := range stored {
		if e.Doubt != "" {
			w.log.Warn("published a start that blocks the gate", "gate", e.Gate, "run", e.Run, "id", e.ID, "doubt", e.Doubt)
			continue
		}
		w.log.Info("published a marker", "gate", e.Gate, "run", e.Run, "kind", e.Kind, "id", e.ID)
	}
}

// An outage is what the log has been told of a row of failed polls.
type outage struct {
	at   time.Time
	text string
}

func (o *outage) tell(ctx context.Context, log *slog.Logger, level slog.Level, err error) {
	if err.Error() != o.text || time.Since(o.at) >= reminderPause {
		*o = outage{time.Now(), err.Error()}
		log.Log(ctx, level, "cannot publish markers; will try again", "error", err)
	}
}

func (o *outage) end(log *slog.Logger) {
	if *o != (outage{}) {
		*o = outage{}
		log.Info("publishing markers again")
	}
}
