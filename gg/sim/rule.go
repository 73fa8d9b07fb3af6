package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A rule is one TABLE or MAP statement.
type rule struct {
	source, target prm.Name
	eventOnly      bool // a Replicat's TABLE, which maps nothing
	filters        []filter
	actions        actions

	keyColumns, fetched []string
	fetchAll            bool
	images              map[Op]columnSet // of GETBEFORECOLS in an Extract, and COMPARECOLS in a Replicat
	resolutions         map[conflict]resolution
	handleCollisions    bool
	responses           responses
}

type filter struct {
	operations []string
	condition  expression
}

// actions are those of EVENTACTIONS.
type actions struct{ ignore, ignoreTransaction, log, stop, abort bool }

// A columnSet is the argument of ON UPDATE or ON DELETE.
type columnSet struct {
	keyword string
	listed  []string
}

// A conflict is one of RESOLVECONFLICT's, such as UPDATEROWEXISTS.
type conflict string

type resolution struct{ method, column string }

// comparingMethods are the resolutions that compare a column, and the operator under which the target's value is replaced.
var comparingMethods = map[string]string{"USEMAX": "<", "USEMAXEQ": "<=", "USEMIN": ">", "USEMINEQ": ">="}

// responses are those of REPERROR: whether to drop a change, by Oracle error number. 0 is DEFAULT.
type responses map[int]bool

func (r *rule) targetOf(source tableName) tableName {
	name := r.target.Resolve(prm.Name{Schema: source.schema, Table: source.name})
	return tableName{strings.ToUpper(name.Schema), strings.ToUpper(name.Table)}
}

func (r *rule) key(t *table) []string {
	if r.keyColumns != nil {
		return r.keyColumns
	}
	return t.key
}

// accepts reports whether a change passes the rule's filters.
func (r *rule) accepts(tx *transaction, c *change) (bool, error) {
	for _, f := range r.filters {
		if !slices.Contains(f.operations, string(c.op)) {
			continue
		}
		if v, err := f.condition(tx, c); err != nil || !isTrue(v) {
			return false, err
		}
	}
	return true, nil
}

func (s columnSet) of(key []string, c *change) []string {
	switch s.keyword {
	case "ALL":
		return c.table.columns
	case "KEYANDMOD":
		return slices.Concat(key, c.modified)
	case "ALLEXCLUDING":
		return slices.DeleteFunc(slices.Clone(c.table.columns), func(column string) bool { return slices.Contains(s.listed, column) })
	}
	return slices.Concat(key, s.listed)
}

func (p *params) readRule(k *kind, s prm.Statement) error {
	r := &rule{
		source: s.Name, target: s.Target, eventOnly: k == replicatKind && s.Keyword == "TABLE",
		handleCollisions: p.handleCollisions, responses: p.responses,
	}
	for _, f := range s.Filters {
		condition, err := compile(f.Expr)
		if err != nil {
			return err
		}
		if f.RaiseError {
			return fmt.Errorf("has RAISEERROR, which %w", errUnknown)
		}
		r.filters = append(r.filters, filter{f.Operations, condition})
	}
	for _, o := range s.Options {
		if err := r.readClause(k.noun+" "+s.Keyword, o); err != nil {
			return fmt.Errorf("has option [%s], which %w", o.Name, err)
		}
		if r.images != nil || r.resolutions != nil {
			p.conflictRule = cmp.Or(p.conflictRule, o.Name)
		}
	}
	switch {
	case s.Keyword == "MAP" && s.Target == prm.Name{}:
		return errors.New("needs a TARGET")
	case r.eventOnly && !r.actions.ignore:
		return errors.New("needs EVENTACTIONS with IGNORE or DISCARD in a Replicat")
	case r.resolutions != nil && r.images == nil:
		return errors.New("needs COMPARECOLS for RESOLVECONFLICT")
	}
	p.rules = append(p.rules, r)
	return nil
}

func (r *rule) readClause(statement string, o prm.Option) (err error) {
	switch o.Name {
	case "FILTER", "WHERE":
		return nil
	case "EVENTACTIONS":
		return r.actions.read(o.Args)
	case "KEYCOLS":
		r.keyColumns = columnNames(o.Args)
		return nil
	}
	switch statement + " " + o.Name {
	case "replicat MAP TARGET":
	case "replicat MAP COLMAP":
		if len(o.Args) != 1 || !o.Args[0].Is("USEDEFAULTS") {
			return errors.New("is simulated only with USEDEFAULTS alone")
		}
	case "extract TABLE FETCHCOLS":
		r.fetched, r.fetchAll = columnNames(o.Args), o.Args.First() == "*"
	case "extract TABLE GETBEFORECOLS", "replicat MAP COMPARECOLS":
		r.images, err = readColumnSets(o.Args)
	case "replicat MAP RESOLVECONFLICT":
		return r.readResolution(o.Args)
	case "replicat MAP HANDLECOLLISIONS", "replicat MAP NOHANDLECOLLISIONS":
		r.handleCollisions = o.Name == "HANDLECOLLISIONS"
	case "replicat MAP REPERROR":
		r.responses, err = r.responses.with(o.Args)
	default:
		return errUnknown
	}
	return err
}

func columnNames(nodes prm.Nodes) []string {
	var names []string
	for _, part := range nodes.Split() {
		names = append(names, strings.ToUpper(prm.Fold(part.First())))
	}
	return names
}

func errCannotTake(nodes prm.Nodes) error {
	return fmt.Errorf("has [%s], which %w", nodes, errUnknown)
}

func (a *actions) read(args prm.Nodes) error {
	for _, part := range args.Split() {
		switch strings.Join(part.Words(), " ") {
		case "IGNORE TRANSACTION", "IGNORE TRANS":
			a.ignore, a.ignoreTransaction = true, true
		case "IGNORE", "IGNORE RECORD", "DISCARD":
			a.ignore = true
		case "LOG", "LOG INFO", "LOG WARNING":
			a.log = true
		case "STOP":
			a.stop = true
		case "ABORT":
			a.abort = true
		case "REPORT":
		default:
			return errCannotTake(part)
		}
	}
	return nil
}

func readColumnSets(args prm.Nodes) (map[Op]columnSet, error) {
	sets := map[Op]columnSet{}
	for _, part := range args.Split() {
		if len(part) < 3 || !part[0].Is("ON") || !part[1].Is("UPDATE") && !part[1].Is("DELETE") {
			return nil, errCannotTake(part)
		}
		set := columnSet{keyword: strings.ToUpper(part[2].Text)}
		switch {
		case len(part) == 3 && slices.Contains([]string{"ALL", "KEY", "KEYANDMOD"}, set.keyword):
		case len(part) == 4 && slices.Contains([]string{"KEYINCLUDING", "ALLEXCLUDING"}, set.keyword):
			set.listed = columnNames(part[3].Items)
		default:
			return nil, errCannotTake(part)
		}
		sets[Op(strings.ToUpper(part[1].Text))] = set
	}
	return sets, nil
}

// readResolution reads "conflict, (DEFAULT, method)".
func (r *rule) readResolution(args prm.Nodes) error {
	parts := args.Split()
	if len(parts) != 2 {
		return errCannotTake(args)
	}
	choice := parts[1][0].Items.Split()
	if len(choice) != 2 || !choice[0][0].Is("DEFAULT") {
		return errCannotTake(args)
	}
	c, res := conflict(strings.ToUpper(parts[0].First())), resolution{method: strings.ToUpper(choice[1].First())}
	if columns := columnNames(choice[1][len(choice[1])-1].Items); len(columns) == 1 {
		res.column = columns[0]
	}
	valid := res.method == "IGNORE" || res.method == "DISCARD"
	switch c {
	case "INSERTROWEXISTS", "UPDATEROWEXISTS":
		valid = valid || res.method == "OVERWRITE" || comparingMethods[res.method] != "" && res.column != ""
	case "UPDATEROWMISSING", "DELETEROWEXISTS":
		valid = valid || res.method == "OVERWRITE"
	case "DELETEROWMISSING":
	default:
		valid = false
	}
	if !valid {
		return errCannotTake(args)
	}
	if r.resolutions == nil {
		r.resolutions = map[conflict]resolution{}
	}
	r.resolutions[c] = res
	return nil
}

// with returns the responses and one more, which is "error, response".
func (rs responses) with(args prm.Nodes) (responses, error) {
	words := args.Words()
	if len(words) != 2 || !slices.Contains([]string{"ABEND", "DISCARD", "IGNORE"}, words[1]) {
		return nil, errCannotTake(args)
	}
	number, err := strconv.Atoi(strings.TrimPrefix(words[0], "-"))
	if err != nil && words[0] != "DEFAULT" {
		return nil, errCannotTake(args)
	}
	more := responses{}
	maps.Copy(more, rs)
	more[number] = words[1] != "ABEND"
	return more, nil
}

func (rs responses) drops(number int) bool {
	if drop, ok := rs[number]; ok {
		return drop
	}
	return rs[0]
}
