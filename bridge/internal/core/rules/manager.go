package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// Matches reports whether a pattern with * and ? stands for a process or a trail, in any letter case.
func Matches(pattern, name string) bool {
	return prm.Name{Table: strings.ToUpper(pattern)}.Matches(prm.Name{Table: strings.ToUpper(name)})
}

// checkManagers checks the Manager files beside a gate's, which say what a deployment's profiles and tasks do.
func (g Gate) checkManagers(all processList) {
	for _, m := range all.only(func(p *Process) bool { return p.Kind == "" }) {
		for _, p := range g.installerPath().only(func(p *Process) bool { return p.Site == m.Site }) {
			if slices.Contains(g.Held, p) {
				m.checkManagerStarts(p)
			} else {
				m.checkManagerPurges(p)
			}
		}
	}
}

func (p *Process) checkManagerStarts(held *Process) {
	for _, s := range slices.Concat(p.file.All("AUTOSTART"), p.file.All("AUTORESTART")) {
		if words := s.Args.Words(); len(words) > 1 && words[0] != "EXTRACT" && Matches(words[1], held.Name) {
			p.reportAt(s.Pos, Error, AutoStart,
				fmt.Sprintf("%s covers the held %s, which can then start by itself and apply a held run", s.Keyword, held), "name the other processes one by one")
		}
	}
}

func (p *Process) checkManagerPurges(writer *Process) {
	for _, s := range p.file.All("PURGEOLDEXTRACTS") {
		for _, trail := range writer.trails() {
			if hasAny(s.Args.Words(), "NOUSECHECKPOINTS") && Matches(path.Base(s.Value()), path.Base(trail)) {
				p.reportAt(s.Pos, Error, TaskPurges,
					"the held trail "+trail+" is purged whatever its readers need, which deletes changes that wait for their release", "USECHECKPOINTS in place of NOUSECHECKPOINTS")
			}
		}
	}
}
