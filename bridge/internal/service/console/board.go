package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
)

// A board keeps every gate's facts in memory, so that the first page costs the
// same whatever the history, and the bus does the same work for any number of readers.
type board struct {
	bus   *bus.Bus
	log   *slog.Logger
	pause time.Duration

	latest atomic.Pointer[snapshot]
}

// A snapshot is never changed once it is stored.
type snapshot struct {
	version string
	facts   []status.Facts
	stored  uint64 // the bus's count of messages before facts were read

	trouble error     // why facts may be out of date
	known   time.Time // with trouble, when facts were last known to be right
}

var errStarting = errors.New("the gates have not been read yet")

func newBoard(o Options) *board {
	b := &board{bus: o.Bus, log: o.Log, pause: cmp.Or(o.Pause, 500*time.Millisecond)}
	b.latest.Store(&snapshot{version: rand.Text(), trouble: errStarting})
	return b
}

const (
	// Reading many gates takes at most a tenth of the time, so that it never competes with a release.
	restFactor = 9
	maxPause   = 5 * time.Second
)

func (b *board) watch(ctx context.Context) {
	var known time.Time
	for {
		began, was := time.Now(), b.latest.Load()
		next, err := b.look(ctx, was)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			next = snapshot{facts: was.facts, trouble: err, known: known}
		default:
			known = began
		}
		b.store(was, next)

		rest := b.pause
		if err == nil {
			rest = max(rest, min(restFactor*time.Since(began), maxPause))
		}
		if retry.Sleep(ctx, rest) != nil {
			return
		}
	}
}

// look reads the journals again only if the bus has stored something.
func (b *board) look(ctx context.Context, was *snapshot) (next snapshot, err error) {
	if err := b.bus.Connected(); err != nil {
		return next, err
	}
	if next.stored, err = b.bus.MessageCount(ctx); err != nil {
		return next, err
	}
	if was.trouble != nil || next.stored != was.stored {
		next.facts, err = status.Read(ctx, b.bus, status.Filter{})
		return next, err
	}
	next.facts = slices.Clone(was.facts)
	alive := map[events.Deployment]bool{}
	for i, f := range next.facts {
		if _, asked := alive[f.Deployment]; !asked {
			if alive[f.Deployment], err = b.bus.HasActuator(ctx, f.Deployment); err != nil {
				return next, err
			}
		}
		next.facts[i].Actuator = alive[f.Deployment]
	}
	return next, nil
}

func (b *board) store(was *snapshot, next snapshot) {
	sameTrouble := fmt.Sprint(next.trouble) == fmt.Sprint(was.trouble)
	if !sameTrouble && next.trouble != nil {
		b.log.Warn("the console cannot read the gates; trying again", "error", next.trouble)
	}
	if next.version = was.version; !sameTrouble || !reflect.DeepEqual(next.facts, was.facts) {
		next.version = rand.Text()
	}
	b.latest.Store(&next)
}
