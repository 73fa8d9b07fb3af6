package main

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	wmsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/gg"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// A contender is a bridge in two halves: one polls the database and publishes,
// and the other calls GoldenGate and publishes the outcome.
type contender interface {
	startPoller() *process
	startActor(goldenGateUser string) *process

	// prepare returns a run at each gate that lacks only its complete marker in PostgreSQL.
	prepare(gates ...gate) []*run
	// complete commits those markers, and returns when that was done.
	complete(runs ...*run) time.Time
	// await returns when the last of the runs got its next outcome.
	await(kind string, runs ...*run) time.Time
}

func startBridge(c contender) processes {
	return processes{c.startPoller(), c.startActor(sim.AdminUser)}
}

// A marker is a row of EBRGATE.MARKER, but for its numbers.
type marker struct {
	*run
	kind sim.Kind
}

// ours is ebrgate.
type ours struct {
	*stage
	*subscriber

	commitOrder sync.Mutex // the package's lock
	seq         int
	numbers     map[gate]int
}

func (s *stage) ours() *ours {
	must(s.db.Exec(`CREATE SCHEMA ebrgate;
		CREATE TABLE ebrgate.gate (name text PRIMARY KEY, install_user text);
		CREATE TABLE ebrgate.marker (seq bigint PRIMARY KEY, gate text, gate_seq bigint, run_id text, kind text, scn bigint,
			install_user text, marked_by text DEFAULT 'EBRGATE_BRIDGE', edition_name text DEFAULT 'V2',
			created_at timestamp DEFAULT (now() AT TIME ZONE 'UTC'), note text, resumes text, UNIQUE (gate, gate_seq))`))
	for _, g := range s.gates {
		must(s.db.Exec(`INSERT INTO ebrgate.gate VALUES ($1, $2)`, g.name(), g.user()))
	}
	o := &ours{stage: s, numbers: map[gate]int{}}
	o.follow()
	return o
}

func (o *ours) follow() { o.subscriber = o.nats.subscribe(events.OutcomeStream, "ebrgate") }

func (o *ours) startPoller() *process { return start(o.command("tailer", o.dsn)) }

func (o *ours) startActor(user string) *process {
	return start(with(o.ebrgate("actuator"), "OGG_USERNAME="+user))
}

func (o *ours) prepare(gates ...gate) []*run { return o.end(sim.Complete, o.hold(gates...)...) }

func (o *ours) hold(gates ...gate) []*run {
	runs := o.begin(gates...)
	o.commit(sim.Start, runs...)
	check(o.nats.Conn().Publish("ebrgate.wake."+gates[0].name(), nil)) // a start is not what is measured
	o.await("held", runs...)
	return runs
}

func (o *ours) complete(runs ...*run) time.Time { return o.commit(sim.Complete, runs...) }

func (o *ours) commit(kind sim.Kind, runs ...*run) time.Time {
	markers := make([]marker, len(runs))
	for i, r := range runs {
		markers[i] = marker{r, kind}
	}
	return o.insert(markers)
}

func (o *ours) insert(markers []marker) time.Time {
	o.commitOrder.Lock()
	defer o.commitOrder.Unlock()
	rows := make([]record, len(markers))
	for i, m := range markers {
		o.seq++
		o.numbers[m.gate]++
		rows[i] = record{
			"seq": o.seq, "gate": m.gate.name(), "gate_seq": o.numbers[m.gate], "run_id": m.id, "kind": m.kind,
			"scn": m.scns[m.kind], "install_user": m.gate.user(),
		}
	}
	return o.insertInto("ebrgate.marker", "seq, gate, gate_seq, run_id, kind, scn, install_user", rows)
}

// A record is a row, by column.
type record map[string]any

// insertInto commits rows in their order, and returns when that was done.
func (s *stage) insertInto(table, columns string, rows []record) time.Time {
	query := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %[2]s FROM json_populate_recordset(NULL::%[1]s, $1)`, table, columns)
	must(s.db.Exec(query, string(must(json.Marshal(rows)))))
	return time.Now()
}

// The peers' programs.
const (
	watermill = "watermill"
	sdkGo     = "sdkgo"
)

// theirs is a peer. It is told only of completes, and by default makes only the start call.
type theirs struct {
	*stage
	*subscriber
	program  string
	settings peer.Settings
	seq      int
}

var startOnly = []peer.Call{{
	Method: "POST", Path: "/commands/execute",
	Body: `{"name":"start","processType":"replicat","processName":"R` + peer.Number + `","after":` + peer.After + `}`,
}}

func (s *stage) theirs(program string, settings peer.Settings) *theirs {
	s.peers++
	settings.Name, settings.NATS, settings.Postgres = fmt.Sprint(program, s.peers), s.nats.url(), s.dsn
	settings.GoldenGate, settings.Password, settings.MaxCalls = s.URL, sim.AdminPassword, gg.DefaultMaxInFlight
	if settings.Calls == nil {
		settings.Calls = startOnly
	}
	name, ctx := settings.Name, context.Background()
	must(s.nats.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: []string{settings.Installs("*")}}))
	must(s.nats.CreateStream(ctx, jetstream.StreamConfig{Name: name + "_outcomes", Subjects: []string{name + ".outcome.>"}}))
	if program == watermill {
		s.createOutbox(name)
	} else {
		must(s.db.Exec(`CREATE TABLE ` + name + ` (seq bigint PRIMARY KEY, gate text, run text, install_user text, edition text, after bigint)`))
	}
	return &theirs{stage: s, subscriber: s.nats.subscribe(name+"_outcomes", name), program: program, settings: settings}
}

// createOutbox makes Watermill's own tables, with a default where its publisher gives the transaction's id.
func (s *stage) createOutbox(topic string) {
	messages := must(wmsql.DefaultPostgreSQLSchema{}.SchemaInitializingQueries(wmsql.SchemaInitializingQueriesParams{Topic: topic}))
	offsets := must(wmsql.DefaultPostgreSQLOffsetsAdapter{}.SchemaInitializingQueries(wmsql.OffsetsSchemaInitializingQueriesParams{Topic: topic}))
	for _, q := range append(messages, offsets...) {
		must(s.db.Exec(q.Query))
	}
	must(s.db.Exec(`ALTER TABLE watermill_` + topic + ` ALTER transaction_id SET DEFAULT pg_current_xact_id()`))
}

func (t *theirs) startPoller() *process { return t.start("poll", t.settings) }

// startActor waits until it has subscribed, as two that create one durable would race.
func (t *theirs) startActor(user string) *process {
	settings := t.settings
	settings.User = user
	p := t.start("act", settings)
	await(t.program+" to subscribe", func() bool { return t.nats.state(settings.Name).Consumers == max(len(settings.Durables), 1) })
	return p
}

func (t *theirs) start(half string, settings peer.Settings) *process {
	return start(t.command(t.program, half, string(must(json.Marshal(settings)))))
}

func (t *theirs) prepare(gates ...gate) []*run { return t.end(sim.Complete, t.begin(gates...)...) }

func (t *theirs) complete(runs ...*run) time.Time {
	rows := make([]record, len(runs))
	for i, r := range runs {
		t.seq++
		m := peer.Marker{Seq: t.seq, Gate: r.gate.name(), Run: r.id, User: r.gate.user(), Edition: "V2", After: r.scns[sim.Start]}
		if t.program == watermill {
			rows[i] = record{"uuid": fmt.Sprint(m.Seq), "payload": must(m.Event()), "metadata": record{"gate": m.Gate}}
		} else {
			rows[i] = record{"seq": m.Seq, "gate": m.Gate, "run": m.Run, "install_user": m.User, "edition": m.Edition, "after": m.After}
		}
	}
	if t.program == watermill {
		return t.insertInto("watermill_"+t.settings.Name, "uuid, payload, metadata", rows)
	}
	return t.insertInto(t.settings.Name, "seq, gate, run, install_user, edition, after", rows)
}
