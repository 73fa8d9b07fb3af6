package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A catalogCopy holds the ALL_ views in indexed tables, so that a query for one
// table costs the same however many there are, as in Oracle. DDL ends it.
type catalogCopy struct {
	asked int
	store *store // nil until it has been asked often enough to pay
}

const askedBeforeCopy = 4

// queryCatalogCopy answers a SELECT that reads nothing but ALL_ views, and reports whether it did.
func (s *Session) queryCatalogCopy(sql string, args []Value) (Result, bool) {
	namesView := func(at []int) bool { return catalogViews[strings.ToUpper(sql[at[0]:at[1]])] != "" }
	if !strings.EqualFold(strings.Fields(sql)[0], "SELECT") || !slices.ContainsFunc(dictionaryName.find(sql), namesView) {
		return Result{}, false
	}
	visible := strings.Join(slices.DeleteFunc(slices.Clone(s.db.store.schemas), func(schema string) bool { return s.mayUse(schema, false) != nil }), " ")
	copied := s.db.store.catalogCopies[visible]
	if copied.asked++; copied.asked == askedBeforeCopy {
		copied.store = s.copyCatalog()
	}
	if s.db.store.catalogCopies[visible] = copied; copied.store == nil {
		return Result{}, false
	}
	result, err := copied.store.query(sql, args...)
	result.isText = make([]bool, len(result.Columns))
	return result, err == nil // one that also reads another table fails here
}

// copyCatalog returns nil if it fails. The query that follows then gives the error.
func (s *Session) copyCatalog() *store {
	contents, err := s.catalog()
	if err != nil {
		return nil
	}
	copied, err := openStore()
	if err != nil {
		return nil
	}
	copied.conn.RegisterPreUpdateHook(nil)
	for view, columns := range catalogViews {
		err = errors.Join(err, copied.once(fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s %[3]s", view, columns, valuesOf(columns, contents[view]))))
		names := strings.Split(columns, ", ")
		for i, key := range [][]string{names[:2], {"OWNER", "CONSTRAINT_NAME"}, {"TABLE_OWNER", "TABLE_NAME"}} {
			if slices.Contains(names, key[0]) && slices.Contains(names, key[1]) {
				err = errors.Join(err, copied.once(fmt.Sprintf("CREATE INDEX %s_%d ON %[1]s (%[3]s)", view, i, strings.Join(key, ", "))))
			}
		}
	}
	if err != nil {
		copied.close()
		return nil
	}
	return copied
}

func (s *store) forgetCatalogCopies() {
	for _, copied := range s.catalogCopies {
		if copied.store != nil {
			copied.store.close()
		}
	}
	clear(s.catalogCopies)
}
