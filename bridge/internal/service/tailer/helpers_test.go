package tailer

import (
	"context"
	"fmt"
	"slices"
	"strings"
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

// A fixture is a real NATS server and a simulated database with gates a and b.
type fixture struct {
	t     *testing.T
	nats  *bustest.Server
	js    jetstream.JetStream
	world *sim.World
	db    *sim.Database

	fast, idle time.Duration
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, nats: bustest.Start(t), world: sim.NewWorld(sim.Options{}), fast: 5 * time.Millisecond, idle: 10 * time.Millisecond}
	t.Cleanup(f.world.Close)
	f.js, f.db = f.nats.JetStream(), f.database("SRC", "a", "b")
	return f
}

func (f *fixture) database(name string, gates ...string) *sim.Database {
	db, err := f.world.AddDatabase(name)
	testkit.OK(f.t, err)
	for _, gate := range gates {
		testkit.OK(f.t, db.AddGate(gate, strings.ToUpper(gate)))
	}
	db.AddUser(sim.User{Name: "TAILER", Password: "right", Reader: true})
	return db
}

func (f *fixture) source(db *sim.Database, password string, gates ...events.Gate) Source {
	dsn, err := db.Listen()
	testkit.OK(f.t, err)
	opened, err := marker.Open(sandbox.Driver, marker.Login{DSN: dsn, User: "TAILER", Password: password})
	testkit.OK(f.t, err)
	return Source{Name: db.Name(), DB: opened, Gates: gates}
}

// A running tailer stops with its test.
type running struct {
	*Tailer
	*testkit.Task
}

func (f *fixture) tail(gates ...events.Gate) running { return f.run(f.source(f.db, "right", gates...)) }

func (f *fixture) run(sources ...Source) running {
	t := New(Options{
		Bus: f.nats.Connect(), Sources: sources, FastPoll: f.fast, IdlePoll: f.idle,
		Log: testkit.Log(f.t),
	})
	return running{t, testkit.Go(f.t, func(ctx context.Context) error {
		defer t.Close()
		return t.Run(ctx)
	})}
}

// mark takes words such as "+a1" (start run 1 on gate a), "=a1" (complete) and "-a1" (roll back).
func (f *fixture) mark(script string) {
	f.t.Helper()
	for word := range strings.FieldsSeq(script) {
		kind := map[byte]sim.Kind{'+': sim.Start, '=': sim.Complete, '-': sim.Rollback}[word[0]]
		testkit.OK(f.t, f.db.Session(sim.DBA).Mark(kind, word[2:], word[1:2]))
	}
}

var signs = map[events.InstallKind]string{events.Started: "+", events.Completed: "=", events.RolledBack: "-"}

// stream returns every install event that an actuator would be sent.
func (f *fixture) stream() (all []events.Install) {
	f.t.Helper()
	var stream jetstream.Stream
	testkit.Eventually(f.t, func() (err error) {
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Second)
		defer cancel()
		stream, err = f.js.Stream(ctx, events.InstallStream)
		return err
	})
	for seq := range stream.CachedInfo().State.LastSeq {
		msg, err := stream.GetMsg(f.t.Context(), seq+1)
		testkit.OK(f.t, err)
		if e, err := events.DecodeInstall(msg.Header, msg.Data); err == nil {
			all = append(all, e)
		} else if _, notGate := events.ParseGate(strings.Split(msg.Subject, ".")[2]); notGate == nil {
			f.t.Fatalf("%s: %v", msg.Subject, err)
		}
	}
	return all
}

// wantStream waits until the stream is as long as a script, and compares the two.
func (f *fixture) wantStream(script string) {
	f.t.Helper()
	var got []string
	want := strings.Fields(script)
	testkit.Await(f.t, script, func() bool {
		got = nil
		for _, e := range f.stream() {
			got = append(got, signs[e.Kind]+string(e.Gate)+string(e.Run))
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		f.t.Fatalf("the stream holds %v, want %v", got, want)
	}
}

// awaitPoll waits for a good poll that began after the call.
func (f *fixture) awaitPoll(t running) {
	f.t.Helper()
	for range 2 {
		since := time.Now()
		testkit.Await(f.t, "a poll", func() bool { return t.Stats()[0].LastSuccess.After(since) })
	}
}

func (f *fixture) awaitFailure(t running, text string) {
	f.t.Helper()
	testkit.Await(f.t, "a failure with "+text, func() bool { return strings.Contains(fmt.Sprint(t.Ready()), text) })
}
