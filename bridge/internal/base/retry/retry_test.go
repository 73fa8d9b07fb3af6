package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/retry"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestAttemptsSlowDownUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
		defer cancel()
		began, seconds := time.Now(), map[int]float64{}
		for n := range (retry.Backoff{First: time.Second, Max: 4 * time.Second}).Attempts(ctx) {
			seconds[n] = time.Since(began).Seconds()
		}
		testkit.Equal(t, seconds, map[int]float64{1: 0, 2: 1, 3: 3, 4: 7, 5: 11})
	})
}

func TestDo(t *testing.T) {
	away, refused := errors.New("away"), errors.New("refused")
	for name, tc := range map[string]struct {
		results []error // after which an attempt hangs
		want    error
	}{
		"succeeds":              {[]error{away, away, nil}, nil},
		"is refused":            {[]error{away, refused}, refused},
		"runs out of time":      {[]error{away}, away},
		"never hears an answer": {nil, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := retry.Every(time.Second).Do(ctx, func(err error) bool { return errors.Is(err, away) }, func() (err error) {
				if len(tc.results) == 0 {
					<-ctx.Done()
					return ctx.Err()
				}
				err, tc.results = tc.results[0], tc.results[1:]
				return err
			})
			if !errors.Is(err, tc.want) || len(tc.results) > 0 {
				t.Errorf("one that %s: got %v with %d attempts left, want %v", name, err, len(tc.results), tc.want)
			}
		})
	}
}
