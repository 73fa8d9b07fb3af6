// Package pause is how a loop waits between two tries.
package pause

import (
	"context"
	"time"
)

// For waits for d. If ctx ends first, it returns ctx's error.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
