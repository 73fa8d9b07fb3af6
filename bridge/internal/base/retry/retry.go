// Package retry is how every loop in ebrgate waits between two attempts.
package retry

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Backoff is a series of delays that grow from First to Max.
type Backoff struct {
	First, Max time.Duration
	Growth     float64 // from one delay to the next; 2 if zero
	Jitter     float64 // the share by which a delay varies at random
}

// Every is a constant delay.
func Every(d time.Duration) Backoff { return Backoff{First: d, Max: d} }

// Delays are a series under way, for a caller that does its own waiting.
type Delays = backoff.BackOff

// Start begins the series.
func (b Backoff) Start() Delays {
	return &backoff.ExponentialBackOff{InitialInterval: b.First, MaxInterval: b.Max, Multiplier: cmp.Or(b.Growth, 2), RandomizationFactor: b.Jitter}
}

// Attempts yields 1 at once, and the next number after each delay, until ctx ends.
func (b Backoff) Attempts(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		delays := b.Start()
		for n := 1; yield(n) && Sleep(ctx, delays.NextBackOff()) == nil; {
			n++
		}
	}
}

// Do calls try until it succeeds or fails with an error that is not retryable. If ctx
// ends first, it returns the last error from before that, which says more than a time-out.
func (b Backoff) Do(ctx context.Context, retryable func(error) bool, try func() error) (last error) {
	for range b.Attempts(ctx) {
		err := try()
		if err != nil && ctx.Err() != nil {
			return cmp.Or(last, err)
		}
		if last = err; err == nil || !retryable(err) {
			break
		}
	}
	return last
}

// Sleep waits for d, and returns ctx's error if ctx has ended by then.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
