// Package check brings the rules of package check what they judge: parameter
// files from disk, or the live deployments, bus and databases, together with the
// gates that the settings describe. It changes nothing anywhere.
package check

import (
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// A slot is a process that the settings name.
type slot struct {
	gg.Process
	deployment  events.Deployment
	credentials gg.Credentials
}

func extractOf(p config.Path) slot { return slot{p.Extract, p.Deployment, p.Credentials} }

func replicatOf(t config.Target) slot { return slot{t.Replicat, t.Deployment, t.Credentials} }

func slotsOf(p config.Path) []slot {
	slots := []slot{extractOf(p)}
	for _, t := range p.Targets {
		slots = append(slots, replicatOf(t))
	}
	return slots
}

func allSlots(site *config.Config) []slot {
	var slots []slot
	for _, s := range site.Sources {
		slots = append(slots, slotsOf(s.App)...)
	}
	for _, g := range site.Gates {
		slots = append(slots, slotsOf(g.Path)...)
	}
	return slots
}

// A cast is the processes that were found for the slots.
type cast map[slot]*rules.Process

func (c cast) fill(slots []slot) []*rules.Process {
	var found []*rules.Process
	for _, s := range slots {
		if p, ok := c[s]; ok {
			found = append(found, p)
		}
	}
	return found
}

// gate is g with those of its processes that were found.
func (c cast) gate(site *config.Config, g config.Gate) rules.Gate {
	installer, app := slotsOf(g.Path), slotsOf(site.SourceOf(g).App)
	known := rules.Gate{
		Name: string(g.Name), User: g.User, Fenced: g.Mode == gate.Fenced,
		Extract: c[installer[0]], Held: c.fill(installer[1:]),
		AppExtracts: c.fill(app[:1]), AppReplicats: c.fill(app[1:]),
	}
	for _, t := range g.Path.Tables {
		name := prm.Name{Schema: t.Schema, Table: t.Name}
		known.Tables = append(known.Tables, name)
		if t.Conflict.Rule == config.Overwrite {
			known.Overwritten = append(known.Overwritten, name)
		}
	}
	return known
}

// merge adds findings to a report.
func merge(r rules.Report, more ...[]rules.Finding) rules.Report {
	r.Findings = append([]rules.Finding{}, rules.Sorted(slices.Concat(append(more, r.Findings)...))...)
	return r
}
