package rules

import (
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A difference is how to report the tables that some processes have and others lack.
type difference struct {
	id      ID
	effect  string
	fix     func(prm.Name) string
	lacking processList
}

// reportGaps reports the tables of n that p's entry e selects and the other side lacks.
func (g Gate) reportGaps(p *Process, e *entry, n prm.Name, d difference) {
	if d.lacking.partial() {
		return
	}
	report := func(severity Severity, name prm.Name, format string) {
		p.reportAt(e.Pos, severity, d.id, fmt.Sprintf(format, name, p.Name, d.lacking, d.effect), d.fix(name))
	}
	const absent = "%s is in %s but not in %s, so %s"
	for _, gap := range d.lacking.gaps(p, n) {
		switch {
		case isMarkerSchema(gap.name):
		case gap.certain:
			report(Error, gap.name, absent)
		case g.existing == nil:
			report(CannotVerify, gap.name, "without the database, it is not known whether %s in %s matches a table that is not in %s; if so, %s")
		default:
			before := len(p.findings)
			for table := range g.existing.overlapping(gap.name) {
				if (processList{p}).covers(table.name) && !d.lacking.covers(table.name) && !isMarkerSchema(table.name) {
					report(Error, table.name, absent)
				}
			}
			if len(p.findings) == before {
				report(Warning, gap.name, "a new table that matches %s would be in %s but not in %s, and %s")
			}
		}
	}
}

// checkSameCapture checks that the two paths capture the same tables and rows.
func (g Gate) checkSameCapture() {
	// An Extract that only shares some tables, and does not exclude the user, loses nothing in its others.
	apps := processList(g.AppExtracts).prefer(func(p *Process) bool { return p.LeavesOut(g.User) })
	if g.Extract == nil || len(apps) == 0 {
		return
	}
	appOnly := difference{TableAppOnly, "the installer's changes to it are in neither trail and are lost", func(n prm.Name) string {
		return fmt.Sprintf("in %s: TABLE %s, GETBEFORECOLS %s, %s;", g.Extract.Name, n, ComparedColumns, UserFilter(g.User))
	}, processList{g.Extract}}
	installerOnly := difference{TableInstallerOnly, "the application's changes to it never reach the target, and a release meets rows that are stale or missing", func(n prm.Name) string {
		return fmt.Sprintf("in %s: TABLE %s;", apps[0].Name, n)
	}, g.AppExtracts}
	notPumped := difference{TableNotMapped, "the installer's changes to it never reach the held Replicat and are lost", func(n prm.Name) string {
		return fmt.Sprintf("in %s: TABLE %s;", g.pumps[0].Name, n)
	}, g.pumps}

	for _, p := range apps {
		for _, e := range p.tables.all() {
			g.reportGaps(p, e, e.name, appOnly)
		}
	}
	for _, e := range g.Extract.tables.all() {
		g.reportGaps(g.Extract, e, e.name, installerOnly)
		g.Extract.checkSameRows(e, apps)
		if len(g.pumps) > 0 {
			g.reportGaps(g.Extract, e, e.name, notPumped)
		}
	}
}

// checkSameDelivery checks that each target gets the installer's changes to the
// tables in which it gets the application's.
func (g Gate) checkSameDelivery() {
	for _, r := range g.Held {
		held := processList(g.Held).only(r.sharesDatabase)
		apps := processList(g.AppReplicats).only(r.sharesDatabase)
		if len(apps) == 0 && len(held) == len(g.Held) && len(g.AppReplicats) == 1 {
			apps = g.AppReplicats
		}
		if r == held[0] {
			g.checkAllMapped(held, apps)
		}
		for _, m := range r.tables.all() {
			r.checkSameRows(m, apps)
			g.checkSameTarget(r, m, apps)
		}
	}
}

func (g Gate) checkAllMapped(held, apps processList) {
	if g.Extract == nil {
		return
	}
	notHeld := difference{TableNotMapped, "a release skips the installer's changes to it and they are lost", func(n prm.Name) string {
		return fmt.Sprintf("in %s: MAP %s, TARGET <its table>, COMPARECOLS %s;", held[0].Name, n, ComparedColumns)
	}, held}
	for _, e := range g.Extract.tables.all() {
		if isMarkerSchema(e.name) {
			continue
		}
		if len(apps) == 0 {
			g.reportGaps(g.Extract, e, e.name, notHeld)
			continue
		}
		notApp := difference{TableNotMapped, "the application's changes to it never reach the target, and a release meets rows that are stale or missing", func(n prm.Name) string {
			return fmt.Sprintf("in %s: MAP %s, TARGET <its table>;", apps[0].Name, n)
		}, apps}
		g.checkMappedAlike(e, apps, notHeld)
		g.checkMappedAlike(e, held, notApp)
	}
}

// checkMappedAlike reports the tables of the captured entry that these Replicats map and the other side does not.
func (g Gate) checkMappedAlike(captured *entry, replicats processList, d difference) {
	for _, r := range replicats {
		for _, m := range r.tables.touching(captured.name) {
			if name := narrower(captured.name, m.name); !g.Extract.tables.drops(captured, name) {
				g.reportGaps(r, m, name, d)
			}
		}
	}
}

// checkSameTarget checks that the held Replicat r writes each table of m where an app Replicat does.
func (g Gate) checkSameTarget(r *Process, m *entry, apps processList) {
	for _, app := range apps {
		for _, twin := range app.tables.touching(m.name) {
			name := narrower(m.name, twin.name)
			if g.Extract != nil && !(processList{g.Extract}).touches(name) {
				continue
			}
			ours, theirs := m.Target.Resolve(name), twin.Target.Resolve(name)
			if !apps.writes(name, ours) && !processList(g.Held).writes(name, theirs) {
				r.reportAt(m.Pos, Error, TargetDiffers,
					fmt.Sprintf("%s goes to %s here but to %s in %s, so a release changes the wrong table", name, ours, theirs, app.Name),
					fmt.Sprintf("MAP %s, TARGET %s, COMPARECOLS %s;", name, theirs, ComparedColumns))
			}
		}
	}
}

func (s processList) writes(source, target prm.Name) bool {
	return slices.ContainsFunc(s, func(p *Process) bool {
		return slices.ContainsFunc(p.tables.covering(source), func(m *entry) bool { return m.Target.Resolve(source).Matches(target) })
	})
}

// checkConfiguredTables checks that the tables which the settings list are captured at all.
func (g Gate) checkConfiguredTables() {
	if g.Extract == nil || g.Extract.partial {
		return
	}
	for _, n := range g.Tables {
		if !(processList{g.Extract}).touches(n) && !processList(g.AppExtracts).touches(n) {
			g.Extract.report(Error, TableAppOnly,
				fmt.Sprintf("the settings list %s, which neither path captures, so no change to it reaches the target", n),
				fmt.Sprintf("TABLE %s, %s;", n, UserFilter(g.User)))
		}
	}
}
