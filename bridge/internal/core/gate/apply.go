package gate

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// enterApplying goes with a release's first start call. From here on the
// Replicat's moves are judged by the release, and no longer by the watch.
func (p *pass) enterApplying() {
	p.Stage, p.Run.CheckedStop = Applying, p.Trail.LastStop
}

// progressEvery is how often a long release records its position.
const progressEvery = 5 * time.Second

// waitForApply waits for a Replicat that runs.
func (p *pass) waitForApply() *Step {
	at, last := p.status(Replicat).Position, p.Run.Progress
	if at != nil && *at != last.Position && p.since(p.Call.At) >= slowestPoll && p.since(last.At) >= progressEvery {
		p.Run.Progress = Progress{Position: *at, At: p.seen.Now}
	}
	return p.waitForProcess(Replicat, "%s to apply the run")
}

// abendSince finds a life that ended on anything but a barrier or a stop.
func (p *pass) abendSince(stop ReplicatStop, lives []gg.Life) *Problem {
	for _, life := range slices.Backward(lives) {
		if len(life.Errors) > 0 {
			return new(problem(events.Abended, "%s abended in the release: %s", p.spec.Replicat, mainError(life.Errors)).withDetail(life.Errors...))
		}
	}
	status := p.status(Replicat)
	if len(lives) > 0 && status.State == gg.Abended && !lives[len(lives)-1].Barrier && !status.LastStarted.Equal(stop.LastStarted) {
		return new(problem(events.Abended, "%s abended in the release, and its report does not say why", p.spec.Replicat))
	}
	return nil
}

var tableName = regexp.MustCompile(`\b[A-Z][A-Z0-9_$#]*\.[A-Z]`)

// mainError is the first report line that names a table, or else the first, without its time and severity.
func mainError(lines []string) string {
	line := lines[max(slices.IndexFunc(lines, tableName.MatchString), 0)]
	return strings.Join(strings.Fields(line[max(strings.Index(line, "OGG-"), 0):]), " ")
}
