package gated

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/compare/report"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// parametersOf gives the app path that the settings describe.
func parametersOf(tables []config.Table) (extract, replicat *rules.Process) {
	captured, mapped := "EXTRACT SETTINGS\n", "REPLICAT SETTINGS\n"
	for _, t := range tables {
		name := prm.Name{Schema: t.Schema, Table: t.Name}
		captured += fmt.Sprintf("TABLE %s;\n", name)
		mapped += fmt.Sprintf("MAP %s, TARGET %s;\n", name, prm.Name{Schema: t.TargetSchema, Table: "*"})
	}
	return rules.ReadFile("", "", []byte(captured), nil), rules.ReadFile("", "", []byte(mapped), nil)
}

// listTables spells out the tables that an Extract names.
func (s *Source) listTables(ctx context.Context, extract *rules.Process) (tables []prm.Name, err error) {
	listed, inSchema := map[prm.Name]bool{}, map[string][]prm.Name{}
	for _, name := range extract.Captured() {
		candidates := []prm.Name{name}
		if name.HasWildcard() {
			if _, ok := inSchema[name.Schema]; !ok {
				if inSchema[name.Schema], err = s.tablesIn(ctx, name.Schema); err != nil {
					return nil, fmt.Errorf("list the tables of %s: %w", name, err)
				}
			}
			candidates = inSchema[name.Schema]
		}
		for _, table := range candidates {
			if name.Matches(table) && !listed[table] {
				tables, listed[table] = append(tables, table), true
			}
		}
	}
	return tables, nil
}

func (s *Source) tablesIn(ctx context.Context, schema string) (tables []prm.Name, err error) {
	db, err := s.database(s.Name)
	if err != nil {
		return nil, err
	}
	return db.Tables(ctx, schema)
}

// chosen keeps the routes that some names match, or with no names all.
func chosen(routes []rules.Route, names []prm.Name) ([]rules.Route, error) {
	for _, name := range names {
		if !slices.ContainsFunc(routes, func(r rules.Route) bool { return name.Matches(r.Source) }) {
			return nil, fmt.Errorf("--table %s: %w", name, ErrNoSuchTable)
		}
	}
	return slices.DeleteFunc(routes, func(r rules.Route) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name prm.Name) bool { return name.Matches(r.Source) })
	}), nil
}

// Pairs are the leg's tables, less those that are not meant to be equal and those that one side lacks.
func (l *Leg) Pairs(ctx context.Context, source, target compare.Database, toPostgreSQL bool) (pairs []compare.Pair, skipped []report.Skipped) {
	for _, r := range l.Routes {
		from, to := compare.Name{Schema: r.Source.Schema, Table: r.Source.Table}, compare.Name{Schema: r.Target.Schema, Table: r.Target.Table}
		if toPostgreSQL {
			to = compare.Name{Schema: inPostgreSQL(to.Schema), Table: inPostgreSQL(to.Table)}
		}
		pair, reason := compare.Pair{Source: from.SQL(), Target: to.SQL(), Key: r.Key}, r.Altered
		if reason != "" {
			reason = "as its target is not meant to be a copy: " + reason
		} else if _, err := source.Describe(ctx, pair.Source); err != nil {
			reason = "as the source says: " + err.Error()
		} else if _, err := target.Describe(ctx, pair.Target); err != nil {
			reason = "as the target says: " + err.Error()
		}
		if reason == "" {
			pairs = append(pairs, pair)
		} else {
			skipped = append(skipped, report.Skipped{Table: from.String(), Reason: reason})
		}
	}
	return pairs, skipped
}

// inPostgreSQL folds a name that needs no quotes as PostgreSQL does.
func inPostgreSQL(name string) string {
	if name == strings.ToUpper(name) {
		return strings.ToLower(name)
	}
	return name
}
