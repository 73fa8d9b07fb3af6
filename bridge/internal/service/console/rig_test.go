package console_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/journal"
	"github.com/ebrgate/ebrgate/bridge/internal/service/console"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
)

// A rig is a console on a real bus, whose journals the test writes.
type rig struct {
	t    testing.TB
	nats *bustest.Server
	bus  *bus.Bus

	console *console.Console
	stop    func()
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, nats: bustest.Start(t)}
	r.bus = r.nats.Connect()
	return r
}

// serve starts the console, with variables given as pairs of name and value.
func (r *rig) serve(pairs ...string) {
	vars := map[string]string{"EBRGATE_CONSOLE_ADDR": "127.0.0.1:0"}
	for i := 0; i < len(pairs); i += 2 {
		vars[pairs[i]] = pairs[i+1]
	}
	c := testkit.Must(console.Listen(console.Options{
		Console: testkit.Must(config.NewEnv(vars).Console()), Bus: r.nats.Connect(),
		Log: testkit.Log(r.t), Pause: 20 * time.Millisecond,
	}))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx) }()
	r.console, r.stop = c, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(r.stop)
}

type answer struct {
	code   int
	header http.Header
	body   string
}

func (r *rig) ask(path string, prepare func(*http.Request)) answer {
	request := testkit.Must(http.NewRequest(http.MethodGet, r.console.URL()+path, nil))
	prepare(request)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(testkit.Must(io.ReadAll(response.Body)))}
}

func (r *rig) get(path string) answer { return r.ask(path, func(*http.Request) {}) }

var tags = regexp.MustCompile(`<[^>]*>`)

// text is what a reader sees.
func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(a.body, " "))), " ")
}

// shows waits for a page to hold some texts, in their order.
func (r *rig) shows(path string, texts ...string) answer {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		page, missing := r.get(path), ""
		rest := page.text()
		for _, text := range texts {
			var found bool
			if _, rest, found = strings.Cut(rest, text); !found {
				missing = text
				break
			}
		}
		if missing == "" {
			return page
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("/%s lacks %q, or has it too early:\n%s", path, missing, page.text())
		}
	}
}

// A fakeJournal stands in for one gate's actuator.
type fakeJournal struct {
	journal.Journal
	gate.State
	t   testing.TB
	seq uint64
}

func (r *rig) join(d events.Deployment, g events.Gate) *fakeJournal {
	j := &fakeJournal{Journal: journal.Of(r.bus, d, g), t: r.t, State: gate.State{Format: gate.Format, Mode: gate.Fenced, Joined: time.Now()}}
	return j.store(journal.Entry{})
}

func (j *fakeJournal) store(e journal.Entry) *fakeJournal {
	e.State = j.State
	j.seq = testkit.Must(j.Append(j.t.Context(), j.seq, e))
	return j
}

func (j *fakeJournal) outcome(kind events.OutcomeKind, p gate.Problem) *events.Outcome {
	j.Outcomes++
	return &events.Outcome{
		ID: fmt.Sprint(j.Outcomes), Kind: kind, Time: time.Now(), Gate: j.Gate, Deployment: j.Deployment,
		Run: j.Run.ID, Window: j.Run.Window, Cause: p.Cause, Reason: p.Reason, Detail: p.Detail,
	}
}

func (j *fakeJournal) hold(run events.RunID) *fakeJournal {
	j.Run = gate.Run{ID: run, Phase: gate.Held, Held: true, Since: time.Now(), Window: events.Window{
		User: "CREW_INSTALL", Edition: "V2", StartSCN: 4100, StartedAt: time.Now(),
	}}
	return j.store(journal.Entry{Outcome: j.outcome(events.Held, gate.Problem{})})
}

func (j *fakeJournal) end(phase gate.Phase) *fakeJournal {
	j.Run.Phase, j.Run.Window.EndSCN, j.Run.Window.EndedAt = phase, 4200, time.Now()
	return j.store(journal.Entry{})
}

// open is the start call of a release.
func (j *fakeJournal) open() *fakeJournal {
	j.Run.Judged.Known = true
	return j.store(journal.Entry{})
}

func (j *fakeJournal) block(p gate.Problem) *fakeJournal {
	j.Block = gate.Block{Problem: p, Since: time.Now(), Sticky: true}
	return j.store(journal.Entry{Outcome: j.outcome(events.Blocked, p)})
}

func (j *fakeJournal) alert(p gate.Problem) *fakeJournal {
	j.Alerts = append(j.Alerts, p)
	return j.store(journal.Entry{Outcome: j.outcome(events.Alert, p)})
}

func (j *fakeJournal) skip(by, reason string) *fakeJournal {
	j.Block, j.Run.Skipping = gate.Block{}, true
	return j.store(journal.Entry{Ruling: &journal.Ruling{Run: j.Run.ID, Resolution: events.Resolution{Action: events.Skip, By: by, Reason: reason}}})
}

func (j *fakeJournal) settle(kind events.OutcomeKind) *fakeJournal {
	o := j.outcome(kind, gate.Problem{})
	o.Partial = j.Run.Skipping
	j.Last, j.Run = gate.Settled{Run: j.Run.ID, Kind: kind, At: o.Time}, gate.Run{}
	return j.store(journal.Entry{Outcome: o})
}

var conflict = gate.Problem{
	Cause: events.Abended, Reason: "EBRINSR abended in the release: OGG-01296 Error mapping from CREW.ROSTER to CREW.ROSTER.",
	Detail: []string{"ERROR OGG-01296 Error mapping from CREW.ROSTER to CREW.ROSTER."},
}

// markup is a run id, a reason or a line that would act on a careless page.
const markup = `</code><img src=x onerror="document.title=1">&amp;'{{.}}` + "\u202e"

func marked() gate.Problem {
	return gate.Problem{Cause: events.Cause(markup), Reason: markup, Detail: []string{markup, strings.Repeat("W", 600)}}
}
