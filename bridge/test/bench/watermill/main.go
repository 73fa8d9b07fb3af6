// Command watermill is a bridge built on Watermill: its SQL subscriber reads an
// outbox table, and its NATS publisher and subscriber use JetStream.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/nats-io/nats.go"

	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
)

func main() { peer.Main(poll, act) }

func poll(s peer.Settings) error {
	db, err := sql.Open("pgx", s.Postgres)
	if err != nil {
		return err
	}
	outbox, err := wmsql.NewSubscriber(wmsql.BeginnerFromStdSQL(db), wmsql.SubscriberConfig{
		PollInterval:   s.Poll,
		SchemaAdapter:  wmsql.DefaultPostgreSQLSchema{SubscribeBatchSize: s.Batch},
		OffsetsAdapter: wmsql.DefaultPostgreSQLOffsetsAdapter{},
	}, nil)
	if err != nil {
		return err
	}
	publisher, err := wmnats.NewPublisher(wmnats.PublisherConfig{URL: s.NATS}, nil)
	if err != nil {
		return err
	}
	rows, err := outbox.Subscribe(context.Background(), s.Name)
	if err != nil {
		return err
	}
	return handle(rows, func(msg *message.Message) error { return publisher.Publish(s.Installs(msg.Metadata.Get("gate")), msg) })
}

func act(s peer.Settings) error {
	conn, err := nats.Connect(s.NATS)
	if err != nil {
		return err
	}
	publisher, err := wmnats.NewPublisher(wmnats.PublisherConfig{URL: s.NATS}, nil)
	if err != nil {
		return err
	}
	release := s.Releaser()
	settle := func(msg *message.Message) error {
		var e struct{ Data peer.Marker }
		if err := json.Unmarshal(msg.Payload, &e); err != nil {
			return err
		}
		if err := release(e.Data); err != nil {
			return err
		}
		return publisher.Publish(s.Released(e.Data), message.NewMessage(msg.UUID, msg.Payload))
	}

	failed := make(chan error)
	for durable, subject := range durables(s) {
		config := wmnats.SubscriberSubscriptionConfig{QueueGroupPrefix: durable, JetStream: wmnats.JetStreamConfig{DurablePrefix: durable}}
		if s.CrashSafe {
			config.JetStream.SubscribeOptions = []nats.SubOpt{nats.MaxAckPending(1), nats.AckWait(2 * time.Second)}
		}
		subscriber, err := wmnats.NewSubscriberWithNatsConn(conn, config, nil)
		if err != nil {
			return err
		}
		messages, err := subscriber.Subscribe(context.Background(), subject)
		if err != nil {
			return err
		}
		go func() { failed <- handle(messages, settle) }()
	}
	return <-failed
}

// durables gives the subject of each.
func durables(s peer.Settings) map[string]string {
	if len(s.Durables) == 0 {
		return map[string]string{"all": s.Installs("*")}
	}
	subjects := map[string]string{}
	for _, gate := range s.Durables {
		subjects[gate] = s.Installs(gate)
	}
	return subjects
}

// handle does without Watermill's router, which would only add to the cost.
func handle(messages <-chan *message.Message, fn func(*message.Message) error) error {
	for msg := range messages {
		if err := fn(msg); err != nil {
			return err
		}
		msg.Ack()
	}
	return errors.New("the subscription has ended")
}
