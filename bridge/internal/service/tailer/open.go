package tailer

import (
	"errors"
	"log/slog"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/events"
)

// ErrNothingToTail means that every gate's events are published directly.
var ErrNothingToTail = errors.New("no gate takes markers from a database, so there is nothing to tail: " +
	"for the published pattern's marker rows, set SRC_SCHEMA and EBR_TABLE")

// Open makes the tailer that the settings describe. It connects to nothing yet.
func Open(site *config.Config, driver marker.Driver, b *bus.Bus, log *slog.Logger) (*Tailer, error) {
	o := Options{Bus: b, Log: log, FastPoll: site.PollOpen, IdlePoll: site.PollIdle}
	for _, own := range site.OwnSources() {
		s := Source{Name: own.Name, Rows: map[events.Gate]config.MarkerRows{}}
		for _, g := range site.GatesOf(own.Name) {
			switch g.Markers {
			case config.PackageMarkers:
				s.Gates = append(s.Gates, g.Name)
			case config.RowMarkers:
				s.Rows[g.Name] = g.Rows
			case config.NoMarkers:
			}
		}
		if len(s.Gates)+len(s.Rows) == 0 {
			continue
		}
		var err error
		if s.DB, err = marker.OpenSource(driver, site, own.Name); err != nil {
			New(o).Close()
			return nil, err
		}
		o.Sources = append(o.Sources, s)
	}
	if len(o.Sources) == 0 {
		return nil, ErrNothingToTail
	}
	return New(o), nil
}
