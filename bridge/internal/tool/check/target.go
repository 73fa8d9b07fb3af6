package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/tool/converge"
	"github.com/ebrgate/ebrgate/gg/prm"
)

// auditTargets checks that the tables for which a source's app Replicats park can still converge, as they could at setup.
func auditTargets(ctx context.Context, site *config.Config, driver marker.Driver, source config.Source, found foundProcesses) (findings []rules.Finding) {
	for _, t := range source.App.Targets {
		app := found[replicatOf(t)]
		if app == nil || !app.Parks() {
			continue
		}
		l := recorder{part: fmt.Sprintf("target of source %s in deployment %s", source.Name, t.Deployment)}
		if err := l.auditTarget(ctx, site, driver, source, t, app.ConvergingKeys()); err != nil {
			l.notRead("the database", "its tables can converge", err, "")
		}
		findings = append(findings, l.found...)
	}
	return findings
}

func (l *recorder) auditTarget(ctx context.Context, site *config.Config, driver marker.Driver, source config.Source, t config.Target, keys map[prm.Name][]string) error {
	_, sourceErr := site.Oracle(source.Name)
	if _, err := site.TargetDatabase(source, t.Deployment); err != nil || sourceErr != nil {
		return errors.Join(sourceErr, err)
	}
	ledgers, err := converge.OpenSite(site, t.Deployment, driver)
	if err != nil {
		return err
	}
	defer ledgers.Close()
	gates := site.GatesOf(source.Name)
	i := slices.IndexFunc(gates, func(g config.Gate) bool { return ledgers.Of(g.Name) != nil })
	if i < 0 {
		return errors.New("no fenced gate has both logins")
	}
	for name, key := range keys {
		entry := source.App.EntryFor(name)
		if entry < 0 {
			continue
		}
		table := source.App.Tables[entry]
		_, err := ledgers.Of(gates[i].Name).Inspect(ctx, converge.Table{
			Source: name, Target: prm.Name{Schema: table.TargetSchema, Table: name.Table}, Key: key, Ignore: table.Ignore, FireTriggers: table.FireTriggers,
		})
		if errors.Is(err, converge.ErrCannotConverge) {
			l.add(rules.Error, rules.CannotConverge, fmt.Sprintf("the collisions of %s are parked, but its rows may not be repairable: %v", name, err), "")
		} else if err != nil {
			return err
		}
	}
	return nil
}
