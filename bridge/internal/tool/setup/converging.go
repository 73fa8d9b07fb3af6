package setup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// Converging lists the tables that converge, by the name of their source. Each has
// its key, and no wildcard. A table converges for all the gates of its source or for none.
type Converging map[string][]config.Table

// A sourceChoice decides which tables of one source converge. It does no I/O.
type sourceChoice struct {
	*verdicts
	survey
	site   *config.Config
	source config.Source
	gates  []config.Gate
}

// cannotConverge refuses a table, since setup never falls back on another rule by itself.
func (v *verdicts) cannotConverge(t config.Table, why string, args ...any) {
	v.refuse("%s cannot converge: %s, or give the table another rule, %s", t, fmt.Sprintf(why, args...), asStop(t))
}

func asStop(t config.Table) string {
	return fmt.Sprintf("as with {name: %s, conflict: stop} in the gates file, or EBRGATE_CONFLICT=stop for all tables", t)
}

// liveKeys are the keys of the tables that converge by the source's existing processes.
// Unless decided is set, those leave the choice to the settings.
func (c sourceChoice) liveKeys() (keys map[prm.Name][]string, decided bool) {
	keys = map[prm.Name][]string{}
	paths := []config.Path{c.source.App}
	for _, g := range c.gates {
		paths = append(paths, g.Path)
	}
	for _, p := range paths {
		if x := c.parameters(p.Deployment, p.Extract); x != nil && !x.CapturesWatermarks() {
			decided = true
		}
		for _, t := range p.Targets {
			if r := c.parameters(t.Deployment, t.Replicat); r != nil {
				decided = true
				maps.Copy(keys, r.ConvergingKeys())
			}
			if r := c.parameters(t.Deployment, t.Recorder); r != nil && len(r.ConvergingKeys()) > 0 {
				decided = true
				maps.Copy(keys, r.ConvergingKeys())
			}
		}
	}
	return keys, decided
}

// parameters reads a process that exists, and is nil for any other.
func (s survey) parameters(d events.Deployment, p gg.Process) *rules.Process {
	if have := s.process(d, p); have != nil {
		return rules.ReadDefinition("", have.Definition)
	}
	return nil
}

// followLive keeps the choice that the existing processes were created with.
func (c sourceChoice) followLive(keys map[prm.Name][]string) (tables []config.Table) {
	names := slices.SortedFunc(maps.Keys(keys), func(a, b prm.Name) int { return strings.Compare(a.String(), b.String()) })
	for _, name := range names {
		if i := c.source.App.EntryFor(name); i >= 0 {
			t := c.source.App.Tables[i]
			t.Name, t.Key = name.Table, keys[name]
			tables = append(tables, t)
			c.checkGatesFollow(i, t)
		}
	}
	for _, g := range c.gates {
		for _, t := range g.Path.Tables {
			if _, parked := keys[t.Pattern()]; !t.Converges() || parked || t.Pattern().HasWildcard() && len(tables) > 0 {
				continue
			}
			if t.RuleChosen || c.isNew(g) {
				c.cannotConverge(t, "processes of source %s exist that do not park or record it, and setup alters none; replace them", c.source.Name)
			}
		}
	}
	return tables
}

// checkGatesFollow keeps a gate from being created in a form that could hold no run beside a table that converges.
func (c sourceChoice) checkGatesFollow(entry int, t config.Table) {
	for _, g := range c.gates {
		if rule := g.Path.Tables[entry].Conflict; (g.Mode != gate.Fenced || rule.Rule != config.Converge) && c.lacksProcess(g) {
			c.refuse("%s converges already, so every gate of source %s must be fenced and give it the rule converge; gate %s is %s with the rule %s", t, c.source.Name, g.Name, g.Mode, rule)
		}
	}
}

func (c sourceChoice) lacksProcess(g config.Gate) bool {
	return c.process(g.Path.Deployment, g.Path.Extract) == nil ||
		slices.ContainsFunc(g.Path.Targets, func(t config.Target) bool { return c.process(t.Deployment, t.Replicat) == nil })
}

// isNew reports whether nothing of a gate exists yet, on the bus or in a deployment.
func (c sourceChoice) isNew(g config.Gate) bool {
	return c.process(g.Path.Deployment, g.Path.Extract) == nil && !slices.ContainsFunc(g.Path.Targets, func(t config.Target) bool {
		return c.process(t.Deployment, t.Replicat) != nil || c.journals[GateAt{t.Deployment, g.Name}].joined
	})
}

// wanted lists the entries of the settings that are to converge, and refuses those that the settings themselves rule out.
func (c sourceChoice) wanted() (entries []config.Table) {
	for i, t := range c.source.App.Tables {
		if !slices.ContainsFunc(c.gates, func(g config.Gate) bool { return g.Path.Tables[i].Converges() }) {
			continue
		}
		if why := c.obstacle(i); why != "" {
			c.cannotConverge(t, "%s", why)
		} else {
			entries = append(entries, t)
		}
	}
	return entries
}

func (c sourceChoice) obstacle(entry int) string {
	for _, g := range c.gates {
		switch t := g.Path.Tables[entry]; {
		case g.Mode != gate.Fenced:
			return fmt.Sprintf("the plain gate %s can write it unrecorded; make that gate fenced", g.Name)
		case !t.Converges():
			return fmt.Sprintf("gate %s has the rule %s for it, and a table converges for all the gates of its source or for none; give it converge there too", g.Name, t.Conflict)
		}
	}
	return ""
}

// A location is a table, or with wildcards several, in one of the databases that the settings name.
type location struct {
	deployment events.Deployment
	database   gg.Credentials
	table      prm.Name
}

func (l location) sameDeployment(o location) bool {
	return l.deployment == o.deployment && l.table.Overlaps(o.table)
}

func (l location) overlaps(o location) bool { return l.database == o.database && l.sameDeployment(o) }

func locations(p config.Path, t config.Table) (from location, to []location) {
	for _, target := range p.Targets {
		to = append(to, location{target.Deployment, target.Credentials, targetOf(t)})
	}
	return location{p.Deployment, p.Credentials, t.Pattern()}, to
}

// otherWriter says how another source keeps a table's target from being a copy of its source, if one does.
func (c sourceChoice) otherWriter(t config.Table) string {
	from, to := locations(c.source.App, t)
	for _, other := range c.site.Sources {
		if other.Name == c.source.Name {
			continue
		}
		for _, theirs := range other.App.Tables {
			theirFrom, theirTo := locations(other.App, theirs)
			switch {
			// Two aliases may lead to one database, so a round trip counts whatever its aliases are.
			case slices.ContainsFunc(theirTo, from.sameDeployment) && slices.ContainsFunc(to, theirFrom.sameDeployment) && from.deployment != theirFrom.deployment:
				return "it is active-active with source " + other.Name
			case slices.ContainsFunc(theirTo, from.overlaps):
				return "source " + other.Name + " replicates into it, and those changes are not sent on"
			case slices.ContainsFunc(to, theirFrom.overlaps):
				return "its target is written as source " + other.Name
			case slices.ContainsFunc(to, func(l location) bool { return slices.ContainsFunc(theirTo, l.overlaps) }):
				return "source " + other.Name + " writes the same target table"
			}
		}
	}
	return ""
}
