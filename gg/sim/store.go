package sim

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	maxSchemas = sqlite3.SQLITE_MAX_ATTACHED // each is an attached database
	maxRows    = 1_000_000                   // of one query
)

type sqliteConn interface {
	driver.Conn
	sqlite.HookRegisterer
	sqlite.AuthorizerRegisterer
}

// A store is one SQLite connection, in memory, that says which rows a statement changed.
type store struct {
	conn     sqliteConn // nil once closed
	schemas  []string
	shapes   map[tableName]*table
	catalogs map[tableName]catalog
	prepared map[string]driver.Stmt
	compiled map[usersStatement]compiledStatement

	catalogCopies map[string]catalogCopy // by the schemas that they show

	guard   guard // set while a user's statement runs
	refusal error // why the guard refused
	set     map[tableName][]string
	images  []rowImages
	hookErr error
}

// A guard decides whether a user's statement may read or write in a schema.
type guard func(schema string, write bool) error

type rowImages struct {
	table         tableName
	op            Op
	before, after []Value
}

// A Result is what one statement returned.
type Result struct {
	Columns  []string
	Values   [][]Value
	Affected int64 // rows changed

	isText []bool // by column
}

// Rows returns the result's rows by column name.
func (r Result) Rows() []Row {
	rows := make([]Row, len(r.Values))
	for i, values := range r.Values {
		rows[i] = zip(r.Columns, values)
	}
	return rows
}

func zip(columns []string, values []Value) Row {
	if values == nil {
		return nil
	}
	row := make(Row, len(columns))
	for i, column := range columns {
		row[column] = values[i]
	}
	return row
}

func openStore() (*store, error) {
	conn, err := oracleFunctions().Open(":memory:")
	if err != nil {
		return nil, err
	}
	s := &store{
		conn: conn.(sqliteConn), shapes: map[tableName]*table{}, catalogs: map[tableName]catalog{},
		prepared: map[string]driver.Stmt{}, compiled: map[usersStatement]compiledStatement{}, set: map[tableName][]string{},
	}
	s.catalogCopies = map[string]catalogCopy{}
	err = errors.Join(
		s.conn.RegisterAuthorizer(s.authorize),
		s.once("PRAGMA foreign_keys = ON"),
		s.once("CREATE VIEW DUAL AS SELECT 'X' AS DUMMY"))
	s.conn.RegisterPreUpdateHook(s.record)
	return s, err
}

func (s *store) close() {
	s.forgetCompiled()
	s.forgetCatalogCopies()
	for _, stmt := range s.prepared {
		_ = stmt.Close()
	}
	_ = s.conn.Close()
	s.conn, s.prepared = nil, nil
}

// addSchema makes sure that a schema exists.
func (s *store) addSchema(name string) error {
	if slices.Contains(s.schemas, name) {
		return nil
	}
	if len(s.schemas) == maxSchemas {
		return ora(oraBadSQL, "a simulated database holds at most %d schemas; put the table in one of %s", maxSchemas, strings.Join(s.schemas, ", "))
	}
	if err := s.once("ATTACH ':memory:' AS " + quoteName(name)); err != nil {
		return err
	}
	s.schemas = append(s.schemas, name)
	return nil
}

// authorize keeps a user's statement inside its rights. It also notes which
// columns an update sets: redo holds them even if their values stay the same.
func (s *store) authorize(action sqlite.AuthorizerActionCode, arg1, arg2, schema, _ string) sqlite.AuthorizerReturnCode {
	if s.guard == nil {
		return sqlite3.SQLITE_OK
	}
	schema = strings.ToUpper(schema)
	var err error
	switch int(action) {
	case sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT, sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH:
		err = ora(oraBadSQL, "the simulator runs its own transactions and attaches no files")
	case sqlite3.SQLITE_READ: // the schema is empty for COUNT(*) of a table that is named without one
		if !strings.EqualFold(arg1, "DUAL") {
			err = s.guard(schema, false)
		}
	case sqlite3.SQLITE_UPDATE:
		name := tableName{schema, strings.ToUpper(arg1)}
		s.set[name] = append(s.set[name], strings.ToUpper(arg2))
		fallthrough
	case sqlite3.SQLITE_INSERT, sqlite3.SQLITE_DELETE:
		err = s.guard(schema, true)
	}
	if err != nil {
		s.refusal = err
		return sqlite3.SQLITE_DENY
	}
	return sqlite3.SQLITE_OK
}

// record notes a row that is about to change. SQLite also calls it for a statement that then fails.
func (s *store) record(d sqlite.SQLitePreUpdateData) {
	r := rowImages{table: tableName{strings.ToUpper(d.DatabaseName), strings.ToUpper(d.TableName)}, op: Update}
	switch d.Op {
	case sqlite3.SQLITE_INSERT:
		r.op = Insert
	case sqlite3.SQLITE_DELETE:
		r.op = Delete
	}
	if r.op != Insert {
		r.before = make([]Value, d.Count())
		s.hookErr = errors.Join(s.hookErr, d.Old(r.before...))
	}
	if r.op != Delete {
		r.after = make([]Value, d.Count())
		s.hookErr = errors.Join(s.hookErr, d.New(r.after...))
	}
	s.images = append(s.images, r)
}

// changesOf runs one statement and returns the row changes that it made.
func (s *store) changesOf(statement func() error) ([]change, error) {
	s.images, s.hookErr = nil, nil
	clear(s.set)
	if err := statement(); err != nil {
		return nil, s.nameForeignKeyError(err)
	}
	changes := make([]change, 0, len(s.images))
	for _, r := range s.images {
		t, err := s.table(r.table)
		if err != nil {
			return nil, err
		}
		c := change{table: t, op: r.op, before: zip(t.columns, r.before), after: zip(t.columns, r.after)}
		for _, column := range t.columns {
			if c.op == Update && (slices.Contains(s.set[r.table], column) || !sameValue(c.before[column], c.after[column])) {
				c.modified = append(c.modified, column)
			}
		}
		changes = append(changes, c)
	}
	return changes, s.hookErr
}

// forgetDefinitions goes with any DDL.
func (s *store) forgetDefinitions() {
	s.forgetCompiled()
	clear(s.shapes)
	clear(s.catalogs)
	s.forgetCatalogCopies()
}

// table returns a table's present shape.
func (s *store) table(name tableName) (*table, error) {
	if t := s.shapes[name]; t != nil {
		return t, nil
	}
	t := &table{tableName: name}
	if name.schema == "MAIN" || slices.Contains(s.schemas, name.schema) {
		result, err := s.query("SELECT upper(name), pk FROM pragma_table_xinfo(?, ?)", name.name, name.schema)
		if err != nil {
			return nil, err
		}
		for _, v := range result.Values {
			t.columns = append(t.columns, v[0].(string))
			if v[1] != int64(0) {
				t.key = append(t.key, v[0].(string))
			}
		}
	}
	if t.columns == nil {
		return nil, ora(oraNoTable, "table or view %s does not exist", name)
	}
	if t.key == nil {
		t.key, t.keyless = t.columns, true
	}
	var err error
	if t.triggers, err = s.storedTriggers(name); err != nil {
		return nil, err
	}
	s.shapes[name] = t
	return t, nil
}

// tables lists the tables of every schema.
func (s *store) tables() ([]tableName, error) {
	var names []tableName
	for _, schema := range s.schemas {
		result, err := s.query("SELECT upper(name) FROM " + quoteName(schema) + ".sqlite_schema WHERE type = 'table' ORDER BY 1")
		if err != nil {
			return nil, err
		}
		for _, v := range result.Values {
			names = append(names, tableName{schema, v[0].(string)})
		}
	}
	return names, nil
}

// query runs one of the simulator's own statements, which it keeps prepared.
func (s *store) query(sql string, args ...Value) (Result, error) {
	stmt := s.prepared[sql]
	if stmt == nil {
		var err error
		if stmt, err = s.prepare(sql); err != nil {
			return Result{}, err
		}
		s.prepared[sql] = stmt
	}
	return s.run(context.Background(), stmt, args)
}

func (s *store) exec(sql string, args ...Value) error {
	_, err := s.query(sql, args...)
	return err
}

// begin opens a transaction, which may leave all its foreign keys unchecked until the commit.
func (s *store) begin(deferConstraints bool) error {
	if deferConstraints {
		return s.once("BEGIN; PRAGMA defer_foreign_keys = ON")
	}
	return s.exec("BEGIN")
}

func (s *store) once(sql string) error {
	_, err := s.guarded(context.Background(), nil, sql, nil)
	return err
}

// guarded runs a user's statement.
func (s *store) guarded(ctx context.Context, g guard, sql string, args []Value) (Result, error) {
	s.guard, s.refusal = g, nil
	defer func() { s.guard, s.refusal = nil, nil }()
	stmt, err := s.prepare(sql)
	if err != nil {
		return Result{}, err
	}
	defer stmt.Close()
	return s.run(ctx, stmt, args)
}

// These bound the statements that are kept compiled.
const mostCompiled, longestCompiled = 2000, 20_000

type usersStatement struct {
	user *User
	sql  string
}

// A compiledStatement has passed its user's guard, which SQLite asks only as it compiles.
type compiledStatement struct {
	driver.Stmt
	set map[tableName][]string
}

// repeated is guarded for a statement that is likely to come again.
func (s *store) repeated(ctx context.Context, by *Session, sql string, args []Value) (_ Result, err error) {
	if len(sql) > longestCompiled {
		return s.guarded(ctx, by.mayUse, sql, args)
	}
	s.guard, s.refusal = by.mayUse, nil
	defer func() { s.guard, s.refusal = nil, nil }()
	id := usersStatement{by.user, sql}
	c, known := s.compiled[id]
	if !known {
		if len(s.compiled) == mostCompiled {
			s.forgetCompiled()
		}
		if c.Stmt, err = s.prepare(sql); err != nil {
			return Result{}, err
		}
		c.set = maps.Clone(s.set)
		s.compiled[id] = c
	}
	maps.Copy(s.set, c.set)
	return s.run(ctx, c.Stmt, args)
}

func (s *store) forgetCompiled() {
	for _, c := range s.compiled {
		_ = c.Close()
	}
	clear(s.compiled)
}

func (s *store) prepare(sql string) (driver.Stmt, error) {
	if s.conn == nil {
		return nil, errLostSession()
	}
	stmt, err := s.conn.Prepare(sql)
	if err != nil {
		return nil, s.explain(err)
	}
	return stmt, nil
}

func (s *store) run(ctx context.Context, stmt driver.Stmt, args []Value) (Result, error) {
	named := make([]driver.NamedValue, len(args))
	for i, v := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: v}
	}
	rows, err := stmt.(driver.StmtQueryContext).QueryContext(ctx, named)
	if err != nil {
		return Result{}, s.explain(err)
	}
	defer rows.Close()
	result := Result{Columns: rows.Columns()}
	for i := 0; s.guard != nil && i < len(result.Columns); i++ {
		declared := rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
		result.isText = append(result.isText, declared == "TEXT" || strings.Contains(declared, "CHAR"))
	}
	for next := make([]driver.Value, len(result.Columns)); ; {
		if err := rows.Next(next); errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return Result{}, s.explain(err)
		}
		if len(result.Values) == maxRows && s.guard != nil {
			return Result{}, ora(oraBadSQL, "a query may return at most %d rows; narrow it", maxRows)
		}
		values := make([]Value, len(next))
		for i, v := range next {
			values[i] = v
		}
		result.Values = append(result.Values, values)
	}
}

func (s *store) explain(err error) error {
	if s.refusal != nil {
		return s.refusal
	}
	return asOra(err)
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
func quoteText(text string) string { return `'` + strings.ReplaceAll(text, `'`, `''`) + `'` }
