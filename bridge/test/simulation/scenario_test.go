package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

var rewrite = flag.Bool("rewrite", false, "write the transcripts in testdata/stages anew")

// A scenario is a script in which each move is followed by its transcript, indented.
const transcriptIndent = "    "

// transcribe plays a scenario, and returns it with the transcripts as they now are. It notes the transitions that it plays.
func (b *bench) transcribe(t *testing.T, scenario string, played map[transition]bool) (*history, string) {
	var out strings.Builder
	ended := false
	trace := func(at time.Duration, what string) {
		if !strings.HasPrefix(what, "== ") && !ended { // not the move itself
			fmt.Fprintf(&out, "%s%3ds  %s\n", transcriptIndent, at/time.Second, what)
		}
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(scenario)), func(line string) bool { return strings.HasPrefix(line, transcriptIndent) })
	setting := testkit.Must(parse(strings.Join(lines, ""))).setting
	h := b.live(setting, trace, func(h *history) {
		for _, line := range lines {
			if out.WriteString(line); strings.TrimSpace(line) == string(setting) {
				continue
			}
			for _, step := range testkit.Must(parse(string(setting) + "\n" + line)).steps {
				if !step.possible(h) {
					t.Errorf("%q is not possible here", step)
				}
				h.take(step)
			}
		}
		ended = true
		maps.Copy(played, h.tally.transitions)
	})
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
	t.Parallel()
	b := newBench(t)
	played := map[transition]bool{}
	for _, file := range testkit.Must(filepath.Glob("testdata/stages/*.txt")) {
		want := string(testkit.Must(os.ReadFile(file)))
		h, got := b.transcribe(t, want, played)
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
