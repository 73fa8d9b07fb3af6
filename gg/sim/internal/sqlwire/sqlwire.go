// Package sqlwire is the protocol between simsql and a simulated database. An
// HTTP request logs in and upgrades its connection, which then is the session
// and carries gob values. So a client that dies loses its open transaction.
package sqlwire

import (
	"encoding/gob"
	"fmt"
	"time"
)

// Protocol is the value of the Upgrade header.
const Protocol = "simsql"

// LostSession is the number of the error for a broken connection.
const LostSession = 3113

func init() { gob.Register(time.Time{}) }

// A Request runs SQL, or opens a transaction that lasts until COMMIT or ROLLBACK.
type Request struct {
	Begin bool
	SQL   string
	Args  []any

	MoreArgs [][]any // for the second and later rows of array DML

	Pack bool // the driver can unpack the reply, which that of the first release cannot
}

// A Reply answers the login, and then each Request.
type Reply struct {
	Results  []Result // of the statements that are queries
	Affected int64
	Err      *Error
}

// A Result is the rows of one query.
type Result struct {
	Columns []string
	IsText  []bool // by column, as declared
	Rows    [][]any
	Packed  packedRows // in place of Rows, on a connection
}

// An Error is an Oracle error.
type Error struct {
	Number int
	Text   string
}

func (e *Error) Error() string { return fmt.Sprintf("ORA-%05d: %s", e.Number, e.Text) }

// Code is the error's number, without a sign.
func (e *Error) Code() int { return e.Number }
