package debezium

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
)

const (
	keyIncludeTables = "table.include.list"
	keyExcludeTables = "table.exclude.list"

	viewsCaptureNothing = "redo holds only base tables' changes, so listing an editioning view captures nothing"
	findBaseTables      = "list base tables; DBA_EDITIONING_VIEWS gives each view's TABLE_NAME"
)

func (c *connector) checkTables() {
	includes, excludes := c.getByAnyName(keyIncludeTables), c.getByAnyName(keyExcludeTables)
	if len(includes) > 0 && len(excludes) > 0 {
		c.refuseBoth(includes[0], excludes[0])
	}
	for _, kind := range []string{"schema", "column"} {
		if include, exclude := c.settings[kind+".include.list"], c.settings[kind+".exclude.list"]; include.given() && exclude.given() {
			c.refuseBoth(include, exclude)
		}
	}
	for _, s := range includes {
		list := c.tableList(s, "the table's changes are never sent")
		c.checkViews(s)
		if missed := slices.DeleteFunc(slices.Clone(c.Tables), list.matches); len(missed) > 0 && !list.incomplete {
			c.report(BaseTables, rules.Warning, s,
				fmt.Sprintf("%s does not match %s, which installs change; %s", s.key, listFirst(missed), viewsCaptureNothing), "add "+c.form.escape(regexp.QuoteMeta(missed[0])))
		}
	}
	for _, s := range excludes {
		list := c.tableList(s, "the table is not excluded")
		if hit := slices.DeleteFunc(slices.Clone(c.Tables), func(table string) bool { return !list.matches(table) }); len(hit) > 0 {
			c.report(BaseTables, rules.Warning, s, fmt.Sprintf("%s matches %s, which installs change, so those changes are never sent", s.key, listFirst(hit)), "remove it from the list")
		}
	}
}

func listFirst(tables []string) string {
	const shown = 5
	if len(tables) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(tables[:shown], ", "), len(tables)-shown)
	}
	return strings.Join(tables, ", ")
}

// A tableList matches whole names without regard to case, as Debezium does.
type tableList struct {
	names      map[string]bool // the entries with no wildcard, in upper case, so that long lists stay quick
	patterns   []*regexp.Regexp
	incomplete bool // an entry could not be followed
}

func (l tableList) matches(table string) bool {
	return l.names[strings.ToUpper(table)] || slices.ContainsFunc(l.patterns, func(p *regexp.Regexp) bool { return p.FindString(table) == table })
}

// An unescaped anchor is no part of the name.
var unescape = strings.NewReplacer(`\$`, "$", `\`, "", "$", "", "^", "")

var viewLikeName = regexp.MustCompile(`(?i)(_(E?V|VW|VIEW)\$?$|\.E?V_)`)

// checkViews goes by names, since only the database knows which are views.
func (c *connector) checkViews(s setting) {
	suspected := false
	for _, e := range s.entries() {
		isTable := func(table string) bool { return strings.EqualFold(table, unescape.Replace(e.text)) }
		if viewLikeName.MatchString(e.text) && !slices.ContainsFunc(c.Tables, isTable) {
			suspected = true
			c.report(BaseTables, rules.Warning, s, e.label+" is named like a view; "+viewsCaptureNothing, findBaseTables)
		}
	}
	if !suspected && len(c.Tables) == 0 {
		c.report(BaseTables, rules.Note, s, "the file cannot show that "+s.key+" names base tables; "+viewsCaptureNothing, findBaseTables)
	}
}

var (
	// plainName is an entry with no wildcard, taking a bare dot as the separator that it was meant for.
	plainName = regexp.MustCompile(`^\^?(\\[.$#]|[\pL\pN_$#. -])+$`)
	// strayText is what no unquoted name holds: a missing comma, a joined line, quotes or an SQL wildcard.
	strayText = regexp.MustCompile(`^[^(\[{]*[\s=:;"'%]`)
)

// tableList checks a list's entries. The harm is what follows if one matches nothing.
func (c *connector) tableList(s setting, harm string) tableList {
	list := tableList{names: map[string]bool{}, incomplete: s.unresolved()}
	for _, e := range s.entries() {
		report := func(severity rules.Severity, message, fix string) {
			c.report(TablePattern, severity, s, e.label+" "+message, fix)
		}
		pattern, err := regexp.Compile("(?i)" + e.text)
		tree, parseErr := syntax.Parse(e.text, syntax.Perl)
		if err != nil || parseErr != nil {
			list.incomplete = true
			if brokenInJava(parseErr) {
				report(rules.Error, "is not a regular expression, so the connector does not start", "close its brackets, and write .* for any text")
			} else {
				report(rules.CannotVerify, "uses Java syntax that this check cannot follow, such as a look-around", "list the tables by name")
			}
			continue
		}
		plain, dots := plainName.MatchString(e.text), strings.Count(e.text, ".")
		if plain && dots == 1 {
			list.names[strings.ToUpper(unescape.Replace(e.text))] = true
		} else {
			pattern.Longest()
			list.patterns = append(list.patterns, pattern)
		}
		switch {
		case strayText.MatchString(e.text):
			report(rules.Error, "holds a space, a quote or another stray character and matches no ordinary name, so "+harm, "put commas between the entries, and write .* for any text")
		case textAfterAnchor(tree):
			report(rules.Error, "never matches, since $ is an anchor, so "+harm, c.escapedDollar(e))
		case plain && dots != 1:
			report(rules.Error, "is not SCHEMA.TABLE, which is all that it is compared with, so "+harm, "write the schema and the table, with no database or PDB")
		case plain && e.text[0] != '^' && strings.HasSuffix(e.text, "$") && !strings.HasSuffix(e.text, `\$`):
			report(rules.Warning, "ends in an anchor; if the $ is part of the name, "+harm, c.escapedDollar(e))
		case !plain && c.filterMode() == "in":
			report(rules.Error, "is a pattern, but the query filter mode in takes only names, so "+harm, c.form.set(keyFilterMode, "regex"))
		case strings.Contains(e.text, "(?") && c.filterMode() == "regex":
			report(rules.Error, "is not POSIX syntax, which the query filter mode regex needs, so "+harm, c.form.set(keyFilterMode, "none"))
		}
	}
	return list
}

func brokenInJava(err error) bool {
	fault, ok := errors.AsType[*syntax.Error](err)
	return ok && slices.Contains([]syntax.ErrorCode{
		syntax.ErrMissingBracket, syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash,
	}, fault.Code)
}

// textAfterAnchor reports whether the pattern asks for a character after the end of the name.
func textAfterAnchor(re *syntax.Regexp) bool {
	if re.Op == syntax.OpConcat {
		end := slices.IndexFunc(re.Sub, func(sub *syntax.Regexp) bool { return sub.Op == syntax.OpEndText })
		if end >= 0 && slices.ContainsFunc(re.Sub[end:], func(sub *syntax.Regexp) bool { return sub.Op != syntax.OpEndText }) {
			return true
		}
	}
	return slices.ContainsFunc(re.Sub, textAfterAnchor)
}

var dollar = regexp.MustCompile(`\\?\$`)

func (c *connector) escapedDollar(e entry) string {
	if !e.quotable || !plainName.MatchString(e.text) {
		return "write a $ that is part of a name as " + c.form.escape(`\$`)
	}
	return "write it as " + c.form.escape(dollar.ReplaceAllLiteralString(e.text, `\$`))
}
