package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"
)

// A row is a line of the table of targets.
type row struct {
	measure, ours, peers, target string
	met                          bool
}

func printTargets(w io.Writer, rows []row) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w, "| Measure | ebrgate | Peers | Target | Met |\n|---|---|---|---|---|")
	for _, r := range rows {
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s |\n", r.measure, r.ours, r.peers, r.target, map[bool]string{true: "yes", false: "**no**"}[r.met])
	}
}

func printCommands(w io.Writer, small, large []timing) {
	fmt.Fprintln(w, "\n| Command or endpoint | Small | Large |\n|---|---|---|")
	for i, t := range small {
		fmt.Fprintf(w, "| %s | %s | %s |\n", t.what, brief(t.took), brief(large[i].took))
	}
}

type samples []time.Duration

// percentile is by the nearest rank.
func (s samples) percentile(p float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(p/100*float64(len(s))))-1]
}

func (s samples) p50() time.Duration { return s.percentile(50) }
func (s samples) p99() time.Duration { return s.percentile(99) }

func (s samples) String() string { return brief(s.p50()) + " / " + brief(s.p99()) }

func brief(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func elapsed(fn func()) time.Duration {
	began := time.Now()
	fn()
	return time.Since(began)
}
