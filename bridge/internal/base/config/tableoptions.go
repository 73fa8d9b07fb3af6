package config

import "slices"

// maxKeyColumns is the most that an index of Oracle's takes.
const maxKeyColumns = 32

// tableOptions are what one mention of a table says about the table itself, for every path.
type tableOptions struct {
	key, ignore  columnList
	fireTriggers setting
}

type columnList struct {
	at      setting
	columns []string
}

func (l *loader) tableOptions(s *section) tableOptions {
	return tableOptions{l.columnList(s.get("key")), l.columnList(s.get("ignore")), s.text("fire_triggers")}
}

// columnList reads a list of columns, or one value with commas between them.
func (l *loader) columnList(n node) columnList {
	list := columnList{at: n.at}
	for _, item := range n.items() {
		for _, s := range commaList(item.scalar()) {
			if column := read(l.reader, s, parseIdentifier); slices.Contains(list.columns, column) {
				l.fail(s, "%s is listed twice", column)
			} else if column != "" {
				list.columns = append(list.columns, column)
			}
		}
	}
	return list
}

func (l *loader) applyOptions(t *Table, o tableOptions) {
	t.Key, t.Ignore = l.sameEverywhere(t, t.Key, o.key), l.sameEverywhere(t, t.Ignore, o.ignore)
	if o.fireTriggers.given() {
		t.FireTriggers = read(l.reader, o.fireTriggers, parseBool)
	}
	if len(t.Key) > maxKeyColumns {
		l.fail(o.key.at, "has more than the limit of %d columns", maxKeyColumns)
	}
	if i := slices.IndexFunc(t.Key, func(column string) bool { return slices.Contains(t.Ignore, column) }); i >= 0 {
		l.fail(o.ignore.at, "%s is part of the key of %s, so it cannot be left out", t.Key[i], t)
	}
}

func (l *loader) sameEverywhere(t *Table, have []string, given columnList) []string {
	if given.columns == nil {
		return have
	}
	if have != nil && !slices.Equal(have, given.columns) {
		l.fail(given.at, "%s already has %s here; all paths of a source must agree", t, list(have))
	}
	return given.columns
}
