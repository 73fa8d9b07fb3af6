package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebrgate/ebrgate/gg/sim"
)

// The tables of a converging history. BORN is set only by an insert and REMARK never
// repeats, so each names its writer. The other columns return to earlier values.
const (
	flights  = "FLIGHT"
	bookings = "BOOKING"

	keyColumn      = "ID"
	flightColumns  = "ID NUMERIC NOT NULL PRIMARY KEY, BORN TEXT, REMARK TEXT, STATUS TEXT, TALLY NUMERIC"
	bookingColumns = flightColumns + ", FLIGHT_ID NUMERIC REFERENCES FLIGHT, SEAT NUMERIC UNIQUE"

	mostRows = 5 // in a table; so keys and seats are soon used again
)

var tableNames = []string{flights, bookings}

// A rowID names a place for a row, on either side.
type rowID struct {
	table string
	key   int64
}

func (id rowID) String() string { return fmt.Sprint(strings.ToLower(id.table), " ", id.key) }

// lastRunsRow is beyond the traffic, so that the last run's scope mends nothing by luck.
var lastRunsRow = rowID{flights, mostRows + 1}

var allRows = func() (all []rowID) {
	for _, table := range tableNames {
		for key := range int64(mostRows) {
			all = append(all, rowID{table, key + 1})
		}
	}
	return append(all, lastRunsRow)
}()

// traffic is what the application and the installer are doing to the tables.
type traffic struct {
	recent  []rowID // the source's rows, the one that was last changed first
	texts   int
	counted sim.Value // the BORN of the row whose TALLY never rests, or nil
}

func (h *history) loadRows() {
	for _, schema := range []string{sim.SourceSchema, sim.TargetSchema} {
		ok(h.DB.Exec("INSERT INTO " + schema + ".FLIGHT VALUES (1, 'f1', 'none', 'OPEN', 0), (2, 'f2', 'none', 'OPEN', 0)"))
		ok(h.DB.Exec("INSERT INTO " + schema + ".BOOKING VALUES (1, 'b1', 'none', 'OPEN', 0, 1, 1), (2, 'b2', 'none', 'OPEN', 0, 1, 2)"))
	}
	h.judgeCommits(nil)
}

// An edit is a transaction that either writer can make. It is nothing if the tables are full, or the row is of the wrong kind.
type edit struct {
	text   string
	weight int
	do     func(tx transaction, row rowID)
}

// The first edits suit a row of either table, and so any row that a job is working on.
const editsOfAnyRow = 4

var edits = []edit{
	{"remarks on row N", 5, func(tx transaction, row rowID) { tx.update(row, "REMARK = ?", tx.newText()) }},
	{"flips the status of row N", 6, func(tx transaction, row rowID) { tx.update(row, flipStatus) }},
	{"deletes row N", 4, transaction.remove},
	{"gives row N another key", 4, transaction.rekey},
	{"adds a flight", 4, func(tx transaction, _ rowID) { tx.insert(tx.freeRow(flights)) }},
	{"books the flight of row N", 5, transaction.book},
	{"moves a booking to the flight of row N", 1, func(tx transaction, row rowID) {
		tx.update(tx.recentBooking(rowID{}), "FLIGHT_ID = ?", tx.flightOf(row))
	}},
	{"gives the booking N a free seat", 1, func(tx transaction, row rowID) { tx.update(tx.bookingFor(row), "SEAT = ?", tx.freeSeat()) }},
	{"swaps the seat of booking N", 1, transaction.swapSeats},
	{"remarks on every flight", 1, func(tx transaction, _ rowID) {
		tx.exec("UPDATE $.FLIGHT SET REMARK = ? WHERE ID <= ?", tx.newText(), mostRows)
	}},
}

const flipStatus = "STATUS = CASE STATUS WHEN 'OPEN' THEN 'CLOSED' ELSE 'OPEN' END"

// A transaction is open on the source. What it knows of the rows is from before it began.
type transaction struct {
	*history
	session *sim.Session
}

func (h *history) transact(user string, do func(transaction)) {
	tx := transaction{h, h.DB.Session(user)}
	tx.session.Begin()
	do(tx)
	ok(tx.session.Commit())
}

// row counts from the one that was last changed, so that small numbers collide.
func (h *history) row(n int) rowID {
	if len(h.recent) == 0 {
		return rowID{table: flights}
	}
	return h.recent[n%len(h.recent)]
}

func (tx transaction) exec(text string, args ...sim.Value) {
	ok(tx.session.Exec(strings.ReplaceAll(text, "$", sim.SourceSchema), args...))
}

func (tx transaction) update(row rowID, set string, args ...sim.Value) {
	tx.exec("UPDATE $."+row.table+" SET "+set+" WHERE ID = ?", append(args, row.key)...)
}

func (tx transaction) newText() string {
	tx.texts++
	return fmt.Sprint("text ", tx.texts)
}

// freeRow has the key 0 if the table is full.
func (tx transaction) freeRow(table string) rowID {
	for _, id := range allRows {
		if id.table == table && id != lastRunsRow && tx.source.now(id).row == nil {
			return id
		}
	}
	return rowID{table: table}
}

func (tx transaction) freeSeat() (seat int64) {
	for seat = 1; slices.ContainsFunc(tx.recent, func(id rowID) bool { return tx.source.now(id).row["SEAT"] == seat }); {
		seat++
	}
	return seat
}

func (tx transaction) flightOf(row rowID) sim.Value {
	if row.table == flights {
		return tx.source.now(row).row[keyColumn]
	}
	return tx.source.now(row).row["FLIGHT_ID"]
}

func (tx transaction) recentBooking(except rowID) rowID {
	if i := slices.IndexFunc(tx.recent, func(id rowID) bool { return id.table == bookings && id != except }); i >= 0 {
		return tx.recent[i]
	}
	return rowID{table: bookings}
}

func (tx transaction) bookingFor(row rowID) rowID {
	if row.table == bookings {
		return row
	}
	return tx.recentBooking(rowID{})
}

func (tx transaction) insert(row rowID) {
	if text := tx.newText(); row.key != 0 {
		tx.exec("INSERT INTO $.FLIGHT VALUES (?, ?, ?, 'OPEN', 0)", row.key, text, text)
	}
}

func (tx transaction) book(on rowID) {
	if row, text := tx.freeRow(bookings), tx.newText(); row.key != 0 {
		tx.exec("INSERT INTO $.BOOKING VALUES (?, ?, ?, 'OPEN', 0, ?, ?)", row.key, text, text, tx.flightOf(on), tx.freeSeat())
	}
}

func (tx transaction) remove(row rowID) {
	if row.table == flights {
		tx.exec("DELETE FROM $.BOOKING WHERE FLIGHT_ID = ?", row.key)
	}
	tx.exec("DELETE FROM $."+row.table+" WHERE ID = ?", row.key)
}

// rekey takes a flight's bookings off it meanwhile, as no foreign key cascades.
func (tx transaction) rekey(row rowID) {
	to := tx.freeRow(row.table)
	if to.key == 0 {
		return
	}
	children := slices.DeleteFunc(slices.Clone(tx.recent), func(id rowID) bool {
		return row.table != flights || tx.source.now(id).row["FLIGHT_ID"] != row.key
	})
	for _, child := range children {
		tx.update(child, "FLIGHT_ID = NULL")
	}
	tx.update(row, "ID = ?", to.key)
	for _, child := range children {
		tx.update(child, "FLIGHT_ID = ?", to.key)
	}
}

func (tx transaction) swapSeats(row rowID) {
	one := tx.bookingFor(row)
	if other := tx.recentBooking(one); other.key != 0 {
		tx.update(one, "SEAT = NULL")
		tx.update(other, "SEAT = ?", tx.source.now(one).row["SEAT"])
		tx.update(one, "SEAT = ?", tx.source.now(other).row["SEAT"])
	}
}

func (h *history) appEdits(do func(transaction)) {
	h.transact(sim.AppUser, do)
	h.judgeCommits(nil)
}

// countBeforeEachRead is the busiest that a counter can be: no two reads of the source see the same value.
func (h *history) countBeforeEachRead() {
	if i := slices.IndexFunc(h.recent, func(id rowID) bool { return h.source.now(id).row["BORN"] == h.counted }); i >= 0 {
		h.appEdits(func(tx transaction) { tx.update(h.recent[i], "TALLY = TALLY + 1") })
	}
}
