package tailer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/playground/sandbox"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A rig is a real NATS server and a simulated database with gates a and b.
type rig struct {
	t     *testing.T
	nats  *bustest.Server
	js    jetstream.JetStream
	world *sim.World
	db    *sim.Database

	fast, idle time.Duration
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, nats: bustest.Start(t), world: sim.NewWorld(sim.Options{}), fast: 5 * time.Millisecond, idle: 10 * time.Millisecond}
	t.Cleanup(r.world.Close)
	r.js, r.db = r.nats.JetStream(), r.database("SRC", "a", "b")
	return r
}

func (r *rig) database(name string, gates ...string) *sim.Database {
	db, err := r.world.AddDatabase(name)
	testkit.OK(r.t, err)
	for _, gate := range gates {
		testkit.OK(r.t, db.AddGate(gate, strings.ToUpper(gate)))
	}
	db.AddUser(sim.User{Name: "TAILER", Password: "right", Reader: true})
	return db
}

func (r *rig) source(db *sim.Database, password string, gates ...events.Gate) Source {
	dsn, err := db.Listen()
	testkit.OK(r.t, err)
	opened, err := marker.Open(sandbox.Driver, marker.Login{DSN: dsn, User: "TAILER", Password: password})
	testkit.OK(r.t, err)
	return Source{Name: db.Name(), DB: opened, Gates: gates}
}

// A running tailer stops with its test.
type running struct {
	*Tailer
	stop   func()
	result chan error
}

func (r *rig) tail(gates ...events.Gate) running { return r.run(r.source(r.db, "right", gates...)) }

func (r *rig) run(sources ...Source) running {
	t := New(Options{
		Bus: r.nats.Connect(), Sources: sources, FastPoll: r.fast, IdlePoll: r.idle,
		Log: testkit.Log(r.t),
	})
	ctx, cancel := context.WithCancel(r.t.Context())
	result := make(chan error, 1)
	var wg sync.WaitGroup
	wg.Go(func() { result <- t.Run(ctx) })
	stop := func() { cancel(); wg.Wait(); t.Close() }
	r.t.Cleanup(stop)
	return running{t, stop, result}
}

// mark takes words such as "+a1" (start run 1 on gate a), "=a1" (complete) and "-a1" (roll back).
func (r *rig) mark(script string) {
	r.t.Helper()
	for word := range strings.FieldsSeq(script) {
		kind := map[byte]sim.Kind{'+': sim.Start, '=': sim.Complete, '-': sim.Rollback}[word[0]]
		testkit.OK(r.t, r.db.Session(sim.DBA).Mark(kind, word[2:], word[1:2]))
	}
}

var signs = map[events.InstallKind]string{events.Started: "+", events.Completed: "=", events.RolledBack: "-"}

// stream returns every install event that an actuator would be sent.
func (r *rig) stream() (all []events.Install) {
	r.t.Helper()
	var stream jetstream.Stream
	r.until("the stream answers", func() bool {
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		var err error
		stream, err = r.js.Stream(ctx, events.InstallStream)
		return err == nil
	})
	for seq := range stream.CachedInfo().State.LastSeq {
		msg, err := stream.GetMsg(r.t.Context(), seq+1)
		testkit.OK(r.t, err)
		if e, err := events.DecodeInstall(msg.Header, msg.Data); err == nil {
			all = append(all, e)
		} else if _, notGate := events.ParseGate(strings.Split(msg.Subject, ".")[2]); notGate == nil {
			r.t.Fatalf("%s: %v", msg.Subject, err)
		}
	}
	return all
}

// want waits until the stream is as long as a script, and compares the two.
func (r *rig) want(script string) {
	r.t.Helper()
	var got []string
	want := strings.Fields(script)
	r.until(script, func() bool {
		got = nil
		for _, e := range r.stream() {
			got = append(got, signs[e.Kind]+string(e.Gate)+string(e.Run))
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		r.t.Fatalf("the stream holds %v, want %v", got, want)
	}
}

const patience = time.Minute

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			r.t.Fatalf("still waiting for: %s", what)
		}
	}
}

// polled waits for a good poll that began after the call.
func (r *rig) polled(t running) {
	r.t.Helper()
	for range 2 {
		since := time.Now()
		r.until("a poll", func() bool { return t.Stats()[0].LastSuccess.After(since) })
	}
}

func (r *rig) failing(t running, text string) {
	r.t.Helper()
	r.until("a failure with "+text, func() bool { return strings.Contains(fmt.Sprint(t.Ready()), text) })
}

func (r *rig) exit(t running) error {
	r.t.Helper()
	select {
	case err := <-t.result:
		return err
	case <-time.After(patience):
		r.t.Fatalf("the tailer still runs: %v", cmp.Or(t.Ready(), context.DeadlineExceeded))
		return nil
	}
}
