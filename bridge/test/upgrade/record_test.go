package upgrade

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

const stateHeader = "Ebrgate-State"

var processName = regexp.MustCompile(`EBR\w+`)

// A record is what the tests read of a stored state. Of a later format they read only its number.
type record struct {
	Format  int
	Mode    string
	Waiting string
	Run     struct {
		Phase               string
		Rebuilding, Drained bool
		Progress, Judged    *struct{}
	}
	Last struct {
		Kind    string
		Partial bool
	}
	Block struct {
		Cause        string
		Sticky, Told bool
	}
	Alerts []struct{ Cause string }
	Call   struct {
		Verb    string
		Process json.RawMessage
		Open    bool
	}
	Resolution struct{ Action string }
	Tally      *struct{}
	Orphan     string
	Inherited  bool

	text []byte
}

func decodeRecord(header string) (r record, err error) {
	if r.text, err = base64.StdEncoding.DecodeString(header); err != nil {
		return r, err
	}
	var version struct{ Format int }
	if err := json.Unmarshal(r.text, &version); err != nil || version.Format != firstFormat {
		return record{Format: version.Format, text: r.text}, err
	}
	return r, json.Unmarshal(r.text, &r)
}

// traits say where a gate stands, in the words that the scenarios use.
func (r record) traits() []string {
	var traits []string
	add := func(when bool, words ...string) {
		if when {
			traits = append(traits, strings.Join(words, " "))
		}
	}
	idle := r.Run.Phase == ""
	add(idle, "idle")
	add(idle && r.Last.Kind == "", "before any run")
	add(idle && r.Last.Kind != "", "last run", r.Last.Kind)
	add(idle && r.Last.Partial, "in part")
	add(!idle, r.Run.Phase)
	add(r.Run.Rebuilding, "rebuilding")
	add(r.Run.Drained, "drained")
	add(r.Call.Verb != "", "call", r.Call.Verb, processName.FindString(string(r.Call.Process)))
	add(r.Call.Open, "call open")
	add(r.Block.Told, "blocked", r.Block.Cause)
	add(r.Block.Sticky, "needs an operator")
	add(r.Resolution.Action != "", "resolved", r.Resolution.Action)
	add(idle && r.Tally != nil, "tallied")
	add(r.Orphan != "", "orphan")
	add(r.Inherited, "inherited")
	add(strings.HasPrefix(r.Waiting, "GoldenGate to answer"), "unanswered")
	add(r.Run.Progress != nil, "applying")
	for _, alert := range r.Alerts {
		add(true, "alert", alert.Cause)
	}
	return traits
}

func (r record) String() string { return strings.Join(r.traits(), ", ") }

// keyPaths lists the keys of a JSON object and of those inside it, such as "run.window.user".
func keyPaths(text []byte) (paths []string) {
	var object map[string]json.RawMessage
	_ = json.Unmarshal(text, &object) // any other value has no keys
	for _, key := range slices.Sorted(maps.Keys(object)) {
		paths = append(paths, key)
		for _, inner := range keyPaths(object[key]) {
			paths = append(paths, key+"."+inner)
		}
	}
	return paths
}

// shows returns an error unless the first release wrote the record and it has each of some traits.
func (r record) shows(traits ...string) error {
	has := r.traits()
	if r.Format != firstFormat || slices.ContainsFunc(traits, func(trait string) bool { return !slices.Contains(has, trait) }) {
		return fmt.Errorf("want a record of format %d that shows %q, got %s", firstFormat, traits, r.text)
	}
	return nil
}

// journal returns all of the gate's records, oldest first.
func (u *upgrade) journal() []record {
	u.t.Helper()
	stream, err := u.JetStream.Stream(u.t.Context(), events.OutcomeStream)
	testkit.OK(u.t, err)
	for {
		msg, err := stream.GetMsg(u.t.Context(), uint64(len(u.records)+1))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return u.records
		}
		testkit.OK(u.t, err)
		r, err := decodeRecord(msg.Header.Get(stateHeader))
		testkit.OK(u.t, err)
		u.records = append(u.records, r)
	}
}

func (u *upgrade) lastRecord() record {
	u.t.Helper()
	records := u.journal()
	return records[len(records)-1]
}

func (u *upgrade) awaitRecord(traits ...string) {
	u.t.Helper()
	testkit.Eventually(u.t, func() error { return u.lastRecord().shows(traits...) })
}
