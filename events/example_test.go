package events_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/events"
)

// A team follows what becomes of the crew system's installs, from the first one on.
func Example_subscribe() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	url, stop := busWithHistory(ctx)
	defer stop()

	conn := must(nats.Connect(url))
	defer conn.Close()
	js := must(jetstream.New(conn))
	consumer := must(js.OrderedConsumer(ctx, events.OutcomeStream, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{events.OutcomeFilter{Gate: "crew"}.Subject()},
	}))
	messages := must(consumer.Messages())
	defer messages.Stop()

	for {
		outcome := must(events.DecodeOutcome(must(messages.Next(jetstream.NextContext(ctx))).Data()))
		fmt.Println(outcome.Run.Display(), "is", outcome.Kind, "in", outcome.Deployment)
		if outcome.Kind.Final() {
			fmt.Println("its commits lie after SCN", outcome.StartSCN, "up to", outcome.EndSCN)
			break
		}
	}
	// Output:
	// RUN_001 is held in eu
	// RUN_001 is released in eu
	// its commits lie after SCN 1000 up to 1100
}

// busWithHistory starts a NATS server, and publishes outcomes in an actuator's place.
func busWithHistory(ctx context.Context) (url string, stop func()) {
	dir := must(os.MkdirTemp("", "ebrgate-example"))
	bus := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true}))
	bus.Start()
	bus.ReadyForConnections(time.Minute) // if it is not, Connect says why

	conn := must(nats.Connect(bus.ClientURL()))
	defer conn.Close()
	js := must(jetstream.New(conn))
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: events.OutcomeStream, Subjects: []string{"ebrgate.outcome.>"}}))
	for _, o := range []events.Outcome{
		{ID: "1", Kind: events.Held, Deployment: "eu", Gate: "crew", Run: "RUN_001", Window: events.Window{StartSCN: 1000}},
		{ID: "2", Kind: events.Discarded, Deployment: "eu", Gate: "fleet", Run: "RUN_002"},
		{ID: "3", Kind: events.Released, Deployment: "eu", Gate: "crew", Run: "RUN_001", Window: events.Window{StartSCN: 1000, EndSCN: 1100}},
	} {
		must(js.Publish(ctx, o.Subject(), must(o.Encode())))
	}
	return bus.ClientURL(), func() {
		bus.Shutdown()
		bus.WaitForShutdown()
		_ = os.RemoveAll(dir)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
