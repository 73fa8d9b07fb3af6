// Command bench runs ebrgate beside the bridges that people would build instead,
// and prints each target with its figures. It needs Linux and PostgreSQL's
// server programs, with pg_comparator. docs/performance.md gives the method.
//
// It fails if a contender's work is wrong. A missed target is only reported.
package main

import (
	"flag"
	"log"
	"os"
	"regexp"
	"time"
)

// sizes say how much each measure does.
type sizes struct {
	samples, slowSamples int // of a latency; the latter with a poll of a second
	backlog              int
	crowd, serialCrowd   int // gates that settle at once; the latter for a bridge that takes one at a time
	idleGates            int
	convergingGates      int // few, since setup asks the simulated database about each
	history              int // runs, and ten times as many
	tables               int // in parameter files
	repeats              int // of a command
	rows                 int // of a compared table, and ten times as many
	backfill             int // rows
	comparisons          int // of which the median counts

	idle, longRelease time.Duration
	peersKilled       bool // their defaults take half a minute
}

var (
	full = sizes{
		samples: 300, slowSamples: 100, backlog: 100_000, crowd: 500, serialCrowd: 50, idleGates: 100,
		history: 10_000, tables: 2_000, repeats: 15, idle: 30 * time.Second, longRelease: 20 * time.Second, peersKilled: true,
		rows: 2_000_000, comparisons: 3, backfill: 1_000_000, convergingGates: 10,
	}
	smoke = sizes{
		samples: 10, slowSamples: 2, backlog: 2_500, crowd: 10, serialCrowd: 3, idleGates: 5,
		history: 100, tables: 100, repeats: 1, idle: time.Second, longRelease: 7 * time.Second,
		rows: 4_000, comparisons: 1, backfill: 10_000, convergingGates: 3,
	}
)

var measures = []struct {
	name string
	take func(sizes) []row
}{
	{"sql", measureSQL},
	{"mark", measureMark},
	{"fence", measureFence},
	{"backlog", measureBacklog},
	{"crowd", measureCrowd},
	{"kill", measureKill},
	{"idle", measureIdle},
	{"history", measureHistory},
	{"converge", measureConverge},
	{"converging-crowd", measureConvergingCrowd},
	{"converging-idle", measureConvergingIdle},
	{"compare", measureCompare},
	{"shapes", measureShapes},
	{"long-values", measureLongValues},
	{"large-diff", measureLargeDiff},
	{"large-repair", measureLargeRepair},
}

func main() {
	short := flag.Bool("smoke", false, "do little of everything, to check the benchmark itself")
	only := flag.String("only", "", "take only the measures whose names match this `pattern`")
	postgres := flag.String("postgres", "", "the `directory` of initdb and postgres; by default Debian's")
	flag.Parse()
	log.SetFlags(log.Ltime | log.LUTC)
	size, wanted := full, must(regexp.Compile(*only))
	if *short {
		size = smoke
	}

	defer openLab(*postgres).close()
	var rows []row
	for _, m := range measures {
		if wanted.MatchString(m.name) {
			log.Println("measuring", m.name)
			rows = append(rows, m.take(size)...)
		}
	}
	printTargets(os.Stdout, rows)
	if wanted.MatchString("commands") {
		log.Println("timing commands")
		printCommands(os.Stdout, timeCommands(1, 10, 10, size.repeats), timeCommands(size.crowd, 10*size.history, size.tables, size.repeats))
	}
}
