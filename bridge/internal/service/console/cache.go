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

// A gateCache keeps every gate's facts in memory, so that the first page costs the
// same whatever the history, and the bus does the same work for any number of readers.
type gateCache struct {
	bus   *bus.Bus
	log   *slog.Logger
	pause time.Duration

	latest atomic.Pointer[snapshot]
}

// A snapshot is never changed once it is stored.
type snapshot struct {
	version      string
	facts        []status.Facts
	messageCount uint64 // the bus's count of messages before facts were read

	readErr  error     // why the facts may be out of date
	lastRead time.Time // with readErr, when the facts were last known to be right
}

var errStarting = errors.New("the gates have not been read yet")

func newGateCache(o Options) *gateCache {
	b := &gateCache{bus: o.Bus, log: o.Log, pause: cmp.Or(o.Pause, 500*time.Millisecond)}
	b.latest.Store(&snapshot{version: rand.Text(), readErr: errStarting})
	return b
}

const (
	// The pause is nine times as long as the last read, so that reading many gates does not slow a release.
	pauseFactor = 9
	maxPause    = 5 * time.Second
)

func (b *gateCache) watch(ctx context.Context) {
	var known time.Time
	for {
		began, was := time.Now(), b.latest.Load()
		next, err := b.refresh(ctx, was)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			next = snapshot{facts: was.facts, readErr: err, lastRead: known}
		default:
			known = began
		}
		b.store(was, next)

		rest := b.pause
		if err == nil {
			rest = max(rest, min(pauseFactor*time.Since(began), maxPause))
		}
		if retry.Sleep(ctx, rest) != nil {
			return
		}
	}
}

// refresh reads the journals again only if the bus has stored something.
func (b *gateCache) refresh(ctx context.Context, was *snapshot) (next snapshot, err error) {
	if err := b.bus.Connected(); err != nil {
		return next, err
	}
	if next.messageCount, err = b.bus.MessageCount(ctx); err != nil {
		return next, err
	}
	if was.readErr != nil || next.messageCount != was.messageCount {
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

func (b *gateCache) store(was *snapshot, next snapshot) {
	sameTrouble := fmt.Sprint(next.readErr) == fmt.Sprint(was.readErr)
	if !sameTrouble && next.readErr != nil {
		b.log.Warn("the console cannot read the gates; trying again", "error", next.readErr)
	}
	if next.version = was.version; !sameTrouble || !reflect.DeepEqual(next.facts, was.facts) {
		next.version = rand.Text()
	}
	b.latest.Store(&next)
}
