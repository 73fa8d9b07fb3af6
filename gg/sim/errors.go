package sim

import (
	"errors"
	"fmt"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ebrgate/ebrgate/gg/sim/internal/sqlwire"
)

// An OraError is an error of a simulated database. It has a Code method and
// reads "ORA-nnnnn: text", like those of the Oracle driver.
type OraError = sqlwire.Error

const (
	oraDuplicate    = 1
	oraRowLocked    = 54
	oraDeadlock     = 60
	oraBadSQL       = 900
	oraBadColumn    = 904
	oraNoTable      = 942
	oraLoginDenied  = 1017
	oraNoPrivilege  = 1031
	oraNotAvailable = 1034
	oraNull         = 1400
	oraNoData       = 1403
	oraCheck        = 2290
	oraNoParent     = 2291
	oraChildExists  = 2292
	oraLostSession  = sqlwire.LostSession
	oraPLSQL        = 6550
	oraNoService    = 12514
)

func ora(number int, format string, args ...any) *OraError {
	return &OraError{Number: number, Text: fmt.Sprintf(format, args...)}
}

func errLostSession() *OraError { return ora(oraLostSession, "end-of-file on communication channel") }

// asOra gives a SQLite error the number that Oracle has for the same fault.
func asOra(err error) *OraError {
	if e, ok := errors.AsType[*OraError](err); ok {
		return e
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() {
		case sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY, sqlite3.SQLITE_CONSTRAINT_UNIQUE:
			return ora(oraDuplicate, "unique constraint violated: %v", err)
		case sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
			return ora(oraNoParent, "integrity constraint violated: %v", err)
		case sqlite3.SQLITE_CONSTRAINT_NOTNULL:
			return ora(oraNull, "cannot insert NULL: %v", err)
		case sqlite3.SQLITE_CONSTRAINT_CHECK:
			return ora(oraCheck, "check constraint violated: %v", err)
		}
	}
	switch text := err.Error(); {
	case strings.Contains(text, "no such table"), strings.Contains(text, "unknown database"):
		return ora(oraNoTable, "table or view does not exist: %v", err)
	case strings.Contains(text, "no such column"), strings.Contains(text, "no column named"):
		return ora(oraBadColumn, "invalid identifier: %v", err)
	}
	return ora(oraBadSQL, "invalid SQL statement: %v", err)
}
