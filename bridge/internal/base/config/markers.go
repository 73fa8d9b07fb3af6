package config

import (
	"fmt"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
)

func (l *loader) markers(g *Gate, s *section) {
	v := l.vars
	rows := s.get("marker_rows").section()
	text := func(key string, fallback setting) setting { return rows.text(key).or(fallback) }
	column := func(key string, fallback setting) string { return read(l.reader, text(key, fallback), parseIdentifier) }

	table := text("table", v.MarkerTable)
	if s.at.file == "" {
		table = table.orText(v.onlyTable())
	}
	start, complete, rollback := text("start_key", v.StartKey), text("complete_key", v.CompleteKey), text("rollback_key", v.RollbackKey)
	found := MarkerRows{
		KeyColumn: column("key_column", v.KeyColumn), TextColumn: column("text_column", v.TextColumn),
		RunColumn: column("run_column", v.RunColumn), EditionColumn: column("edition_column", v.EditionColumn),
		TimeColumn: column("time_column", v.TimeColumn),
		StartKey:   read(l.reader, start, parseKey), CompleteKey: read(l.reader, complete, parseKey),
		RollbackKey: read(l.reader, rollback, parseKey),
	}

	usual := PackageMarkers
	if g.Mode == gate.Plain {
		if usual = NoMarkers; table.given() || rows.value != nil {
			usual = RowMarkers
		}
	}
	markers := s.text("markers").or(v.Markers).orText(string(usual))
	g.Markers = read(l.reader, markers, oneOf(PackageMarkers, RowMarkers, NoMarkers))

	switch {
	case g.Markers == "":
	case g.Mode == gate.Fenced && g.Markers != PackageMarkers:
		l.fail(markers, "a fenced gate needs the package's markers; leave this out, or make the gate plain")
	case g.Markers != RowMarkers:
		if rows.value != nil {
			l.fail(rows.at, "is only for a plain gate whose markers are rows")
		}
	default:
		l.require(table, "the table that holds the three marker rows, as SCHEMA.TABLE")
		if found.Table = read(l.reader, table, parseQualifiedTable); found.Table == "" {
			return
		}
		g.Rows = found
		for _, key := range []setting{start, complete, rollback} {
			if n, err := parseKey(key.text); err == nil {
				l.requireUnique("gate "+string(g.Name), key, "marker row", fmt.Sprintf("%d in %s", n, found.Table), scopeName("source", g.Source))
			}
		}
	}
}

// onlyTable is the published pattern's one table, or "" if the variables name none or several.
func (v *variables) onlyTable() string {
	name := v.Table.text
	if !strings.Contains(name, ".") {
		name = v.SourceSchema.text + "." + name
	}
	name, _ = parseQualifiedTable(name)
	return name
}
