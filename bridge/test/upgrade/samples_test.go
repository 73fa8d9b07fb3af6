package upgrade

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// samplesFile gives the gate's own tests states that the first release wrote, without its binary.
const samplesFile = "bridge/internal/core/gate/testdata/format1/states.jsonl"

var updateSamples = flag.Bool("update", false, "rewrite "+samplesFile+" with the states that these tests see")

type sample struct {
	Scenario string          `json:"scenario"`
	State    json.RawMessage `json:"state"`
}

// A sampleSet is the records that the first release wrote, by scenario.
type sampleSet struct {
	mu         sync.Mutex
	byScenario map[string][]record
}

var samples = sampleSet{byScenario: map[string][]record{}}

func (s *sampleSet) add(scenario string, records []record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byScenario[scenario] = records
}

// write keeps each state that has a feature which no earlier one had.
func (s *sampleSet) write() error {
	var lines bytes.Buffer
	encoder, seen := json.NewEncoder(&lines), map[string]bool{}
	for _, scenario := range slices.Sorted(maps.Keys(s.byScenario)) {
		for _, r := range s.byScenario[scenario] {
			known := len(seen)
			for _, feature := range r.features() {
				seen[feature] = true
			}
			if len(seen) == known {
				continue
			}
			if err := encoder.Encode(sample{scenario, r.anonymous()}); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(testkit.RepoPath(samplesFile), lines.Bytes(), 0o600)
}

// features are a record's stage and each of its traits and keys, all for its mode.
func (r record) features() []string {
	stage := fmt.Sprint(r.Run.Phase, "/", r.Block.Cause, "/", r.Block.Sticky, "/", r.Resolution.Action, "/", r.Run.Judged != nil)
	features := slices.Concat([]string{stage}, r.traits(), keyPaths(r.text))
	for i := range features {
		features[i] = r.Mode + " " + features[i]
	}
	return features
}

var (
	ownerHost = regexp.MustCompile(`"owner":"[^/"]*/`)
	account   = regexp.MustCompile(`"by":"[^"]*"`)
)

// anonymous is the state's text without the names of this machine and its user.
func (r record) anonymous() []byte {
	return account.ReplaceAll(ownerHost.ReplaceAll(r.text, []byte(`"owner":"host/`)), []byte(`"by":"dba@host"`))
}
