package main

import (
	"fmt"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A convergingSite is one gate under the rule converge, served by the shipped tailer and actuator.
type convergingSite struct {
	*ours
	actuator *process
	tailer   *process
	runs     int
}

// newConvergingSite gives both sides the same rows before setup compares them.
func newConvergingSite(rows int) *convergingSite {
	s := newBareStage(1, config.Converge)
	for _, table := range []string{s.sourceTable(0), s.targetTable(0)} {
		check(s.DB.Exec(`WITH RECURSIVE N (I) AS (SELECT 1 UNION ALL SELECT I + 1 FROM N WHERE I < :1)
			INSERT INTO `+table+` (ORDER_ID, STATUS_CODE) SELECT I, 'N' FROM N`, rows))
	}
	output(s.ebrgate("setup"))
	return &convergingSite{ours: s.ours(), tailer: start(s.ebrgate("tailer")), actuator: start(s.ebrgate("actuator"))}
}

func (c *convergingSite) close() {
	processes{c.tailer, c.actuator}.stop()
	differing := fmt.Sprintf(`SELECT (SELECT COUNT(*) FROM (SELECT * FROM %s EXCEPT SELECT * FROM %s)) + (SELECT COUNT(*) FROM (SELECT * FROM %[2]s EXCEPT SELECT * FROM %[1]s)) AS N`,
		c.sourceTable(0), c.targetTable(0))
	if n := must(c.DB.Session(sim.DBA).Query(differing))[0]["N"]; n != int64(0) {
		failf("source and target differ in %d rows", n)
	}
	c.release()
}

// backfill has the installer change the first rows, and the application then change one in every so many of
// them. It returns how long the Replicat took to apply the run, and how much later the verified outcome came.
func (c *convergingSite) backfill(rows, collideEvery int) (release, converge time.Duration) {
	c.runs++
	r, replicat := &run{id: fmt.Sprint("RUN_", c.runs), scns: map[sim.Kind]int64{}}, c.Deployment.Process(gate(0).replicat())
	mark := func(kind sim.Kind) {
		c.mark(r, kind)
		c.World.Settle()
		check(c.nats.Conn().Publish("ebrgate.wake."+r.gate.name(), nil))
	}
	mark(sim.Start)
	c.await("held", r)
	update := "UPDATE " + c.sourceTable(0) + " SET STATUS_TEXT = :1 WHERE ORDER_ID <= :2 AND ORDER_ID % :3 = 0"
	check(c.DB.Session(r.gate.user()).Exec(update, r.id, rows, 1))
	check(c.DB.Session(sim.AppUser).Exec(update, r.id+" newer", rows, collideEvery))
	replicat.Pause()
	mark(sim.Complete)
	await("the Replicat to start", func() bool { return replicat.State() == sim.Running })
	resumed := time.Now()
	replicat.Resume()
	await("the fence", func() bool { return replicat.State() == sim.Stopped })
	release = time.Since(resumed)
	return release, c.awaitVerified(r).Sub(resumed) - release
}

func measureConverge(size sizes) []row {
	var small [2]samples
	var release, converge [2]time.Duration
	var memory float64
	tables := [2]int{size.backfill / 100, size.backfill}
	for i, rows := range tables {
		c := newConvergingSite(rows)
		for range size.samples / 2 {
			applying, converging := c.backfill(10, 10)
			small[i] = append(small[i], applying+converging) // the fence comes within a few milliseconds, which are charged to ebrgate
		}
		if rows == size.backfill {
			release[0], converge[0] = c.backfill(rows/10, 100)
			release[1], converge[1] = c.backfill(rows, 100)
			memory = c.actuator.peakMemory()
		}
		c.close()
	}
	slower, growth := ratio(small[1].p50(), small[0].p50()), ratio(converge[1], converge[0])
	return []row{{
		fmt.Sprintf("Fence → verified `released` for a run of 10 rows with a collision, in a table of %d, p50 / p99", tables[0]),
		small[0].String(), "", "p99 under 500 ms", small[0].p99() < 500*time.Millisecond,
	}, {
		fmt.Sprintf("… in a table of %d", tables[1]), small[1].String(), "", fmt.Sprintf("at most 1.5× as long: is %.2f×", slower), slower <= 1.5,
	}, {
		fmt.Sprintf("Converging a backfill of %d rows, 1%% of which collide", size.backfill), brief(converge[1]), "",
		"no longer than its release, " + brief(release[1]), converge[1] <= release[1],
	}, {
		"… and one of a tenth of that", brief(converge[0]), "", fmt.Sprintf("linear, so 10× within a fifth: is %.1f×", growth), growth <= 12,
	}, {
		"… and the actuator's peak memory", fmt.Sprintf("%.0f MiB", memory), "", "under 100 MiB", memory < 100,
	}}
}

// measureConvergingCrowd has no target: the simulated database serves one statement at a time.
func measureConvergingCrowd(size sizes) []row {
	s := newStage(size.convergingGates, config.Converge)
	defer s.close()
	o := s.ours()
	defer startBridge(o).stop()
	rate := s.settle(o, s.gates, goldenGateLatency)
	return []row{{fmt.Sprintf("%d converging gates settling at once, each with a table of its own", size.convergingGates), fmt.Sprintf("%.0f runs/s", rate), "", "none", true}}
}
