package gated

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/status"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// A writer is a gate whose installer can write the tables.
type writer struct {
	config.Gate
	source   *marker.DB
	journals []journal.Journal
}

// A Survey finds the runs of the gates that can write some tables.
type Survey struct {
	turn sync.Mutex // so that it takes one session of a source

	bus     *bus.Bus // nil if only the marker table is read
	site    *config.Config
	client  func(events.Deployment) (*gg.Client, error)
	sources map[string]*marker.DB // those whose rows reach either database, by name

	recorded      []events.Gate
	withLeftovers bool
}

// LeaveOut is for the gates whose rows a [Recording] tells apart, so that their runs stop no repair.
// Only one that copies leftovers still stops for a new run: the operator's word did not cover that.
func (s *Survey) LeaveOut(recorded []events.Gate, withLeftovers bool) {
	s.recorded, s.withLeftovers = recorded, withLeftovers
}

// SurveyMarkers serves a source that is given with no gate. It knows only what the
// marker table shows, and finds nothing if there is none that it may read.
func SurveyMarkers(source *marker.DB) *Survey {
	return &Survey{site: &config.Config{}, sources: map[string]*marker.DB{"": source}}
}

// writers takes a gate that the settings do not describe for one of them, since nothing says what it writes.
func (s *Survey) writers(ctx context.Context) (writers []writer, err error) {
	var journals []journal.Journal
	if s.bus != nil {
		if journals, err = journal.List(ctx, s.bus); err != nil {
			return nil, err
		}
	}
	known := map[events.Gate]bool{}
	include := func(g config.Gate, source *marker.DB) {
		w := writer{Gate: g, source: source}
		deployments := g.Deployments()
		for _, j := range journals {
			if j.Gate == g.Name && !slices.Contains(deployments, j.Deployment) {
				deployments = append(deployments, j.Deployment)
			}
		}
		for _, d := range deployments {
			w.journals = append(w.journals, journal.Of(s.bus, d, g.Name))
		}
		writers, known[g.Name] = append(writers, w), true
	}
	for _, g := range s.site.Gates {
		if known[g.Name] = true; s.sources[g.Source] != nil {
			include(g, s.sources[g.Source])
		}
	}
	for name, source := range s.sources {
		added, err := source.Gates(ctx)
		needsPackage := slices.ContainsFunc(s.site.GatesOf(name), func(g config.Gate) bool { return g.Markers == config.PackageMarkers })
		if err != nil && (needsPackage || !errors.Is(err, marker.ErrNoAccess)) {
			return nil, err
		}
		for g := range added {
			if !known[g] {
				include(config.Gate{Name: g, Markers: config.PackageMarkers}, source)
			}
		}
	}
	for _, j := range journals {
		if !known[j.Gate] {
			include(config.Gate{Name: j.Gate, Markers: config.NoMarkers}, nil)
		}
	}
	return writers, nil
}

// Runs finds what is unsettled now, and all that has ever been left over.
func (s *Survey) Runs(ctx context.Context) (Runs, error) {
	r, writers, err := s.present(ctx)
	for _, w := range writers {
		if slices.Contains(s.recorded, w.Name) {
			continue
		}
		if err == nil {
			err = s.readPast(ctx, w, &r)
		}
		if err == nil && len(r.Unsettled) == 0 && s.hasCapturedStrays(ctx, w) {
			addStrays(&r, w.Name)
		}
	}
	return r, err
}

// Guard returns the check that a repair makes between reading the source and
// committing a write. It fails once any installer has been at work since start.
func (s *Survey) Guard(start Runs) compare.Guard {
	return func(ctx context.Context, _ *compare.TableResult, _ []compare.Key) ([]int, error) {
		s.turn.Lock()
		defer s.turn.Unlock()
		now, _, err := s.present(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether a run has started: %w", err)
		}
		return nil, now.admitSince(start)
	}
}

// present follows a marker's way, from the source to the bus to the journals, so that one under way is seen somewhere.
func (s *Survey) present(ctx context.Context) (Runs, []writer, error) {
	r := Runs{latest: map[events.Gate]string{}}
	writers, err := s.writers(ctx)
	if err != nil {
		return r, nil, err
	}
	for _, w := range writers {
		if !slices.Contains(s.recorded, w.Name) {
			err = s.readPresent(ctx, w, &r)
		} else if s.withLeftovers {
			_, err = s.readMarkers(ctx, w, &Runs{latest: r.latest})
		}
		if err != nil {
			return r, nil, fmt.Errorf("gate %s: %w", w.Name, err)
		}
	}
	return r, writers, nil
}

func (s *Survey) readPresent(ctx context.Context, w writer, r *Runs) (err error) {
	var last *events.Install
	switch w.Markers {
	case config.PackageMarkers:
		last, err = s.readMarkers(ctx, w, r)
	case config.RowMarkers:
		err = s.readRows(ctx, w, r)
	case config.NoMarkers:
	}
	for _, j := range w.journals {
		if err == nil {
			err = readJournal(ctx, j, last, r)
		}
	}
	return err
}

func (s *Survey) readMarkers(ctx context.Context, w writer, r *Runs) (*events.Install, error) {
	last, err := w.source.Last(ctx, w.Name)
	if last == nil {
		return nil, err
	}
	r.latest[w.Name] += fmt.Sprint("marker ", last.Marker.Number)
	sent := last
	if s.bus != nil {
		sent, _, err = s.bus.LastMarker(ctx, w.Name)
	}
	switch {
	case last.Kind == events.Started:
		add(&r.Unsettled, "run %s of gate %s is open on the source", last.Run.Display(), w.Name)
	case sent == nil || sent.Marker.Number < last.Marker.Number:
		add(&r.Unsettled, "run %s of gate %s has ended on the source, and no tailer has announced that", last.Run.Display(), w.Name)
	}
	return last, err
}

// readRows compares the published pattern's rows with what the tailer has made of them.
func (s *Survey) readRows(ctx context.Context, w writer, r *Runs) error {
	rows, err := w.source.Rows(ctx, w.Rows)
	if err != nil {
		return err
	}
	text, tip, err := s.bus.Bookmark(ctx, w.Name)
	var seen struct {
		Rows  map[events.InstallKind]marker.Row
		Phase string
	}
	if err == nil && tip > 0 {
		err = json.Unmarshal(text, &seen)
	}
	slices.SortFunc(rows, func(a, b marker.Row) int { return strings.Compare(string(a.Kind), string(b.Kind)) })
	for _, row := range rows {
		r.latest[w.Name] += fmt.Sprint(row)
		run, old := events.RunID(row.Run).Display(), seen.Rows[row.Kind]
		newest := !slices.ContainsFunc(rows, func(o marker.Row) bool { return o.Time.After(row.Time) })
		switch {
		case tip > 0 && (old.Kind == "" || old.Run != row.Run || !old.Time.Equal(row.Time)):
			add(&r.Unsettled, "run %s of gate %s has a marker row that no tailer has announced", run, w.Name)
		case row.Kind == events.Started && newest && (tip == 0 || seen.Phase == "unannounced"):
			add(&r.Unsettled, "run %s of gate %s is open in the marker rows", run, w.Name)
		case row.Kind == events.RolledBack:
			add(&r.Leftovers, "run %s of gate %s was rolled back", run, w.Name)
		}
	}
	return err
}

// readJournal takes the source's last marker, if the gate has one.
func readJournal(ctx context.Context, j journal.Journal, last *events.Install, r *Runs) error {
	record, err := j.Load(ctx)
	if err != nil || record.Retired {
		return err
	}
	state := record.State
	queued, err := j.Event(ctx, state.Cursor())
	strays := state.SuspectsStrayChanges()
	r.latest[j.Gate] += fmt.Sprint(" ", j.Deployment, state.Cursor(), strays)
	switch {
	case state.Blocked() && state.Open():
		add(&r.Unsettled, "run %s of gate %s is blocked at deployment %s", state.Run().ID.Display(), j.Gate, j.Deployment)
	case state.Open():
		add(&r.Unsettled, "run %s of gate %s is %s at deployment %s", state.Run().ID.Display(), j.Gate, status.PhaseOf(state), j.Deployment)
	case queued != nil:
		add(&r.Unsettled, "run %s of gate %s has an event that deployment %s has yet to take", queued.Install.Run.Display(), j.Gate, j.Deployment)
	case state.Mode() == gate.Fenced && last != nil && state.Marker() < last.Marker.Number:
		add(&r.Unsettled, "run %s of gate %s has a marker that deployment %s has yet to take", last.Run.Display(), j.Gate, j.Deployment)
	}
	if strays {
		addStrays(r, j.Gate)
	}
	return err
}
