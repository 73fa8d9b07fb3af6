package gate

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// abend is the problem of a Replicat that ended on anything but a barrier or a stop.
func (d *decision) abend(was Mark, fresh []gg.Life) *Problem {
	status := d.of(Replicat).Status
	for _, life := range slices.Backward(fresh) {
		if len(life.Errors) > 0 {
			return new(problem(events.Abended, "%s abended in the release: %s", d.spec.Replicat, gist(life.Errors)).with(life.Errors...))
		}
	}
	if len(fresh) > 0 && status.State == gg.Abended && !fresh[len(fresh)-1].Barrier && !status.LastStarted.Equal(was.LastStarted) {
		return new(problem(events.Abended, "%s abended in the release, and its report does not say why", d.spec.Replicat))
	}
	return nil
}

var tableName = regexp.MustCompile(`\b[A-Z][A-Z0-9_$#]*\.[A-Z]`)

// gist is the first report line that names a table, or else the first, without its time and severity.
func gist(lines []string) string {
	line := lines[max(slices.IndexFunc(lines, tableName.MatchString), 0)]
	return strings.Join(strings.Fields(line[max(strings.Index(line, "OGG-"), 0):]), " ")
}

// progressEvery is how often a long release records its position.
const progressEvery = 5 * time.Second

// applying waits for a Replicat that runs.
func (d *decision) applying() *Step {
	now, at := d.seen.Now, d.of(Replicat).Status.Position
	if at != nil && *at != d.Run.Progress.Position && now.Sub(d.Call.At) >= slowestPoll && now.Sub(d.Run.Progress.At) >= progressEvery {
		d.Run.Progress = Progress{Position: *at, At: now}
	}
	return d.await(d.spec.Replicat.String() + " to apply the run")
}
