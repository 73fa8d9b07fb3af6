package sim

import (
	"errors"
	"maps"
	"slices"
)

// errRowLocked means that a Replicat must wait for another session to commit.
var errRowLocked = errors.New("the row is locked")

// A mapping is one change on its way into one target table.
type mapping struct {
	*replicat
	rule   *rule
	change *change
	target *table
	key    Row // of the target row
	values Row // the after image, less the columns that the target lacks
}

func (r *replicat) apply(c *change, rule *rule) error {
	name := rule.targetOf(c.table.tableName)
	target, err := r.session.db.store.table(name)
	if err != nil {
		return failure("OGG-00199", "Table %s does not exist in target database.", name)
	}
	key := rule.key(target)
	m := mapping{r, rule, c, target, c.identity().only(key), c.after.only(target.columns)}
	if missing := firstMissing(m.key, key); missing != "" {
		return failure("OGG-00918", "Key column %s is missing from the record for table %s. Check its supplemental logging.", missing, name)
	}
	err = m.run()
	dbErr, ok := errors.AsType[*OraError](err)
	switch {
	case !ok:
		return err
	case dbErr.Number == oraRowLocked:
		return errRowLocked
	}
	r.log(warning("OGG-01154", "SQL error %d mapping %s to %s OCI Error %v.", dbErr.Number, c.table, name, dbErr))
	if rule.responses.drops(dbErr.Number) {
		return nil
	}
	return failure(codeMapping, "Error mapping from %s to %s.", c.table, name)
}

// firstMissing returns the first of the columns that the row does not have.
func firstMissing(row Row, columns []string) string {
	for _, column := range columns {
		if _, ok := row[column]; !ok {
			return column
		}
	}
	return ""
}

func (m mapping) run() error {
	c := m.change
	where := maps.Clone(m.key)
	if set, ok := m.rule.images[c.op]; ok {
		compared := slices.DeleteFunc(slices.Clone(set.of(nil, c)), func(column string) bool { return !slices.Contains(m.target.columns, column) })
		if missing := firstMissing(c.before, compared); missing != "" {
			return failure("OGG-01920", "Missing COMPARECOLS column %s in before image, while mapping to target table %s. Add the column to GETBEFORECOLS.", missing, m.target)
		}
		maps.Copy(where, c.before.only(compared))
	}
	found, err := m.session.apply(dml{table: m.target, op: c.op, set: m.values, where: where})
	switch {
	case found:
		return nil
	case err == nil:
		err = ora(oraNoData, "no data found")
	case c.op != Insert || asOra(err).Number != oraDuplicate:
		return err
	}
	exists, lookupErr := m.session.has(m.target, m.key)
	if lookupErr != nil {
		return lookupErr
	}
	return m.resolve(exists, err)
}

// resolve deals with a row that is not as the change expects. Without a rule for that, it returns cause.
func (m mapping) resolve(exists bool, cause error) error {
	op := m.change.op
	c := conflict(op + "ROWMISSING")
	if exists {
		c = conflict(op + "ROWEXISTS")
	}
	res, ok := m.rule.resolutions[c]
	switch {
	case ok:
	case m.rule.handleCollisions && c == "INSERTROWEXISTS":
		res.method = "OVERWRITE"
	case m.rule.handleCollisions:
		res.method = "IGNORE"
	case exists && op != Insert:
		m.log(warning("OGG-01919", "Missing RESOLVECONFLICT for SQL error %d.", oraNoData))
		fallthrough
	default:
		return cause
	}

	d := dml{table: m.target, op: Update, set: m.values, where: m.key, comparedColumn: res.column, operator: comparingMethods[res.method]}
	needed := []string{res.column}
	switch {
	case res.method == "IGNORE", res.method == "DISCARD":
		return nil
	case op == Delete:
		d.op = Delete
	case !exists:
		d.op, needed = Insert, slices.DeleteFunc(slices.Clone(m.target.columns), func(column string) bool { return !slices.Contains(m.change.table.columns, column) })
	}
	if missing := firstMissing(m.values, needed); missing != "" {
		return failure("OGG-01922", `Missing RESOLUTION COLUMN "%s" while mapping to target table "%s".`, missing, m.target)
	}
	_, err := m.session.apply(d)
	return err
}
