//go:build linux

package soak

import (
	"fmt"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// sabotage does each kind of harm in the south, to show that the judges count it.
func (s *site) sabotage() {
	g, south := s.gates[0], s.Region("south")
	c := s.cabinOf(g)
	const ofSale, ofReleased, ofDiscarded, deleted = 0, 1, 2, 3 // seats that the window never reaches
	seats := c.size
	c.size += 4
	setPax := func(id int64, by *install) stamp {
		c.commit(write{seat: seats + id, by: by}, "UPDATE %s SET PAX = :1 WHERE ID = :2")
		return stamp(len(c.writes))
	}
	for id := seats; id < c.size; id++ {
		c.commit(write{seat: id}, insertSeat)
	}
	first := c.read(c.source, sim.SourceSchema, seats, c.size)
	setPax(ofSale, nil)

	lost := s.begin(g, "LOST", nil)
	lost.writeOrders(2)
	setPax(ofReleased, lost)
	s.complete(lost)
	released := lost.Await(events.Released)
	testkit.Equal(s.t, released.Verified, true, "the run to be lost is verified")
	leaked := s.begin(g, "LEAKED", nil)
	leaked.writeOrders(2)
	secret := setPax(ofDiscarded, leaked)
	c.commit(write{seats + deleted, leaked, true}, deleteSeat)
	discarded := leaked.Rollback().Await(events.Discarded)
	for _, v := range s.actuators {
		s.kill(v)
	}
	want := func(what string, harms map[harm]int) {
		testkit.Equal(s.t, s.judge.take(), harms, "what the judge found of", what)
	}
	s.judge.lookAtSeats(c, seats, c.size)
	want("a sound site", map[harm]int{})
	putPax := func(id int64, value stamp) {
		s.OK(south.DB.Exec(fmt.Sprintf("UPDATE %s SET PAX = :1 WHERE ID = :2", seatTable(sim.TargetSchema, c.source)), int64(value), seats+id))
	}

	putPax(ofSale, first[seats+ofSale][0])
	s.judge.lookAtSeats(c, seats, c.size)
	want("a sale that was undone", map[harm]int{overwritten: 1})

	putPax(ofReleased, first[seats+ofReleased][0])
	s.judge.lookAtOutcomes()
	want("a verified run that lacks a change", map[harm]int{falseVerified: 1})

	s.OK(south.Deployment.Process(g.Path.Targets[0].Replicat.Name).StartAfter(sim.SCN(discarded.StartSCN)))
	s.Await("the leak", func() bool {
		now := c.read("south", sim.TargetSchema, seats, c.size)
		return now[seats+ofDiscarded][0] == secret && len(now) == 3
	})
	s.judge.lookAtSeats(c, seats, c.size)
	want("a discarded run that was applied", map[harm]int{leak: 2})

	orders := g.Path.Tables[0]
	s.OK(south.DB.Exec("DELETE FROM " + orders.TargetSchema + "." + orders.Name + " WHERE INSTALL_RUN_ID = 'LOST' OR ORDER_ID = -1"))
	s.OK(south.Deployment.Process("NAPPR").Stop())
	_, err := s.JetStream.Publish(s.t.Context(), released.Subject(), released.Message.Data)
	s.OK(err)
	s.judge.lookAtEverything()
	want("it all", map[harm]int{
		leak:          3, // two seats, and the orders
		loss:          4, // a seat and the orders, and the north's two seats, which the source has changed alone
		falseVerified: 2, // the seat and the orders, by the repeated outcome
		overwritten:   2, // the seat and an order
		appPathStop:   1,
	})
	testkit.Equal(s.t, s.Judge(), rig.Verdict{Leaked: 2, Lost: 2, SettledTwice: 1}, "the rig's verdict")
}
