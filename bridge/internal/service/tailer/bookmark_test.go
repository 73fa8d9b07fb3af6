package tailer

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

// A table is the three rows, and a tailer that is restarted before every poll.
type table struct {
	t        *testing.T
	rows     map[events.InstallKind]marker.Row
	clock    time.Time
	bookmark []byte
}

func newTable(t *testing.T) *table {
	return &table{t: t, rows: map[events.InstallKind]marker.Row{}, clock: time.Date(2027, 1, 1, 22, 0, 0, 0, time.UTC)}
}

var letters = map[byte]events.InstallKind{'S': events.Started, 'C': events.Completed, 'R': events.RolledBack}

// merge takes S, C or R. After it, "=" keeps the clock, "<" sets it back, "0"
// writes a null time, and any other text is the run id in place of RUN_001.
func (tb *table) merge(word string) {
	row := marker.Row{Kind: letters[word[0]], Run: "RUN_001"}
	switch rest := word[1:]; rest {
	case "=", "0":
	case "<":
		tb.clock = tb.clock.Add(-time.Hour)
	default:
		tb.clock = tb.clock.Add(time.Microsecond)
		if rest != "" {
			row.Run = rest
		}
	}
	if word[1:] != "0" {
		row.Time = tb.clock
	}
	tb.rows[row.Kind] = row
}

func (tb *table) poll() (installs []events.Install) {
	rows := slices.Collect(maps.Values(tb.rows))
	mark := baseline(rows)
	var err error
	if tb.bookmark != nil {
		mark = bookmark{}
		err = json.Unmarshal(tb.bookmark, &mark)
	}
	if err == nil && len(mark.changed(rows)) > 0 {
		mark, installs = mark.toEvents("g", rows)
	}
	if err == nil {
		tb.bookmark, err = json.Marshal(mark)
	}
	for _, e := range installs {
		if err == nil {
			err = e.Validate()
		}
	}
	testkit.OK(tb.t, err)
	return installs
}

// sketch writes events as signs, with ? for a doubt, and numbers the run ids.
func sketch(installs []events.Install) string {
	var (
		runs  []events.RunID
		words []string
	)
	for _, e := range installs {
		if !slices.Contains(runs, e.Run) {
			runs = append(runs, e.Run)
		}
		sign := signs[e.Kind]
		if e.Doubt != "" {
			sign = "?"
		}
		words = append(words, sign+strconv.Itoa(slices.Index(runs, e.Run)+1))
	}
	return strings.Join(words, " ")
}

func TestRowsBecomeRuns(t *testing.T) {
	// A dot is a poll, and x deletes the rows.
	for name, c := range map[string]struct{ script, want string }{
		"the published sequence":           {". S . C . R .", "+1 =1 +2 -2"},
		"and a second time":                {". S . C . R . S . C . R .", "+1 =1 +2 -2 +3 =3 +4 -4"},
		"after a clean-up":                 {". S . C . x . S . C .", "+1 =1 +2 =2"},
		"a rollback with its start":        {". S . R .", "+1 -1"},
		"rollbacks in a row":               {". R . R .", "+1 -1 +2 -2"},
		"old rows":                         {"S C R . .", ""},
		"old rows of one instant":          {"S C= R= . S . C .", "+1 =1"},
		"open at the first start":          {"C S . .", ""},
		"and then completed":               {"C S . C .", "+1 =1"},
		"and then rolled back":             {"S . R .", "+1 -1"},
		"and then abandoned":               {"Sold . S .", "?1"},
		"a repeated start":                 {". S . S . C .", "+1 =1"},
		"complete after rollback":          {". S . R . C .", "+1 -1 =1"},
		"the same between two polls":       {". S . R C .", "+1 -1 =1"},
		"complete of nothing":              {". C .", "=1"},
		"a whole run between two polls":    {". S C .", "+1 =1"},
		"the sequence between two polls":   {". S C R .", "+1 =1 +2 -2"},
		"an overwritten rollback is shown": {". S R S C .", "+1 -1 +2 =2"},
		"an overwritten start":             {". S C S .", "?1"},
		"an overwritten end":               {". S . C S C .", "+1 ?2"},
		"another run starts":               {". S . Sother .", "+1 ?2"},
		"another run completes":            {". S . Cother .", "+1 ?2"},
		"a tie":                            {". S . C R= .", "+1 ?2"},
		"a tie that polls tell apart":      {". S . C= .", "+1 =1"},
		"null times":                       {". S0 C0 .", "?1"},
		"null times that polls tell apart": {". S0 . C0 .", "+1 =1"},
		"the clock goes back":              {". S . C< . S . C .", "+1 ?2 +3 =3"},
		"a complete after a doubt":         {". S C= . C .", "?1 =1"},
		"a rollback after a doubt":         {". S C= . R .", "?1 +2 -2"},
		"awkward ids":                      {". S\x01'é . R\x01'é . R" + strings.Repeat("é", 200) + " .", "+1 -1 +2 -2"},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t)
			var installs []events.Install
			for word := range strings.FieldsSeq(c.script) {
				switch word {
				case ".":
					installs = append(installs, tb.poll()...)
				case "x":
					clear(tb.rows)
				default:
					tb.merge(word)
				}
			}
			if got := sketch(installs); got != c.want {
				t.Errorf("%s gave %q, want %q", c.script, got, c.want)
			}
		})
	}
}

// The actuator settles a run unless another starts in the same append. So, however
// many merges the polls miss, what it settles must hold no run that ended otherwise.
// This tries every four runs with every placing of polls.
func TestMissedMergesNeverSettleWrongly(t *testing.T) {
	runs := []string{"S C", "S . C", "S R", "S . R", "R", "S C .", "S . C .", "S R .", "S . R .", "R ."}
	settled := 0
	for n := range 10_000 {
		history := []string{runs[n%10], runs[n/10%10], runs[n/100%10], runs[n/1000]}
		settled += playHistory(t, history)
	}
	if settled < 10_000 {
		t.Errorf("only %d runs settled, so the gate blocks too readily for this test to show much", settled)
	}
}

func playHistory(t *testing.T, history []string) (settled int) {
	tb := newTable(t)
	tb.poll()
	var trail []events.InstallKind // the last marker of each run that is in the trail
	for _, run := range history {
		trail = append(trail, events.Started)
		for word := range strings.FieldsSeq(run) {
			if word != "." {
				tb.merge(word)
				trail[len(trail)-1] = letters[word[0]]
				continue
			}
			installs := tb.poll()
			if len(installs) == 0 {
				t.Fatalf("%q: a merge went unannounced", history)
			}
			if installs[0].Doubt != "" || strings.Contains(sketch(installs), " +") {
				return settled // the gate is blocked
			}
			if end := installs[len(installs)-1].Kind; end != events.Started {
				if slices.ContainsFunc(trail, func(kind events.InstallKind) bool { return kind != end }) {
					t.Fatalf("%q: %s settles a trail of %v", history, sketch(installs), trail)
				}
				trail = nil
				settled++
			}
		}
	}
	return settled
}
