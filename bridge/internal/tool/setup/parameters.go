package setup

import (
	"cmp"
	"fmt"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

const (
	markerTable  = "EBRGATE.MARKER"
	barrierTable = "EBRGATE.BARRIER"
)

func source(t config.Table) prm.Name { return prm.Name{Schema: t.Schema, Table: t.Name} }

func login(c gg.Credentials) string {
	return fmt.Sprintf("USERIDALIAS %s DOMAIN %s", c.Alias, cmp.Or(c.Domain, gg.DefaultDomain))
}

func extractHead(p config.Path) []string {
	return []string{
		"EXTRACT " + p.Extract.Name,
		login(p.Credentials),
		"EXTTRAIL " + p.Trail.String(),
		"-- What a Replicat applied here is tagged, and must not be sent on.",
		"TRANLOGOPTIONS EXCLUDETAG +",
	}
}

func replicatHead(t config.Target) []string {
	return []string{"REPLICAT " + t.Replicat.Name, login(t.Credentials), "DBOPTIONS SETTAG 00"}
}

func mapping(t config.Table) string {
	target := prm.Name{Schema: t.TargetSchema, Table: t.Name}
	if target.HasWildcard() {
		target.Table = "*"
	}
	return fmt.Sprintf("MAP %s, TARGET %s", source(t), target)
}

func appExtract(app config.Path, installers []string) []string {
	lines := append(extractHead(app), "-- Installers' changes go through their gates.")
	for _, user := range installers {
		lines = append(lines, rules.ExcludeUser("", user))
	}
	for _, table := range app.Tables {
		lines = append(lines, fmt.Sprintf("TABLE %s;", source(table)))
	}
	return lines
}

func appReplicat(t config.Target, tables []config.Table) []string {
	lines := replicatHead(t)
	for _, table := range tables {
		lines = append(lines, mapping(table)+";")
	}
	return lines
}

func installerExtract(g config.Gate) []string {
	lines := append(extractHead(g.Path), "-- Heartbeats in the held trail would pass for changes outside a run.", "DISABLE_HEARTBEAT_TABLE")
	if g.Mode == gate.Fenced {
		for _, table := range []string{markerTable, barrierTable} {
			lines = append(lines, rules.CaptureMarkers(table, string(g.Name)))
		}
	}
	for _, table := range g.Path.Tables {
		lines = append(lines, fmt.Sprintf("TABLE %s, GETBEFORECOLS %s, %s;", source(table), rules.ComparedColumns, rules.UserFilter(g.User)))
	}
	return lines
}

func heldReplicat(g config.Gate, t config.Target) []string {
	lines := replicatHead(t)
	if g.Mode == gate.Fenced {
		lines = append(lines,
			"GROUPTRANSOPS 1",
			"-- Any start but ebrgate's abends at a barrier, with nothing applied.",
			rules.BarrierStatement,
			"-- A release ends at its run's complete marker.",
			rules.FenceStatement,
		)
	}
	for _, table := range g.Path.Tables {
		lines = append(lines, fmt.Sprintf("%s, COMPARECOLS %s%s;", mapping(table), rules.ComparedColumns, resolution(table.Conflict)))
	}
	return lines
}

// resolution settles an update of a row that has changed since. Without one, and
// for every other kind of conflict, the Replicat abends.
//
// It also abends if an update in conflict does not set the column of USEMAX. That
// column is neither fetched nor logged, as a release could then write its old
// value over the application's newer one, with no error.
func resolution(c config.Conflict) string {
	const clause = ", RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, %s))"
	switch c.Rule {
	case config.Newest:
		return fmt.Sprintf(clause, "USEMAX ("+prm.Name{Table: c.Column}.String()+")")
	case config.Overwrite:
		return fmt.Sprintf(clause, "OVERWRITE")
	case config.Stop, config.Converge:
	}
	return ""
}
