package sim

import (
	"maps"
	"slices"
)

// comparedValues returns what the target row must hold: its key, and the before images that COMPARECOLS names.
func (m *mapping) comparedValues() (Row, error) {
	c := m.change
	set, ok := m.rule.images[c.op]
	if !ok {
		return m.key, nil
	}
	compared := set.of(nil, c)
	if set.keyword == "ALL" && m.d.switches.TargetOnlyColumnsCompared {
		compared = m.target.columns
	}
	where := maps.Clone(m.key)
	for _, column := range compared {
		targetColumn, copied := m.columns.copyOf(column, m.target)
		if !copied {
			continue
		}
		if where[targetColumn], ok = c.before[column]; !ok {
			return nil, failure("OGG-01920", "Missing COMPARECOLS column %s in before image, while mapping to target table %s. Add the column to GETBEFORECOLS.", column, m.target)
		}
	}
	return where, nil
}

// resolve deals with a row that is not as the change expects: by RESOLVECONFLICT, or
// else by HANDLECOLLISIONS. If neither applies it returns cause, for REPERROR to handle.
func (m *mapping) resolve(cause *OraError) error {
	exists, err := m.session.has(m.target, m.key)
	if err != nil {
		return err
	}
	op := m.change.op
	c := conflict(op + "ROWMISSING")
	if exists {
		c = conflict(op + "ROWEXISTS")
	}
	if res, ok := m.rule.resolutions[c]; ok {
		return m.resolveByRule(res, exists, cause)
	}
	if !m.rule.handleCollisions {
		if exists && op != Insert {
			m.log(warning("OGG-01919", "Missing RESOLVECONFLICT for SQL error %d.", oraNoData))
		}
		return cause
	}
	if c == "INSERTROWEXISTS" {
		if err := m.overwrite(resolution{}, exists); err != nil {
			return err
		}
	}
	m.count(countCollisions)
	return nil
}

// resolveByRule also sends the change to the exceptions MAP, which gets every conflict, resolved or not.
func (m *mapping) resolveByRule(res resolution, exists bool, cause *OraError) (err error) {
	m.noteError(cause)
	switch res.method {
	case "IGNORE":
	case "DISCARD":
		m.count(countDiscards)
		err = m.discard(actionDiscard, cause)
	default:
		err = m.overwrite(res, exists)
	}
	if err != nil {
		return err
	}
	m.count(countConflicts)
	if res.method == "IGNORE" && m.d.switches.IgnoredConflictsNotMapped {
		return nil
	}
	return m.mapException(cause)
}

// overwrite makes the change whatever the row holds, or only if its value wins under USEMAX or USEMIN.
func (m *mapping) overwrite(res resolution, exists bool) error {
	d := dml{table: m.target, op: Update, set: m.values, where: m.key, comparedColumn: res.column, operator: comparingMethods[res.method]}
	needed := []string{res.column}
	switch {
	case m.change.op == Delete:
		d.op = Delete
	case !exists:
		d.op = Insert
		needed = slices.DeleteFunc(slices.Clone(m.target.columns), func(column string) bool { return !m.columns.fills(column, m.change.table) })
	}
	if missing := firstMissing(m.values, needed); missing != "" {
		return failure("OGG-01922", `Missing RESOLUTION COLUMN "%s" while mapping to target table "%s".`, missing, m.target)
	}
	_, err := m.execute(d)
	return err
}

// ignoresConflicts reports whether any MAP resolves a conflict with IGNORE.
func (p *params) ignoresConflicts() bool {
	for _, r := range p.rules {
		for _, res := range r.resolutions {
			if res.method == "IGNORE" {
				return true
			}
		}
	}
	return false
}
