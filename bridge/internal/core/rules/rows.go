package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// checkSameRows checks that the installer path's entry e carries what the app path carries of the same tables.
func (p *Process) checkSameRows(e *entry, app processList) {
	// Several statements for one table share its rows out among them.
	if isMarkerSchema(e.name) || len(p.tables.covering(e.name)) > 1 {
		return
	}
	for _, q := range app {
		twins := q.tables.touching(e.name)
		for _, twin := range twins {
			if len(twins) == 1 || len(q.tables.covering(twin.name)) <= 1 {
				p.compareEntries(e, q, twin)
			}
		}
	}
}

// compareEntries compares the entry e with its twin in the app path's process q.
func (p *Process) compareEntries(e *entry, q *Process, twin *entry) {
	report := func(severity Severity, format, fix string) {
		p.reportAt(e.Pos, severity, RowsDiffer, fmt.Sprintf(format, narrower(e.name, twin.name), q.Name), fix)
	}
	ours, theirs := e.ignored, twin.ignored
	if ours.inserts && !theirs.inserts || ours.updates && !theirs.updates || ours.deletes && !theirs.deletes {
		report(Error, "inserts, updates or deletes in %s are ignored here but not in %s, so the installer's are lost",
			"remove the IGNOREINSERTS, IGNOREUPDATES or IGNOREDELETES above this line")
	}
	if ours.truncates && !theirs.truncates {
		report(Warning, "a TRUNCATE of %s is carried by %s but not here, so an installer's is lost", "truncate the target's table by hand if an install does")
	}
	if dropsRows(e.Statement) && !dropsRows(twin.Statement) {
		report(Error, "an event action drops the rows of %s here but not in %s, so the installer's are lost", "remove IGNORE and DISCARD from EVENTACTIONS")
	}
	// An Extract's TARGET renames the table in the trail.
	if name := narrower(e.name, twin.name); p.Kind == gg.Extract && !inTrail(e, name).Matches(inTrail(twin, name)) {
		report(Error, "%s has another TARGET in %s, so the two trails give it different names and a release skips it or changes the wrong table", "give both the same TARGET")
	}
	const sameFilter = "give both the same FILTER or WHERE, apart from the user"
	switch conditions := rowConditions(e.Statement); conditions {
	case rowConditions(twin.Statement):
	case "":
		report(Warning, "the rows of %s are filtered differently in %s, so the installer's changes to rows that the app path leaves out reach the target", sameFilter)
	default:
		report(CannotVerify, "the rows of %s are filtered differently in %s, so the installer's changes to any row that fails the filter here are lost", sameFilter)
	}
	const sameColumns = "give both the same COLS or COLSEXCEPT"
	switch ours, theirs := columnsOf(e.Statement), columnsOf(twin.Statement); {
	case ours.lacksSomeOf(theirs):
		report(Error, "columns of %s are left out here but not in %s, so the installer's values in them are lost", sameColumns)
	case theirs.lacksSomeOf(ours):
		report(Warning, "columns of %s are left out in %s but not here, so the installer's values in them reach the target", sameColumns)
	}
	if columnMap(e.Statement) != columnMap(twin.Statement) {
		report(Warning, "the columns of %s are mapped differently in %s, so a release may write values to other columns or leave them out", "give both the same COLMAP")
	}
}

func inTrail(e *entry, name prm.Name) prm.Name {
	if e.Target == (prm.Name{}) {
		return name
	}
	return e.Target.Resolve(name)
}

func dropsRows(s *prm.Statement) bool { return hasAny(eventActions(s), "IGNORE", "DISCARD") }

// columnMap spells the entries of a COLMAP in one way. USEDEFAULTS alone is as good as no COLMAP.
func columnMap(s *prm.Statement) string {
	o, _ := s.Option("COLMAP")
	var entries []string
	for _, part := range o.Args.Split() {
		if !part[0].Is("USEDEFAULTS") {
			entries = append(entries, strings.ToUpper(part.String()))
		}
	}
	slices.Sort(entries)
	return strings.Join(entries, ", ")
}

// columns are those that a TABLE captures: only the named ones, or all but them.
type columns struct {
	only  bool
	named []string
}

func columnsOf(s *prm.Statement) columns {
	o, only := s.Option("COLS")
	if !only {
		o, _ = s.Option("COLSEXCEPT")
	}
	c := columns{only: only}
	for _, column := range o.Args.Split() {
		c.named = append(c.named, prm.Fold(column.First()))
	}
	return c
}

func (c columns) has(name string) bool { return slices.Contains(c.named, name) == c.only }

// lacksSomeOf counts the columns that neither names too, such as one that an install adds.
func (c columns) lacksSomeOf(other columns) bool {
	return c.only && !other.only ||
		slices.ContainsFunc(slices.Concat(c.named, other.named), func(name string) bool { return other.has(name) && !c.has(name) })
}
