package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// lostAfter is well past JetStream's default wait for an ack.
const lostAfter = 40 * time.Second

func measureKill(size sizes) []row {
	s := newStage(2, config.Stop)
	defer s.close()
	us := s.takeover(s.ours(), 0)
	if us == lostAfter {
		failf("no actuator took over within %s", lostAfter)
	}
	result := row{measure: "`kill -9` of the active actuator → the call is made again", ours: brief(us), peers: "not run", target: "5× below the peers' defaults"}
	if !size.peersKilled {
		return []row{result}
	}

	var peers [2]time.Duration
	var running sync.WaitGroup
	for i, program := range []string{watermill, sdkGo} {
		t := s.theirs(program, peer.Settings{})
		running.Go(func() { peers[i] = s.takeover(t, gate(i)) })
	}
	running.Wait()
	stall := func(d time.Duration) string {
		if d == lostAfter {
			return "not within " + brief(d)
		}
		return brief(d)
	}
	faster := ratio(min(peers[0], peers[1]), us)
	result.peers = fmt.Sprintf("Watermill %s; sdk-go %s", stall(peers[0]), stall(peers[1]))
	result.target, result.met = fmt.Sprintf("%s: is %.0f×", result.target, faster), faster >= 5
	return []row{result}
}

// takeover runs two actors, kills the one that makes a start call, and loses
// that call. It returns how long the other takes to make it, or lostAfter.
func (s *stage) takeover(c contender, g gate) time.Duration {
	defer c.startPoller().stop()
	actors := map[string]*process{}
	for _, user := range []string{"first", "second"} { // a call's login tells who made it
		s.Deployment.AddUser(user, sim.AdminPassword, sim.RoleOperator)
		actors[user] = c.startActor(user)
		defer actors[user].stop()
	}
	runs := c.prepare(g)

	killed, resumed := make(chan time.Time, 1), make(chan time.Time, 1)
	fatal, again := g.startCall(), g.startCall()
	fatal.Answer, fatal.Before = sim.LoseRequest, func(r sim.Request) {
		killed <- time.Now()
		actors[r.User].kill()
	}
	again.Before = func(sim.Request) { resumed <- time.Now() }
	defer s.Deployment.Inject(fatal)()
	defer s.Deployment.Inject(again)()
	c.complete(runs...)

	since := receive("the start call", killed)
	select {
	case at := <-resumed:
		c.await("released", runs...)
		return at.Sub(since)
	case <-time.After(lostAfter):
		runs[0].due = false
		return lostAfter
	}
}
