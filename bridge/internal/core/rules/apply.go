package rules

import (
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// checkHiddenErrors finds what lets the Replicat p carry on past a row that it could not apply.
func (p *Process) checkHiddenErrors(severity Severity, effect string) {
	collisions := func(at prm.Pos) {
		p.reportAt(at, severity, Collisions, "HANDLECOLLISIONS skips or overwrites the rows that conflict, so "+effect, "remove HANDLECOLLISIONS")
	}
	reperror := func(at prm.Pos, args prm.Nodes) {
		if hasAny(args.Words(), "DISCARD", "TRANSDISCARD", "IGNORE", "EXCEPTION", "TRANSEXCEPTION") {
			p.reportAt(at, severity, ErrorsDiscarded, "REPERROR sets aside the rows that fail, so "+effect, "REPERROR (DEFAULT, ABEND)")
		}
	}
	// One after the last MAP counts too: a MAP added below it would be affected unnoticed.
	var pending []prm.Pos
	flush := func() {
		for _, at := range pending {
			collisions(at)
		}
		pending = nil
	}
	for i, s := range p.file.Statements {
		switch s.Keyword {
		case "HANDLECOLLISIONS":
			pending = append(pending, s.Pos)
		case "NOHANDLECOLLISIONS":
			pending = nil
		case "REPERROR":
			reperror(s.Pos, s.Args)
		case "MAP":
			flush()
			for _, o := range s.Options {
				switch o.Name {
				case "HANDLECOLLISIONS":
					collisions(s.Pos)
				case "REPERROR":
					if !parksError(o.Args) || !p.tables.parks(&p.file.Statements[i]) {
						reperror(s.Pos, o.Args)
					}
				}
			}
		}
	}
	flush()
}

// comparesColumns reports whether a MAP notices that a row changed since the source read it.
func comparesColumns(s *prm.Statement) bool {
	o, _ := s.Option("COMPARECOLS")
	words := o.Args.Words()
	i := slices.Index(words, "UPDATE")
	return i >= 0 && i+1 < len(words) && words[i+1] != "KEY"
}

// resolutions lists the words of a MAP's RESOLVECONFLICT clauses, one list for each.
func resolutions(s *prm.Statement) (clauses [][]string) {
	for _, o := range s.Options {
		if o.Name == "RESOLVECONFLICT" {
			clauses = append(clauses, o.Args.Words())
		}
	}
	return clauses
}

func overwrites(resolution []string) bool {
	return slices.Equal(resolution, []string{"UPDATEROWEXISTS", "DEFAULT", "OVERWRITE"})
}

// A delete whose row is already gone loses nothing.
func discards(resolution []string) bool {
	return hasAny(resolution, "IGNORE", "DISCARD") && resolution[0] != "DELETEROWMISSING"
}

func (p *Process) hasConflictRule() bool {
	return slices.ContainsFunc(p.tables.named.entries, func(e *entry) bool { return comparesColumns(e.Statement) })
}

// checkRelease checks that the held Replicat p applies a run whole, or says that it did not.
// The user has chosen that the installer's values win in the overwritten tables.
func (p *Process) checkRelease(overwritten index) {
	p.checkHiddenErrors(Error, "a release could drop rows and look clean")
	for _, s := range slices.Concat(p.file.All("OVERRIDEDUPS"), p.file.All("INSERTMISSINGUPDATES")) {
		p.reportAt(s.Pos, Warning, NoConflictRule,
			s.Keyword+" lets a release undo the application's later insert or delete of a row, with no error", "remove "+s.Keyword)
	}
	for _, e := range p.tables.all() {
		if slices.ContainsFunc(e.Filters, func(f prm.Filter) bool { return mentionsEnv(f.Expr, "CSN") }) {
			p.reportAt(e.Pos, Error, CSNFilter,
				"the Replicat checkpoints past the rows that a filter on the CSN drops, so a later run is lost", "remove the filter")
		}
		if p.tables.parks(e.Statement) { // it has rules of its own
			continue
		}
		if slices.ContainsFunc(resolutions(e.Statement), discards) {
			p.reportAt(e.Pos, Warning, NoConflictRule,
				fmt.Sprintf("conflicts in %s are resolved by IGNORE or DISCARD, so a release drops the installer's change to such a row and looks clean", e.name),
				"remove the RESOLVECONFLICT, or use USEMAX")
		}
		if isMarkerSchema(e.name) || overwritten.covers(e.name) {
			continue
		}
		const effect = "a release may overwrite a value that the application wrote later, with no error"
		switch {
		case !comparesColumns(e.Statement):
			p.reportAt(e.Pos, Warning, NoConflictRule, fmt.Sprintf("%s has no conflict rule for updates, so %s", e.name, effect),
				fmt.Sprintf("MAP %s, TARGET %s, COMPARECOLS %s;", e.name, e.Target, ComparedColumns))
		case slices.ContainsFunc(resolutions(e.Statement), overwrites):
			p.reportAt(e.Pos, Warning, NoConflictRule, fmt.Sprintf("conflicts in %s are resolved by OVERWRITE, so %s", e.name, effect),
				"remove the RESOLVECONFLICT, or use USEMAX")
		}
	}
}

// checkBeforeImages checks that the Extract p writes the old values that the held Replicats compare.
func (p *Process) checkBeforeImages(held processList) {
	if s, ok := p.file.Last("LOGALLSUPCOLS", "NOLOGALLSUPCOLS", "GETUPDATEBEFORES"); p.partial || ok && s.Keyword != "NOLOGALLSUPCOLS" {
		return
	}
	for _, e := range p.tables.all() {
		if _, ok := e.Option("GETBEFORECOLS"); ok || isMarkerSchema(e.name) {
			continue
		}
		for _, r := range held {
			if slices.ContainsFunc(r.tables.touching(e.name), func(m *entry) bool { return comparesColumns(m.Statement) }) {
				p.reportAt(e.Pos, Error, NoBeforeImages,
					fmt.Sprintf("%s compares old values of %s that are not captured, so a release abends half applied (OGG-01920)", r.Name, e.name),
					"add GETBEFORECOLS "+ComparedColumns)
			}
		}
	}
}
