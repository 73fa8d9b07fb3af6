package setup

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/prm"
)

const (
	markerTable  = "EBRGATE.MARKER"
	barrierTable = "EBRGATE.BARRIER"

	// An update is compared on the columns that it sets, so that the application
	// may go on changing a row's other columns during a hold.
	compared = "(ON UPDATE KEYANDMOD, ON DELETE ALL)"
)

// A writer writes parameter files, and keeps the errors of what could not be quoted.
type writer struct{ err error }

func (w *writer) keep(text string, err error) string {
	w.err = errors.Join(w.err, err)
	return text
}

func (w *writer) name(name string) string    { return w.keep(prm.QuoteName(name)) }
func (w *writer) literal(text string) string { return w.keep(prm.QuoteLiteral(text)) }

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

func (w *writer) appExtract(app config.Path, installers []string) []string {
	lines := append(extractHead(app), "-- Installers' changes go through their gates.")
	for _, user := range installers {
		lines = append(lines, w.exclusion(user))
	}
	for _, table := range app.Tables {
		lines = append(lines, fmt.Sprintf("TABLE %s;", source(table)))
	}
	return lines
}

func (w *writer) exclusion(user string) string { return "TRANLOGOPTIONS EXCLUDEUSER " + w.name(user) }

func appReplicat(t config.Target, tables []config.Table) []string {
	lines := replicatHead(t)
	for _, table := range tables {
		lines = append(lines, mapping(table)+";")
	}
	return lines
}

func (w *writer) installerExtract(g config.Gate) []string {
	lines := append(extractHead(g.Path), "-- Heartbeats in the held trail would pass for changes outside a run.", "DISABLE_HEARTBEAT_TABLE")
	if g.Mode == gate.Fenced {
		for _, table := range []string{markerTable, barrierTable} {
			lines = append(lines, fmt.Sprintf("TABLE %s, FILTER (@STREQ (GATE, %s));", table, w.literal(string(g.Name))))
		}
	}
	user := w.literal(g.User)
	for _, table := range g.Path.Tables {
		lines = append(lines, fmt.Sprintf("TABLE %s, GETBEFORECOLS %s, FILTER (@STREQ (@GETENV ('TRANSACTION', 'USERNAME'), %s));", source(table), compared, user))
	}
	return lines
}

func (w *writer) heldReplicat(g config.Gate, t config.Target) []string {
	lines := replicatHead(t)
	if g.Mode == gate.Fenced {
		lines = append(lines,
			"GROUPTRANSOPS 1",
			"-- Any start but ebrgate's abends at a barrier, with nothing applied.",
			"TABLE "+barrierTable+", EVENTACTIONS (DISCARD, ABORT);",
			"-- A release ends at its run's complete marker.",
			"TABLE "+markerTable+", FILTER (@STREQ (KIND, 'COMPLETE')), EVENTACTIONS (IGNORE, LOG INFO, STOP);",
		)
	}
	for _, table := range g.Path.Tables {
		lines = append(lines, fmt.Sprintf("%s, COMPARECOLS %s%s;", mapping(table), compared, w.resolution(table.Conflict)))
	}
	return lines
}

// resolution settles an update of a row that has changed since. Without one, and
// for every other kind of conflict, the Replicat abends.
//
// It also abends if an update in conflict does not set the column of USEMAX. That
// column is neither fetched nor logged, as a release could then write its old
// value over the application's newer one, with no error.
func (w *writer) resolution(c config.Conflict) string {
	const clause = ", RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, %s))"
	switch c.Rule {
	case config.Newest:
		return fmt.Sprintf(clause, "USEMAX ("+w.name(c.Column)+")")
	case config.Overwrite:
		return fmt.Sprintf(clause, "OVERWRITE")
	default:
		return ""
	}
}
