package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
)

// path names the processes and trails of one path of a source. It also returns each target's section.
func (l *loader) path(owner string, s *section, shared Path, extract, replicat, trail setting) (_ Path, sections []*section) {
	extract, replicat, trail = s.text("extract").or(extract), s.text("replicat").or(replicat), s.text("trail").or(trail)
	p := shared
	p.Extract = l.process(owner, p.Deployment, gg.Extract, extract)
	p.Trail = l.trail(owner, p.Deployment, trail)

	targets := s.get("targets")
	overrides := map[events.Deployment]node{}
	for _, e := range targets.named(maxDeployments) {
		name := events.Deployment(e.key.text)
		if _, ok := shared.Target(name); !ok && len(shared.Targets) > 0 {
			l.fail(e.key, "is not a target of the source; every path of a source goes to the targets listed there")
		}
		overrides[name] = e.node
	}

	p.Targets = slices.Clone(shared.Targets)
	for i := range p.Targets {
		t := &p.Targets[i]
		n, ok := overrides[t.Deployment]
		if !ok {
			n = node{doc: s.doc, at: targets.below(string(t.Deployment), targets.at.line)}
		}
		o := n.section()
		sections = append(sections, o)
		named := o.text("replicat")
		if !named.given() {
			named = replicat
		}
		t.Replicat = l.process(owner, t.Deployment, gg.Replicat, named)

		remoteTrail, distribution := o.text("trail"), o.text("path")
		if t.Deployment == p.Deployment {
			t.Trail = p.Trail
			l.failIfGiven("is only for a target in another deployment than the Extract", remoteTrail, distribution)
			continue
		}
		t.Trail = l.trail(owner, t.Deployment, remoteTrail.orText(p.Trail.Name))
		if p.Extract.Name != "" {
			distribution = distribution.orText(distributionName(p.Extract, t.Deployment))
		}
		t.Distribution = read(l.reader, distribution, parsePathName)
		l.requireUnique(owner, distribution, "distribution path", strings.ToUpper(t.Distribution), scopeName("deployment", p.Deployment))
	}
	return p, sections
}

func distributionName(extract gg.Process, to events.Deployment) string {
	name := strings.NewReplacer("-", "_", "$", "_").Replace(extract.Name + "_" + strings.ToUpper(string(to)))
	return fmt.Sprintf("%.32s", strings.TrimLeft(name, "_"))
}

func (l *loader) process(owner string, in events.Deployment, kind gg.Kind, s setting) gg.Process {
	name := read(l.reader, s, parseProcessName)
	l.requireUnique(owner, s, "process", name, scopeName("deployment", in)) // Extracts and Replicats share their names
	return gg.Process{Kind: kind, Name: name}
}

// trail claims a trail by name alone: two spellings may be one directory, and
// some file systems ignore case.
func (l *loader) trail(owner string, in events.Deployment, s setting) gg.Trail {
	t := read(l.reader, s, parseTrail)
	l.requireUnique(owner, s, "trail", strings.ToLower(t.Name), scopeName("deployment", in))
	return t
}

// A firstUse is the first use of something that only one path may use.
type firstUse struct {
	owner string
	at    setting
}

// scopeName names the scope of a claim. It is "" after a mistake in the scope's own name.
func scopeName[S ~string](kind string, name S) string {
	if name == "" {
		return ""
	}
	return kind + " " + string(name)
}

func uniqueThing(what, name, scope string) string {
	return fmt.Sprintf("%s %s of %s", what, name, scope)
}

func (l *loader) requireUnique(owner string, at setting, what, name, scope string) {
	if name == "" || scope == "" {
		return
	}
	thing := uniqueThing(what, name, scope)
	first, taken := l.firstUses[thing]
	if !taken {
		l.firstUses[thing] = firstUse{owner, at}
		return
	}
	where := first.at.name
	if first.at.line > 0 {
		where = fmt.Sprintf("line %d", first.at.line)
	}
	l.fail(at, "%s is already used by %s (%s); give %s its own", thing, first.owner, where, owner)
}
