package gated

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/events"
)

// Runs is what the installers of the gates that can write the tables have done
// that a target is not meant to have. Each entry is a sentence without its full stop.
type Runs struct {
	Unsettled []string // runs that are open, or that lack their final outcome somewhere
	Leftovers []string // discards, and writes outside any run

	// latest has a word for each gate's last marker and event, which any new run changes.
	latest map[events.Gate]string
}

func add(list *[]string, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// ErrRefused means that a repair could carry a change that is held or was discarded.
var ErrRefused = errors.New("repair refuses")

// LeftoversFlag is how an operator says that the leftovers may go along.
const LeftoversFlag = "copy-leftovers"

// Admit decides whether a repair may begin.
func (r Runs) Admit(withLeftovers bool) error {
	switch {
	case len(r.Unsettled) > 0:
		return fmt.Errorf("%w while a run is unsettled, since it would carry held changes to the target:\n%s\nLet the run end, or settle it: `ebrgate status` shows how",
			ErrRefused, listed(r.Unsettled))
	case len(r.Leftovers) > 0 && !withLeftovers:
		return fmt.Errorf("%w, since the source may hold changes that were never released, and it cannot tell those rows from others:\n%s\n"+
			"See what differs with `ebrgate diff`. If all of that may reach the target, add --%s", ErrRefused, listed(r.Leftovers), LeftoversFlag)
	}
	return nil
}

// admitSince decides whether a repair may go on. A run that has come and gone
// stops it too: the operator's word covered only what there was at the start.
func (r Runs) admitSince(start Runs) error {
	for _, g := range slices.Sorted(maps.Keys(r.latest)) {
		if r.latest[g] != start.latest[g] {
			return fmt.Errorf("%w to go on: the installer of gate %s has been at work since the repair began. Repeat it once that is settled", ErrRefused, g)
		}
	}
	return Runs{Unsettled: r.Unsettled}.Admit(false)
}

// Notes are sentences on what can explain the differences of a comparison that began at start.
func (r Runs) Notes(start Runs, withLeftovers bool) (notes []string) {
	for _, run := range latest(slices.Concat(start.Unsettled, r.Unsettled)) {
		add(&notes, "Unsettled, so its changes show as differences: %s.", run)
	}
	if len(notes) == 0 && r.admitSince(start) != nil {
		notes = []string{"An installer was at work during the comparison, so its changes may show as differences."}
	}
	if withLeftovers {
		for _, cause := range latest(r.Leftovers) {
			add(&notes, "The source may hold changes that were never released: %s.", cause)
		}
	}
	return notes
}

const mostListed = 10

func latest(entries []string) []string {
	if more := len(entries) - mostListed; more > 1 {
		return append([]string{fmt.Sprintf("%d earlier ones are not listed", more)}, entries[more:]...)
	}
	return entries
}

func listed(entries []string) string { return "  " + strings.Join(latest(entries), "\n  ") }
