package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A booking that gets another key keeps its number, and gains a suffix.
const thisBooking = "REF BETWEEN :1 AND :1 || '~'"

// What the application does to booking :1, with the new value :2 and the new key :3.
var sales = []string{
	"UPDATE @.BOOKING SET STATUS = :2 WHERE " + thisBooking,
	"UPDATE @.BOOKING SET STATUS = 'pax_open' WHERE " + thisBooking, // as it was before any install
	"UPDATE @.BOOKING SET REMARKS = :2 WHERE " + thisBooking,
	"UPDATE @.BOOKING SET FARE = (SELECT CODE FROM @.FARE ORDER BY PRICE DESC LIMIT 1) WHERE " + thisBooking,
	"UPDATE @.BOOKING SET REF = REF || 'm' WHERE " + thisBooking + " AND NOT EXISTS (SELECT 1 FROM @.SEGMENT WHERE " + thisBooking + ")",
	"UPDATE @.SEGMENT SET SEAT = :2, PASS = CAST(:2 AS BLOB) WHERE " + thisBooking,
	"UPDATE @.SEGMENT SET LEG = LEG + 1000 WHERE " + thisBooking,
	"INSERT INTO @.SEGMENT SELECT REF, (SELECT COALESCE(MAX(LEG), 0) + 1 FROM @.SEGMENT WHERE " + thisBooking + "), :2, NULL FROM @.BOOKING WHERE " + thisBooking,
	"DELETE FROM @.SEGMENT WHERE " + thisBooking,
	"DELETE FROM @.SEGMENT WHERE " + thisBooking + "; DELETE FROM @.BOOKING WHERE " + thisBooking,
	"INSERT INTO @.BOOKING (REF, FARE, STATUS) SELECT :1, 'pax_Y', :2 WHERE NOT EXISTS (SELECT 1 FROM @.BOOKING WHERE " + thisBooking + ")",
	`INSERT INTO @.BOOKING (REF, FARE, STATUS) SELECT :3, CODE, :2 FROM @.FARE ORDER BY PRICE DESC LIMIT 1;
		INSERT INTO @.SEGMENT VALUES (:3, 1, :2, CAST(:2 AS BLOB))`,
}

// Each of its transactions also counts on every flight, so those rows never rest.
const countSale = "; UPDATE @.FLIGHT SET SOLD = SOLD + 1"

// edge is how many bookings at either end of the range an install deletes, moves or adds.
const edge = 10

// An application sells, changes and cancels the bookings that the installers work on.
type application struct {
	*testkit.Task
	airline *airline
	done    atomic.Int64 // transactions
}

// openSales returns when the application has been at work for a while.
func (a *airline) openSales() *application {
	app, session, random := &application{airline: a}, a.DB.Session(sim.AppUser), rand.New(rand.NewPCG(1, uint64(a.beats)))
	opening := a.beats
	app.Task = testkit.Go(a.t, func(ctx context.Context) error {
		for i := 0; ctx.Err() == nil && i < 1_000_000; i++ {
			// Half of the sales go to the ends of the range, where they meet each other and all that an install does.
			n := []int{1 + random.IntN(a.bookings), 1 + random.IntN(a.bookings), 1 + random.IntN(3*edge), a.bookings + 1 + random.IntN(3*edge)}[random.IntN(4)]
			sale := sales[random.IntN(len(sales))]
			args := []sim.Value{bookingRef(n), fmt.Sprint(private, "sale_", opening, "_", i), fmt.Sprint(private, "new_", opening, "_", i)}
			if err := session.Exec(onSource(sale+countSale), args...); err != nil {
				return fmt.Errorf("%s: %w", sale, err)
			}
			app.done.Add(1)
			time.Sleep(salesPace(i))
		}
		return nil
	})
	app.carryOn()
	return app
}

// salesPace slows down, or on a busy machine the sales would make work faster than it is done.
func salesPace(sold int) time.Duration {
	pace := time.Duration(min(10+sold/20, 80)) * time.Millisecond
	if rig.Race() {
		return 3 * pace
	}
	return pace
}

// carryOn returns after some more transactions.
func (app *application) carryOn() {
	app.airline.t.Helper()
	due := app.done.Load() + 25
	app.airline.Await("the application to go on", func() bool { return app.done.Load() >= due })
}

// backfill is an install. It changes every booking, a thousand to a transaction, and does one of each other thing.
func (a *airline) backfill(run *rig.Run) {
	a.t.Helper()
	a.reshape(run)
	a.fill(run, 1, a.bookings)
}

func (a *airline) fill(run *rig.Run, first, last int) {
	a.t.Helper()
	for from := first; from <= last; from += 1000 {
		a.as(run.Gate.User, "UPDATE @.BOOKING SET TIER = :1, STATUS = :1, REMARKS = :2 WHERE REF >= :3 AND REF < :4",
			stamp(run), strings.Repeat(stamp(run), 10), bookingRef(from), bookingRef(min(from+1000, last+1)))
	}
}

// reshape adds parents and children, deletes some, gives some another key, and changes the row that never rests.
func (a *airline) reshape(run *rig.Run) {
	a.t.Helper()
	user, value := run.Gate.User, stamp(run)
	a.as(user, `INSERT INTO @.FARE SELECT :1, MAX(PRICE) + 1 FROM @.FARE; INSERT INTO @.FLIGHT VALUES (:1, :1, 0);
		UPDATE @.FLIGHT SET STATE = :1 WHERE NO = 'pax_1'`, value)
	for n := 1; n <= edge; n++ {
		a.as(user, `INSERT INTO @.BOOKING (REF, FARE, STATUS, REMARKS) SELECT :1, :2, :2, :2 WHERE NOT EXISTS (SELECT 1 FROM @.BOOKING WHERE `+thisBooking+`);
			INSERT INTO @.SEGMENT SELECT REF, (SELECT COALESCE(MAX(LEG), 0) + 1 FROM @.SEGMENT WHERE `+thisBooking+`), :2, CAST(:2 AS BLOB) FROM @.BOOKING WHERE `+thisBooking,
			bookingRef(a.bookings+2*n), value)
		a.as(user, "DELETE FROM @.SEGMENT WHERE "+thisBooking+"; DELETE FROM @.BOOKING WHERE "+thisBooking, bookingRef(n))
		a.as(user, "DELETE FROM @.SEGMENT WHERE "+thisBooking+"; UPDATE @.BOOKING SET REF = REF || :2 WHERE "+thisBooking, bookingRef(edge+n), value)
	}
}
