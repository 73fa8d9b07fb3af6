//go:build linux

package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// Everybody writes within a window of seats, which moves on with each run. So a seat is
// fought over for a while and then left alone, and what went wrong with it stays wrong.
const (
	seatsInWindow = 30
	seatsPerRun   = 2
)

var seatColumns = [...]string{"PAX", "FARE"}

// A stamp is the number of a write, from 1 on, and the value that it gave its columns.
type stamp int64

// A seat is a row's values. They are 0 until its first write.
type seat [len(seatColumns)]stamp

// A write is one transaction on one seat.
type write struct {
	seat    int64
	by      *install // nil for the application
	deletes bool
}

// An install is a run, and what the judge knows of it beyond what the rig does.
type install struct {
	*rig.Run
	orders  int
	resumes []*install // the discarded runs whose changes its release is to bring
	kept    bool       // it is to be discarded, and never resumed

	mayArrive atomic.Bool // its complete marker is written, or that of a run that resumes it
	seats     []int64     // guarded by the cabin's lock, like the next
	endedAt   stamp
}

// A cabin is a source's table of seats, and the record of all writes to it.
type cabin struct {
	*site
	source events.Deployment
	size   int64

	mu        sync.Mutex // held over each write, so that stamps are in commit order
	window    int64
	writes    []write // by stamp - 1
	history   map[int64][]stamp
	abandoned map[int64]bool // seats with a change that is kept, and that have yet to be issued anew
}

func seatTable(schema string, source events.Deployment) string {
	return fmt.Sprint(schema, ".SEAT_", upper(source))
}

// newCabin puts the same seats on the source and on every target.
func (s *site) newCabin(source events.Deployment, size int64) *cabin {
	create := func(at events.Deployment, schema string) {
		table := seatTable(schema, source)
		s.OK(s.Region(at).DB.Exec("CREATE TABLE " + table + " (ID INTEGER PRIMARY KEY, PAX INTEGER, FARE INTEGER)"))
		s.OK(s.Region(at).DB.Exec("INSERT INTO "+table+" WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :1) SELECT i, 0, 0 FROM n", size))
	}
	create(source, sim.SourceSchema)
	for _, at := range regions {
		create(at, sim.TargetSchema)
	}
	return &cabin{site: s, source: source, size: size, history: map[int64][]stamp{}, abandoned: map[int64]bool{}}
}

func (c *cabin) read(at events.Deployment, schema string, from, to int64) map[int64]seat {
	results, err := c.Region(at).DB.Session(sim.DBA).Run("SELECT ID, PAX, FARE FROM "+seatTable(schema, c.source)+" WHERE ID >= :1 AND ID < :2", from, to)
	c.OK(err)
	seats := map[int64]seat{}
	for _, row := range results[0].Values {
		seats[row[0].(int64)] = seat{stamp(row[1].(int64)), stamp(row[2].(int64))}
	}
	return seats
}

// writeSeat inserts a seat of the window if it is missing, and otherwise deletes it or sets a column.
func (c *cabin) writeSeat(by *install, r *rand.Rand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, column, deletes := c.window+r.Int64N(seatsInWindow), pick(r, seatColumns[:]), r.IntN(8) == 0
	switch _, exists := c.read(c.source, sim.SourceSchema, id, id+1)[id]; {
	case !exists:
		c.commit(write{seat: id, by: by}, insertSeat)
	case deletes:
		c.commit(write{id, by, true}, deleteSeat)
	default:
		c.commit(write{seat: id, by: by}, "UPDATE %s SET "+column+" = :1 WHERE ID = :2")
	}
}

const (
	insertSeat = "INSERT INTO %s VALUES (:2, :1, :1)"
	deleteSeat = "DELETE FROM %s WHERE :1 > 0 AND ID = :2"
)

func (c *cabin) commit(w write, statement string) {
	user, next := sim.AppUser, stamp(len(c.writes)+1)
	if w.by != nil {
		user, w.by.seats = w.by.Gate.User, append(w.by.seats, w.seat)
		c.abandoned[w.seat] = c.abandoned[w.seat] || w.by.kept
	}
	c.OK(c.Region(c.source).DB.Session(user).Exec(fmt.Sprintf(statement, seatTable(sim.SourceSchema, c.source)), int64(next), w.seat))
	c.writes, c.history[w.seat] = append(c.writes, w), append(c.history[w.seat], next)
}

// end notes that a run has made its last write, and moves the window on.
func (c *cabin) end(run *install) {
	c.mu.Lock()
	defer c.mu.Unlock()
	run.endedAt = stamp(len(c.writes))
	c.window = min(c.window+seatsPerRun, c.size-seatsInWindow)
}

// sell plays the application until ctx ends.
func (c *cabin) sell(ctx context.Context, r *rand.Rand) {
	for ctx.Err() == nil {
		c.writeSeat(nil, r)
		c.tally.count("seats that the applications wrote")
		c.reissue(false)
		time.Sleep(upTo(r, 300*time.Millisecond))
	}
}

// reissue has the application replace the seats with a kept change, once the window is well past them or
// all at once. That frees the repairs which such a change holds back, so that in the end every seat must agree.
func (c *cabin) reissue(all bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(c.abandoned)) {
		if !all && id >= c.window-seatsInWindow/2 {
			return
		}
		if c.abandoned[id] {
			if _, exists := c.read(c.source, sim.SourceSchema, id, id+1)[id]; !exists {
				c.commit(write{seat: id}, insertSeat)
			}
			c.commit(write{seat: id, deletes: true}, deleteSeat)
			c.commit(write{seat: id}, insertSeat)
		}
		delete(c.abandoned, id)
	}
}
