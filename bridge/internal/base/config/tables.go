package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
)

// markerSchema holds the package's tables, which no path may map to a target.
const markerSchema = "EBRGATE"

// A tableSet is all the tables of one source, whoever lists them.
type tableSet struct {
	tables []Table
	places []setting

	mayBeException []bool
}

// wildcardOver finds the wildcard to which a table is an exception. It is zero if there is none.
func (set *tableSet) wildcardOver(t Table) Table {
	wildcard, _ := find(set.tables, func(w Table) bool { return w.Name != t.Name && w.Pattern().Matches(t.Pattern()) })
	return wildcard
}

// A listing is one mention of a table.
type listing struct {
	index    int      // in the tableSet
	conflict Conflict // zero if it gives none
}

// listings reads the tables of a source or a gate into the source's set.
func (l *loader) listings(s *section, set *tableSet) (listed []listing) {
	targetSchema := s.text("target_schema")
	read(l.reader, targetSchema, parseIdentifier)
	for _, item := range s.get("tables").items() {
		var name setting
		var options tableOptions
		schema, conflict := targetSchema, Conflict{}
		if item.is(yaml.MappingNode) {
			t := item.section()
			name, schema, conflict = t.text("name"), t.text("target_schema").or(schema), l.conflict(t.get("conflict"))
			options = l.tableOptions(t)
		} else {
			name = item.scalar()
		}
		l.require(name, "a table, as SCHEMA.TABLE")
		i, ok := l.addTable(set, name, schema, item.is(yaml.MappingNode))
		if !ok {
			continue
		}
		l.applyOptions(&set.tables[i], options)
		if slices.ContainsFunc(listed, func(o listing) bool { return o.index == i }) {
			l.fail(name, "%s is listed twice", set.tables[i])
		}
		listed = append(listed, listing{i, conflict})
	}
	return listed
}

// conflict reads a rule, written as a word or as {newest: COLUMN}.
func (l *loader) conflict(n node) Conflict {
	if !n.is(yaml.MappingNode) {
		return read(l.reader, n.scalar(), parseConflict)
	}
	column := n.section().text(string(Newest))
	column.text = string(Newest) + ":" + column.text
	return read(l.reader, column, parseConflict)
}

// addTable adds a table unless the set has it. One with settings of its own may be an exception to a wildcard.
func (l *loader) addTable(set *tableSet, name, targetSchema setting, hasSettings bool) (index int, ok bool) {
	pattern := read(l.reader, name, parseTablePattern)
	if pattern == "" {
		return 0, false
	}
	t := Table{TargetSchema: read(l.reader, targetSchema, parseIdentifier), FireTriggers: read(l.reader, l.vars.FireTriggers, parseBool)}
	if t.Schema, t.Name, ok = strings.Cut(pattern, "."); !ok {
		if !l.vars.SourceSchema.given() {
			l.fail(name, "%s has no schema; write SCHEMA.%[1]s, or set SRC_SCHEMA", pattern)
		}
		t.Schema, t.Name = read(l.reader, l.vars.SourceSchema, parseIdentifier), pattern
	}
	switch t.Schema {
	case "":
		return 0, false
	case markerSchema:
		l.fail(name, "schema %s holds the markers, which must not reach a target", markerSchema)
		return 0, false
	}

	mayBeException := hasSettings && !t.Pattern().HasWildcard()
	for i, have := range set.tables {
		switch {
		case have.Schema != t.Schema:
		case have.Name == t.Name:
			set.tables[i].TargetSchema = cmp.Or(have.TargetSchema, t.TargetSchema)
			if t.TargetSchema != "" && t.TargetSchema != set.tables[i].TargetSchema {
				l.fail(targetSchema, "%s already goes to schema %s; all paths of a source must map it alike", t, have.TargetSchema)
			}
			return i, true
		case have.Pattern().Overlaps(t.Pattern()) && !mayBeException && !set.mayBeException[i]:
			l.fail(name, "%s and %s can match the same table, which would be applied twice; list such tables by name, or write an exception to a wildcard as {name: TABLE, conflict: RULE}", t, have)
			return 0, false
		}
	}
	if len(set.tables) == maxTables {
		l.fail(setting{file: name.file}, "a source has more than the limit of %d tables; use wildcards", maxTables)
		return 0, false
	}
	set.tables, set.places = append(set.tables, t), append(set.places, name)
	set.mayBeException = append(set.mayBeException, mayBeException)
	return len(set.tables) - 1, true
}

// assignTables gives every path of a source all of its tables.
func (l *loader) assignTables(s *draftSource) {
	if len(s.tables.tables) == 0 {
		for _, name := range commaList(l.vars.Table) {
			if i, ok := l.addTable(&s.tables, name, setting{}, false); ok {
				s.listed = append(s.listed, listing{index: i})
			}
		}
		at := setting{file: s.at.file, line: s.at.line, name: s.at.name + ".tables"}
		l.setup.require(at.or(l.vars.Table), "the tables to replicate")
	}
	for i, t := range s.tables.tables {
		if s.tables.mayBeException[i] {
			t.TargetSchema = cmp.Or(t.TargetSchema, s.tables.wildcardOver(t).TargetSchema)
		}
		if !l.vars.SourceSchema.given() || strings.EqualFold(t.Schema, l.vars.SourceSchema.text) {
			t.TargetSchema = cmp.Or(t.TargetSchema, read(l.reader, l.vars.TargetSchema, parseIdentifier))
		}
		t.TargetSchema = cmp.Or(t.TargetSchema, t.Schema)
		s.tables.tables[i] = t
		if t.Schema == rules.TargetSchema || t.TargetSchema == rules.TargetSchema {
			l.fail(s.tables.places[i], "schema %s holds ebrgate's own tables on a target; replicate nothing from it or to it", rules.TargetSchema)
		}

		local, ok := s.shared.Target(s.shared.Deployment)
		if ok && local.Credentials == s.shared.Credentials && local.Credentials.Alias != "" && t.TargetSchema == t.Schema {
			l.setup.fail(s.tables.places[i], "%s would be replicated onto itself; give a target schema (TGT_SCHEMA or target_schema) or the target's alias", t)
		}
	}
	s.App.Tables = s.tables.tables
	l.Sources = append(l.Sources, s.Source)
	for _, g := range s.gates {
		l.Gates[g.index].Path.Tables = g.tables(s)
	}
	l.inheritRules(s)
}

// tables adds the gate's conflict rules.
func (g draftGate) tables(s *draftSource) []Table {
	tables := slices.Clone(s.tables.tables)
	for _, own := range slices.Concat(s.listed, g.listed) {
		t := &tables[own.index]
		t.RuleChosen = t.RuleChosen || cmp.Or(own.conflict, g.conflict) != Conflict{}
		t.Conflict = cmp.Or(own.conflict, t.Conflict, g.conflict, Conflict{Rule: defaultRule(g.mode)})
	}
	return tables
}

func defaultRule(mode gate.Mode) Rule {
	if mode == gate.Fenced {
		return Converge
	}
	return Stop
}

// inheritRules gives each gate a rule for the tables that only other gates list. Such a table converges
// if it does for them, and otherwise stops, since nobody chose to let this installer overwrite it.
func (l *loader) inheritRules(s *draftSource) {
	for i := range s.tables.tables {
		converges := slices.ContainsFunc(s.gates, func(g draftGate) bool { return l.Gates[g.index].Path.Tables[i].Converges() })
		for _, g := range s.gates {
			rule := Stop
			if converges {
				rule = defaultRule(g.mode)
			}
			t := &l.Gates[g.index].Path.Tables[i]
			t.Conflict = cmp.Or(t.Conflict, Conflict{Rule: rule})
		}
	}
}
