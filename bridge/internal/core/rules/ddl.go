package rules

import (
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A ddlScope is what an Extract's DDL statement takes.
type ddlScope struct {
	prm.Pos
	on       bool
	editions bool // CREATE and DROP EDITION, which are neither mapped nor unmapped
}

func (p *Process) ddl() ddlScope {
	s, ok := p.file.Last("DDL")
	if !ok || s.Unresolved {
		return ddlScope{}
	}
	scope := ddlScope{Pos: s.Pos, on: len(s.Options) == 0, editions: len(s.Options) == 0}
	var all, editions bool // are excluded
	for rest := s.Options; len(rest) > 0; {
		n := 1 + slices.IndexFunc(rest[1:], func(o prm.Option) bool { return o.Name == "INCLUDE" || o.Name == "EXCLUDE" })
		if n == 0 {
			n = len(rest)
		}
		if clause := rest[1:n]; rest[0].Name == "EXCLUDE" {
			all = all || len(clause) == 1 && clause[0].Name == "ALL"
			editions = editions || len(clause) == 1 && reachesEditions(clause)
		} else {
			scope.on = true
			scope.editions = scope.editions || reachesEditions(clause)
		}
		rest = rest[n:]
	}
	scope.on, scope.editions = scope.on && !all, scope.editions && !editions
	return scope
}

func reachesEditions(clause []prm.Option) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(clause, func(o prm.Option) bool { return o.Name == name })
	}
	for _, o := range clause {
		if o.Name == "OBJTYPE" && !strings.EqualFold(o.Args.First(), "EDITION") {
			return false
		}
	}
	return !has("MAPPED") && !has("UNMAPPED") && (!has("OBJNAME") || has("ALLOWEMPTYOWNER"))
}

// checkDDL checks where DDL goes. No filter applies to it, and only EXCLUDEUSER tells whose it is.
func (g Gate) checkDDL() {
	var installer ddlScope
	if g.Extract != nil {
		installer = g.Extract.ddl()
	}
	inApp := false
	for _, p := range g.AppExtracts {
		scope := p.ddl()
		if !scope.on {
			continue
		}
		inApp = true
		p.checkEditionDDL(scope)
		switch {
		case p.partial || g.User == "":
		case len(p.exclusionsOf(g.User)) == 0:
			p.reportAt(scope.Pos, Error, DDLBypass,
				"DDL is captured and the installer is not excluded by EXCLUDEUSER, so its DDL reaches the target at once and survives a rollback", ExcludeUser("", g.User))
		case !installer.on:
			p.reportAt(scope.Pos, Warning, DDLExcluded,
				"the installer's DDL is excluded with its user and is in neither path; values in a column that the target lacks are lost",
				"run the install's DDL on the target before the run starts")
		}
	}
	const removeDDL = "remove DDL from the installer Extract, and run the install's DDL on the target before the run starts"
	switch {
	case !installer.on:
		return
	case inApp:
		g.Extract.reportAt(installer.Pos, Error, DDLTwice,
			"no filter applies to DDL, so other users' DDL is captured by both paths and applied again at the release", removeDDL)
	default:
		g.Extract.reportAt(installer.Pos, Warning, DDLTwice,
			"no filter applies to DDL, so every user's DDL is held, released or discarded with the run, and the app path loses new columns' values meanwhile", removeDDL)
	}
	g.Extract.checkEditionDDL(installer)
}

func (p *Process) checkEditionDDL(scope ddlScope) {
	if scope.editions {
		return
	}
	p.reportAt(scope.Pos, Warning, DDLEdition,
		"CREATE and DROP EDITION are not mapped objects and are not captured, so DDL in a new edition finds no such edition on the target",
		"DDL INCLUDE MAPPED INCLUDE OBJTYPE 'EDITION'")
}
