package rules

import (
	"cmp"
	"fmt"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// The parameters that make a gate. Setup writes them, and findings offer them as fixes.
const (
	BarrierStatement = "TABLE EBRGATE.BARRIER, EVENTACTIONS (DISCARD, ABORT);"
	FenceStatement   = "TABLE EBRGATE.MARKER, FILTER (@STREQ (KIND, 'COMPLETE')), EVENTACTIONS (IGNORE, LOG INFO, STOP);"

	// ComparedColumns compares an update on the columns that it sets, so that the
	// application may go on changing a row's other columns during a hold.
	ComparedColumns = "(ON UPDATE KEYANDMOD, ON DELETE ALL)"
)

// ExcludeUser keeps a user's changes out of an Extract. The container may be empty.
func ExcludeUser(container, user string) string {
	return "TRANLOGOPTIONS EXCLUDEUSER " + prm.Name{Schema: container, Table: user}.String()
}

// UserFilter is the clause that passes one user's changes alone.
func UserFilter(user string) string {
	return "FILTER (@STREQ (@GETENV ('TRANSACTION', 'USERNAME'), " + prm.Quote(cmp.Or(user, "INSTALL_USER")) + "))"
}

// CaptureMarkers captures one gate's rows of the marker table or the barrier table.
func CaptureMarkers(table, gate string) string {
	return fmt.Sprintf("TABLE %s, %s;", table, gateFilter(gate))
}

func gateFilter(gate string) string { return "FILTER (@STREQ (GATE, " + prm.Quote(gate) + "))" }
