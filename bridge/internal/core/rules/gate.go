package rules

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// A Gate is the processes of one gate, as far as they are at hand.
type Gate struct {
	Name   string
	User   string // as the database spells it; if empty, the one that the filters name
	Fenced bool

	Extract      *Process // the installer's
	Held         []*Process
	AppExtracts  []*Process
	AppReplicats []*Process

	Tables      []prm.Name  // that the settings list
	Overwritten []prm.Name  // those whose conflict rule is that the installer wins
	Dictionary  *Dictionary // of the source database; nil if it was not read

	inferred bool
	pumps    side   // that pass the installer's trail on
	existing *index // the dictionary's tables; nil if they are not known
}

// A Report is what was checked and what was found.
type Report struct {
	Gates    []Summary `json:"gates"`
	Findings []Finding `json:"findings"`
}

// A Summary says which processes were taken to make up a gate.
type Summary struct {
	Gate      string   `json:"gate,omitempty"`
	User      string   `json:"user"`
	Fenced    bool     `json:"fenced"`
	Inferred  bool     `json:"inferred"` // from the files, and not taken from the settings
	App       []string `json:"app"`
	Installer []string `json:"installer"`
}

// Set checks processes as a whole. The known gates come from the settings; the
// parts of the processes that they leave out are inferred.
func Set(processes []*Process, known []Gate) Report {
	all := side(processes)
	for _, p := range all {
		p.wellFormed()
	}
	gates := inferGates(all, known)
	loops(all)
	trails(all, gates)
	report, checked := Report{Gates: []Summary{}}, all
	for _, g := range gates {
		g.check()
		g.managed(all)
		report.Gates, checked = append(report.Gates, g.summary()), slices.Concat(checked, g.installerPath(), g.appPath())
	}
	report.Findings = takeFindings(checked...)
	return report
}

// wellFormed applies the rules that hold whatever part the process plays.
func (p *Process) wellFormed() {
	if p.Kind == "" && p.refusal == nil {
		p.notAProcess()
		return
	}
	p.unread(p.file.Problems)
	p.unknownWords()
	p.desupported()
	if p.captures() {
		p.tagSyntax()
	}
}

func (p *Process) notAProcess() {
	isLibrary := p.file.Macros > 0 && len(p.file.Statements)+len(p.file.Problems) == 0
	if isLibrary || p.has("PORT", "GGSCHEMA", "DEFSFILE", "COMMAND") || p.has("CHECKPOINTTABLE") && !p.has("MAP") {
		p.report(Note, NotAProcess, "not the file of an Extract or a Replicat, so only what it starts and purges was checked", "")
		return
	}
	p.report(CannotVerify, NotAProcess,
		"the file has no EXTRACT or REPLICAT line and no other file obeys it, so its part in a gate is not known", "add the line, or leave the file out")
}

func (g Gate) check() {
	if g.Dictionary != nil {
		g.existing = new(indexOf(slices.Collect(maps.Keys(g.Dictionary.Tables))))
	}
	name := cmp.Or(g.Name, "default")
	if x := g.Extract; x != nil {
		before := len(x.findings)
		x.isolates(name, g.User, g.Fenced)
		x.includeTags(!Has(x.findings[before:], Error), "add to each TABLE: "+UserFilter(g.User))
		x.beforeImages(g.Held)
	}
	for _, p := range g.AppExtracts {
		if g.User != "" {
			p.userExcluded(g.User)
		}
		p.untaggedKept()
		p.includeTags(p.LeavesOut(g.User), ExcludeUser("", cmp.Or(g.User, "INSTALL_USER")))
		p.markersLeftOut(g.Fenced, MarkersInAppPath, "the app path captures markers and barriers, which on a target look like new runs")
	}
	overwritten := indexOf(g.Overwritten)
	for _, p := range g.Held {
		p.holds(name, g.Fenced)
		p.releases(overwritten)
	}
	for _, p := range g.AppReplicats {
		p.errorsHidden(Warning, "an application change to a row that is still held is dropped unnoticed")
	}
	for _, p := range slices.Concat(g.Held, g.AppReplicats) {
		if !g.Fenced || !slices.Contains(g.Held, p) {
			p.markersLeftOut(false, MarkersMapped, markersMapped)
		}
	}
	g.sameCapture()
	g.sameDelivery()
	g.configuredTables()
	g.ddlRoutes()
	g.inDatabase()
	g.modeHint()
}

// modeHint explains the errors of a plain gate that the settings call fenced, which is their default.
func (g Gate) modeHint() {
	if !g.Fenced || g.Extract == nil || g.installerPath().partial() || slices.ContainsFunc(g.installerPath(), (*Process).namesMarkers) {
		return
	}
	g.Extract.report(Note, GateMode,
		"the settings make this gate fenced, but its processes have nothing of a fenced gate", "to keep them as they are, set EBRGATE_MODE=plain")
}

func (g Gate) installerPath() side {
	if g.Extract == nil {
		return g.Held
	}
	return slices.Concat(side{g.Extract}, g.pumps, g.Held)
}

func (g Gate) appPath() side { return slices.Concat(g.AppExtracts, g.AppReplicats) }

func (g Gate) summary() Summary {
	return Summary{g.Name, g.User, g.Fenced, g.inferred, g.appPath().names(), g.installerPath().names()}
}

// trails lists the trails that a process writes or, if it is live, reads.
func (p *Process) trails() []string {
	var trails []string
	if p.live != nil {
		// The Admin API spells one directory in several ways, so only the names are compared.
		trails = append(trails, strings.ToLower(p.live.Trail.Name))
		for _, other := range p.live.OtherTrails {
			trails = append(trails, strings.ToLower(other.Name))
		}
		return slices.DeleteFunc(trails, func(name string) bool { return name == "" })
	}
	for _, s := range p.file.All("EXTTRAIL") {
		if !s.Unresolved {
			trails = append(trails, strings.TrimPrefix(strings.ToLower(prm.Fold(s.Value())), "./"))
		}
	}
	return trails
}

// trails checks that the held trail is written and read by its own gate alone.
func trails(all side, gates []Gate) {
	for _, g := range gates {
		for _, p := range g.installerPath() {
			for _, q := range all.only(func(q *Process) bool { return q.Site == p.Site && !slices.Contains(g.installerPath(), q) }) {
				if p.sharesTrail(q) && (q.Kind == gg.Replicat || q.captures()) {
					q.report(Error, TrailMixed,
						fmt.Sprintf("%s uses the held trail of the installer path, so changes that are to be held are mixed with others or applied at once", q.Name),
						"give the installer path a trail of its own")
				}
			}
		}
		if x := g.Extract; x != nil && x.live != nil {
			for _, r := range g.Held {
				if r.Site == x.Site && !r.sharesTrail(x) {
					r.report(Error, TrailMixed,
						fmt.Sprintf("the held Replicat does not read the trail that %s writes, so a release applies nothing of the run", x.Name),
						"create the Replicat on the trail "+x.live.Trail.Name)
				}
			}
		}
	}
}

func (p *Process) sharesTrail(q *Process) bool {
	if p.live != nil && q.live != nil && p.live.Trail.Path != "" && q.live.Trail.Path != "" &&
		path.Base(p.live.Trail.Path) != path.Base(q.live.Trail.Path) {
		return false
	}
	// Files of two regions may lie in one directory, and then only their logins tell them apart.
	return (p.live != nil || p.login == q.login) && hasAny(p.trails(), q.trails()...)
}
