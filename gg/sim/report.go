package sim

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// The message codes that are used in more than one place.
const (
	codeOCI          = "OGG-00664"
	codeInfo         = "OGG-08100"
	codeBadParameter = "OGG-10141"
	codeBadBody      = "OGG-12018"
	codeNoItem       = "OGG-12029"
	codeNoAlias      = "OGG-15409"
	codeMapping      = "OGG-01296"
)

// keptReports is NAME.rpt and NAME0.rpt to NAME9.rpt.
const keptReports = 11

// A message is a line of a report, or an entry of a reply's messages.
type message struct{ severity, code, text string }

func info(code, format string, args ...any) message {
	return message{"INFO", code, fmt.Sprintf(format, args...)}
}

func warning(code, format string, args ...any) message {
	return message{"WARNING", code, fmt.Sprintf(format, args...)}
}

// failure is an ERROR message, which abends a process or fails a call.
func failure(code, format string, args ...any) message {
	return message{"ERROR", code, fmt.Sprintf(format, args...)}
}

func (m message) Error() string { return m.code + " " + m.text }

func asMessage(err error) message {
	if m, ok := errors.AsType[message](err); ok {
		return m
	}
	return failure(codeOCI, "OCI Error (status = %d-%v).", asOra(err).Number, err)
}

// A life is one execution of a process.
type life struct {
	pid               int
	started, finished time.Time
	end               State // empty while it lasts
	report            []string
	discards          discardFile
	stats             statistics
	lastError         *failedOperation
}

func (g *group) banner() []string {
	stars := strings.Repeat("*", 71)
	lines := []string{
		stars,
		"                 Oracle GoldenGate " + g.kind.program + " for Oracle (simulated)",
		"                 Version " + g.d.version(),
		"",
		"                    Starting at " + g.life.started.Format(time.DateTime),
		stars,
		"",
		fmt.Sprintf("Process id: %d", g.life.pid),
		"",
		stars,
		"**            Running with the following parameters                  **",
		stars,
	}
	return append(append(lines, g.echo...), "")
}

// echoOf is a parameter file as a report shows it.
func echoOf(config []string) []string {
	if strings.Contains(strings.ToUpper(strings.Join(config, " ")), "PASSWORD") {
		return prm.RedactAll(config)
	}
	return config
}

func (g *group) log(m message) {
	line := fmt.Sprintf("%s  %-7s %s  %s", g.d.w.now().Format(time.DateTime), m.severity, m.code, m.text)
	g.life.report = append(g.life.report, line)
}

// reportFiles are the report and the discard file of each life that is kept. The newest life's have no digit.
func (g *group) reportFiles() (files []reportFile) {
	for age, l := range g.lives {
		name := g.name
		if age > 0 {
			name += strconv.Itoa(age - 1)
		}
		files = append(files, reportFile{name + ".rpt", l.report})
		if l.discards.lines != nil {
			files = append(files, reportFile{name + ".dsc", l.discards.lines})
		}
	}
	return files
}

type reportFile struct {
	name  string
	lines []string
}
