package converge

import (
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/events"
)

const closeAll = "UPDATE S.BOOKING SET STATUS = 'CLOSED'"

func TestCollisionsEndRight(t *testing.T) {
	for name, c := range map[string]struct{ seed, installer, app, want string }{
		"none":                 {installer: closeAll},
		"an empty run":         {},
		"the newer value":      {installer: closeAll, app: "UPDATE S.BOOKING SET STATUS = 'PAID' WHERE ID < 4"},
		"the old value, again": {installer: closeAll, app: "UPDATE S.BOOKING SET STATUS = 'OPEN' WHERE ID = 2", want: "repaired 1"},
		"a held parent": {
			installer: "INSERT INTO S.BOOKING (ID) VALUES (11)",
			app:       "INSERT INTO S.SEGMENT VALUES (11, 'A', '1C', 'aisle'); INSERT INTO S.BAG VALUES (1, 11, 'A')", want: "repaired 2",
		},
		"a held row that is deleted": {installer: "INSERT INTO S.BOOKING (ID) VALUES (11)", app: "DELETE FROM S.BOOKING WHERE ID = 11", want: "repaired 1"},
		"a deleted row that returns": {installer: "DELETE FROM S.BOOKING WHERE ID = 1", app: "INSERT INTO S.BOOKING (ID, STATUS) VALUES (1, 'OPEN')", want: "repaired 1"},
		"a held child's delete": {
			seed: "INSERT INTO @.SEGMENT (ID, LEG) VALUES (1, 'A')", installer: "DELETE FROM S.SEGMENT", app: "DELETE FROM S.BOOKING WHERE ID = 1", want: "repaired 1",
		},
		"swapped unique values": {
			seed: "UPDATE @.BOOKING SET CODE = ID", installer: "UPDATE S.BOOKING SET CODE = 'x' WHERE ID = 1",
			app: "UPDATE S.BOOKING SET CODE = '1' WHERE ID = 2; UPDATE S.BOOKING SET CODE = '2' WHERE ID = 1", want: "repaired 2",
		},
		"a chain of moves": {
			installer: closeAll, want: "repaired 1",
			app: "UPDATE S.BOOKING SET ID = 21 WHERE ID = 1; COMMIT; UPDATE S.BOOKING SET ID = 31 WHERE ID = 21; UPDATE S.BOOKING SET ID = 41 WHERE ID = 31",
		},
		"both move a row": {installer: "UPDATE S.BOOKING SET ID = 21 WHERE ID = 1", app: "UPDATE S.BOOKING SET ID = 31 WHERE ID = 21", want: "repaired 2"},
		"a composite key moves": {
			seed: "INSERT INTO @.SEGMENT (ID, LEG) VALUES (1, 'A')", installer: "UPDATE S.SEGMENT SET NOTES = printf('%.70000c', 'n')",
			app: "UPDATE S.SEGMENT SET LEG = 'B'", want: "repaired 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := oneGate(t, c.seed)
			p.begin("R", "", c.installer)
			p.application(c.app)
			p.want(p.finish(), c.want)
			p.wantDifferences("")
			p.wantEmptyLedger()
		})
	}
}

func TestEntriesStayUntilTheOutcome(t *testing.T) {
	p := oneGate(t)
	p.begin("R", "", closeAll+"; DELETE FROM S.BOOKING WHERE ID > 8; INSERT INTO S.BOOKING (ID) VALUES (11)")
	p.application("UPDATE S.BOOKING SET STATUS = 'PAID' WHERE ID = 11")
	p.release()
	changes := map[string]events.Changes{"S.BOOKING": {Inserted: 1, Updated: 10, Deleted: 2}}
	for range 2 {
		result := p.do(gate.Converge)
		p.want(result, "repaired 1")
		testkit.Equal(t, result.Changes, changes)
		census := testkit.Must(p.Census(t.Context(), p.Name, "R"))
		testkit.Equal(t, census, gate.Census{Held: changes, Parked: 1, Fingerprint: result.Backlog.Fingerprint})
	}
	testkit.Equal(t, p.onTarget("SELECT RUN_ID || ' ' || OPERATION FROM EBRGATE_TARGET.REPAIR_LOG"), "R update")
	p.want(p.settle(), "")
	p.wantEmptyLedger()
}
