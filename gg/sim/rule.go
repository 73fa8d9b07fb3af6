package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// A rule is one TABLE or MAP statement.
type rule struct {
	source, target prm.Name
	eventOnly      bool // a Replicat's TABLE, which maps nothing
	filters        []filter
	actions        actions

	keyColumns, fetched        []string
	fetchAll                   bool
	images                     map[Op]columnSet // of GETBEFORECOLS in an Extract, and COMPARECOLS in a Replicat
	resolutions                map[conflict]resolution
	handleCollisions           bool
	responses, globalResponses responses // of the MAP's own REPERROR, and of those before it in the file

	columns        columnMap
	insertAll      bool
	exceptionsOnly bool  // it maps only what the statement before it fails to apply
	exceptions     *rule // of MAPEXCEPTION, or the next statement if that has EXCEPTIONSONLY
}

type filter struct {
	operations []string
	condition  expression
}

// actions are those of EVENTACTIONS.
type actions struct{ ignore, ignoreTransaction, discard, log, stop, abort bool }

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
func (r *rule) accepts(s *scope) (bool, error) {
	for _, f := range r.filters {
		if !slices.Contains(f.operations, string(s.change.op)) {
			continue
		}
		if v, err := f.condition(s); err != nil {
			return false, failure("OGG-00375", "Error in FILTER clause: %v.", err)
		} else if !isTrue(v) {
			return false, nil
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
	r, err := p.newRule(k, s)
	if err == nil && r.exceptionsOnly {
		err = p.attachExceptionsOnly(r)
	}
	if err == nil {
		p.rules = append(p.rules, r)
	}
	return err
}

func (p *params) newRule(k *kind, s prm.Statement) (*rule, error) {
	r := &rule{
		source: s.Name, target: s.Target, eventOnly: k == replicatKind && s.Keyword == "TABLE",
		handleCollisions: p.handleCollisions, insertAll: p.insertAll, globalResponses: p.responses,
	}
	for _, f := range s.Filters {
		condition, err := compile(f.Expr)
		if err != nil {
			return nil, err
		}
		if f.RaiseError {
			return nil, fmt.Errorf("has RAISEERROR, which %w", errUnknown)
		}
		r.filters = append(r.filters, filter{f.Operations, condition})
	}
	for _, o := range s.Options {
		if err := p.readClause(r, k.noun+" "+s.Keyword, o); err != nil {
			return nil, fmt.Errorf("has option [%s], which %w", o.Name, err)
		}
		if r.images != nil || r.resolutions != nil {
			p.conflictRule = cmp.Or(p.conflictRule, o.Name)
		}
	}
	switch {
	case s.Keyword == "MAP" && s.Target == prm.Name{}:
		return nil, errors.New("needs a TARGET")
	case r.eventOnly && !r.actions.ignore:
		return nil, errors.New("needs EVENTACTIONS with IGNORE or DISCARD in a Replicat")
	case r.resolutions != nil && r.images == nil:
		return nil, errors.New("needs COMPARECOLS for RESOLVECONFLICT")
	}
	return r, nil
}

func (p *params) readClause(r *rule, statement string, o prm.Option) (err error) {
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
		r.columns, err = readColumnMap(o.Args)
	case "replicat MAP INSERTALLRECORDS", "replicat MAP NOINSERTALLRECORDS":
		r.insertAll, err = o.Name == "INSERTALLRECORDS", takesNothing(o.Args)
	case "replicat MAP EXCEPTIONSONLY":
		r.exceptionsOnly, err = true, takesNothing(o.Args)
	case "replicat MAP MAPEXCEPTION":
		return p.readMapException(r, o.Args)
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

func takesNothing(args prm.Nodes) error {
	if len(args) > 0 {
		return errCannotTake(args)
	}
	return nil
}

func (a *actions) read(args prm.Nodes) error {
	for _, part := range args.Split() {
		switch strings.Join(part.Words(), " ") {
		case "IGNORE TRANSACTION", "IGNORE TRANS":
			a.ignore, a.ignoreTransaction = true, true
		case "IGNORE", "IGNORE RECORD":
			a.ignore = true
		case "DISCARD":
			a.ignore, a.discard = true, true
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
	if _, repeated := r.resolutions[c]; repeated {
		return fmt.Errorf("is given twice for %s", c)
	}
	r.resolutions[c] = res
	return nil
}
