package installer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

func TestDescribeAudit(t *testing.T) {
	type tables = map[string]events.Changes
	const wrongLogin = "\nif the installer did write, it logged in as another user, and its changes went to the targets at once"
	for name, c := range map[string]struct {
		audit      events.Audit
		reason     string
		everyTable bool
		want       string
	}{
		"verified": {
			events.Audit{Verified: true, Repaired: 250, Tables: tables{"S.A": {Inserted: 1}, "S.B": {Updated: 30, Deleted: 2}}}, "", true,
			"S.B: 0 inserted, 30 updated, 2 deleted\nS.A: 1 inserted, 0 updated, 0 deleted\nverified: the run's rows agree on source and target\nrepaired: 250 rows",
		},
		"owing": {
			events.Audit{Owed: 1, Leftovers: 2, Tables: tables{"S.A": {Updated: 1}}}, "it must wait", true,
			"S.A: 0 inserted, 1 updated, 0 deleted\nnot verified: it must wait\nowed: 1 row, to be repaired once no unreleased change is in the way\nleftovers: 2 rows",
		},
		"a wrong login": {events.Audit{Tables: tables{}}, "", true, "the gate captured nothing: CREW changed no row in this run" + wrongLogin},
		"some tables are not counted": {
			events.Audit{Tables: tables{}}, "", false, "the gate captured nothing in the tables under the rule converge: CREW changed no row in this run" + wrongLogin,
		},
		"no recorder": {events.Audit{}, "it is plain", false, "changes were not counted; the gate held only what CREW wrote\nnot verified: it is plain"},
	} {
		testkit.Equal(t, strings.Join(describeAudit(events.Outcome{Audit: &c.audit, Reason: c.reason}, "CREW", c.everyTable), "\n"), c.want, name)
	}

	many := events.Audit{Tables: tables{}, TablesOmitted: 9000}
	for i := range summaryTables + 5 {
		many.Tables[fmt.Sprint("S.T", i)] = events.Changes{Updated: 1}
	}
	testkit.Equal(t, describeAudit(events.Outcome{Audit: &many}, "CREW", true)[summaryTables:], []string{"and 9005 more tables, with fewer changes"})
}
