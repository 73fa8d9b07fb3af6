package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// latencies time a gate's releases, from the commit to the start call's arrival.
// Each commit comes at a random point of the contender's poll.
func (s *stage) latencies(c contender, g gate, n int, poll time.Duration, complete func(...*run) time.Time) (all samples) {
	arrived := make(chan time.Time, 1)
	tap := g.startCall()
	tap.Times, tap.Before = sim.Always, func(sim.Request) { arrived <- time.Now() }
	defer s.Deployment.Inject(tap)()
	for range n + 1 {
		runs := c.prepare(g)
		time.Sleep(10*time.Millisecond + rand.N(poll))
		committed := complete(runs...)
		all = append(all, receive("the start call", arrived).Sub(committed))
		c.await("released", runs...)
	}
	return all[1:] // the first one opened the connections
}

const ourPoll = 25 * time.Millisecond

func measureSQL(size sizes) []row {
	s := newStage(2, config.Converge)
	defer s.close()
	o := s.ours()
	bridge := startBridge(o)
	us := s.latencies(o, 0, size.samples, ourPoll, o.complete)
	bridge.stop()

	// They sleep nearly all the time, so they can run side by side.
	var peers [2]samples
	var running sync.WaitGroup
	for i, program := range []string{watermill, sdkGo} {
		t := s.theirs(program, peer.Settings{})
		defer startBridge(t).stop()
		running.Go(func() { peers[i] = s.latencies(t, gate(i), size.slowSamples, time.Second, t.complete) })
	}
	running.Wait()

	p50, p99 := ratio(peers[0].p50(), us.p50()), ratio(peers[0].p99(), us.p99())
	return []row{{
		"Marker committed by SQL → start call, p50 / p99", us.String(), fmt.Sprintf("Watermill %s; sdk-go %s", peers[0], peers[1]),
		fmt.Sprintf("10× below Watermill's defaults: is %.0f× / %.0f×", p50, p99), min(p50, p99) >= 10,
	}}
}

func measureMark(size sizes) []row {
	s := newStage(1, config.Converge)
	defer s.close()
	idle := func(bridge processes) float64 {
		loads := bridge.load(size.idle / 2)
		return loads[0] + loads[1]
	}

	o := s.ours()
	bridge := startBridge(o)
	us := s.latencies(o, 0, size.samples, ourPoll, o.completeByMark)
	ourLoad := idle(bridge)
	held := o.hold(0)
	heldLoad := idle(bridge)
	o.complete(o.end(sim.Complete, held...)...)
	o.await("released", held...)
	bridge.stop()

	var peers [2]samples
	var loads [2]float64
	for i, program := range []string{watermill, sdkGo} {
		t := s.theirs(program, peer.Settings{Poll: time.Millisecond})
		bridge := startBridge(t)
		peers[i], loads[i] = s.latencies(t, 0, size.samples, ourPoll, t.complete), idle(bridge)
		bridge.stop()
	}

	slower, lighter := ratio(us.p50(), min(peers[0].p50(), peers[1].p50())), min(loads[0], loads[1])/ourLoad
	return []row{{
		"The same through `ebrgate mark`, p50 / p99", us.String(), fmt.Sprintf("polling every 1 ms: Watermill %s; sdk-go %s", peers[0], peers[1]),
		fmt.Sprintf("p50 within 4× of the faster: is %.1f×", slower), slower <= 4,
	}, {
		"… and the idle CPU of both halves", fmt.Sprintf("%.2f%% (%.2f%% while a run is open)", ourLoad, heldLoad),
		fmt.Sprintf("Watermill %.1f%%; sdk-go %.1f%%", loads[0], loads[1]),
		fmt.Sprintf("at most 1/20 of the lighter: is 1/%.0f", lighter), lighter >= 20,
	}}
}

// completeByMark runs the shipped command, which has no PostgreSQL driver. It
// reaches the simulator's database through a relay, and the relay commits the
// marker in PostgreSQL before it lets the answer to the package call through.
func (o *ours) completeByMark(runs ...*run) time.Time {
	dsn, relay := must(url.Parse(o.DSN)), listen()
	defer relay.Close()
	database := must(net.Dial("tcp", dsn.Host))
	dsn.Host = relay.Addr().String()

	committed := make(chan time.Time, 1)
	go func() {
		client := must(relay.Accept())
		defer client.Close()
		var called atomic.Bool
		go func() {
			defer database.Close()
			pass(database, client, func(request []byte) { called.Store(bytes.Contains(request, []byte("install.completed"))) })
		}()
		pass(client, database, func([]byte) {
			if called.Swap(false) {
				committed <- o.complete(runs...)
			}
		})
	}()
	output(with(o.ebrgate("mark", "complete", "--gate", runs[0].gate.name(), "--run", runs[0].id), "ORACLE_DSN="+dsn.String()))
	return receive("the commit", committed)
}

// pass copies until either side hangs up, and shows each piece to fn first.
func pass(to io.Writer, from io.Reader, fn func([]byte)) {
	_, _ = io.Copy(to, io.TeeReader(from, tapFunc(fn)))
}

type tapFunc func([]byte)

func (fn tapFunc) Write(p []byte) (int, error) {
	fn(p)
	return len(p), nil
}
