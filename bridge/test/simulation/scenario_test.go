package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

var rewrite = flag.Bool("rewrite", false, "write the transcripts in testdata/stages anew")

// A scenario is a script in which each move is followed by its transcript, indented.
const transcriptIndent = "    "

// transcribe plays a scenario, and returns it with the transcripts as they now are.
func (b *bench) transcribe(t *testing.T, scenario string) (*history, string) {
	var h *history
	var out strings.Builder
	for line := range strings.Lines(scenario) {
		if strings.HasPrefix(line, transcriptIndent) {
			continue
		}
		out.WriteString(line)
		if h == nil {
			if s := testkit.Must(parse(line)); s.mode != "" {
				h = b.begin(s.mode, func(at time.Duration, what string) {
					if !strings.HasPrefix(what, "== ") { // the move itself
						fmt.Fprintf(&out, "%s%3.0fs  %s\n", transcriptIndent, at.Seconds(), what)
					}
				})
			}
			continue
		}
		for _, step := range testkit.Must(parse(string(h.spec.Mode) + "\n" + line)).steps {
			if !step.possible(h) {
				t.Errorf("%q is not possible here", step)
			}
			h.take(step)
		}
	}
	return h, out.String()
}

// drawnTransitions reads the arrows of the manual's diagram.
func drawnTransitions() map[transition]bool {
	page := testkit.Must(os.ReadFile(testkit.RepoPath("docs/guarantees.md")))
	stage := func(name []byte) gate.Stage { return gate.Stage(strings.ReplaceAll(string(name), "_", "-")) }
	drawn := map[transition]bool{}
	for _, arrow := range regexp.MustCompile(`(?m)^ +(\w+) --> (\w+)`).FindAllSubmatch(page, -1) {
		drawn[transition{stage(arrow[1]), stage(arrow[2])}] = true
	}
	return drawn
}

func TestScenarios(t *testing.T) {
	b := newBench()
	defer b.Close()
	played := map[transition]bool{}
	for _, file := range testkit.Must(filepath.Glob("testdata/stages/*.txt")) {
		want := string(testkit.Must(os.ReadFile(file)))
		h, got := b.transcribe(t, want)
		maps.Copy(played, h.tally.transitions)
		h.end()
		t.Run(filepath.Base(file), func(t *testing.T) {
			if h.failure != nil {
				t.Error(h.failure)
			}
			if *rewrite {
				testkit.OK(t, os.WriteFile(file, []byte(got), 0o644))
			} else {
				testkit.Equal(t, got, want, "the transcript; -rewrite accepts it")
			}
		})
	}
	for arrow := range drawnTransitions() {
		if !played[arrow] {
			t.Errorf("no scenario goes from %s to %s", arrow.from, arrow.to)
		}
	}
}
