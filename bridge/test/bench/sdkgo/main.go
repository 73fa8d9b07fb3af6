// Command sdkgo is a bridge built on the JetStream binding of CloudEvents'
// sdk-go. That has no SQL source, so the poll loop is written here.
package main

import (
	"cmp"
	"context"
	"log"
	"time"

	cejs "github.com/cloudevents/sdk-go/protocol/nats_jetstream/v2"
	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/client"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/ebrgate/ebrgate/bridge/test/bench/internal/peer"
)

func main() { peer.Main(poll, act) }

// poll keeps its cursor in memory, which spares it a write that a real bridge would need.
func poll(s peer.Settings) error {
	ctx := context.Background()
	db, err := pgx.Connect(ctx, s.Postgres)
	if err != nil {
		return err
	}
	sender, err := cejs.NewSender(s.NATS, s.Name, "", nil, nil)
	if err != nil {
		return err
	}
	query := `SELECT seq, gate, run, install_user, edition, after FROM ` + s.Name + ` WHERE seq > $1 ORDER BY seq LIMIT $2`
	for cursor := 0; ; {
		rows, _ := db.Query(ctx, query, cursor, cmp.Or(s.Batch, 100)) // CollectRows reports its error
		markers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[peer.Marker])
		if err != nil {
			return err
		}
		for _, m := range markers {
			if err := send(ctx, *sender, s.Installs(m.Gate), m); err != nil {
				return err
			}
			cursor = m.Seq
		}
		if len(markers) == 0 {
			time.Sleep(cmp.Or(s.Poll, time.Second))
		}
	}
}

func act(s peer.Settings) error {
	consumer, err := cejs.NewConsumer(s.NATS, s.Name, s.Installs("*"), nil, nil, []nats.SubOpt{nats.Durable("all")}, cejs.WithQueueSubscriber("all"))
	if err != nil {
		return err
	}
	sender, err := cejs.NewSenderFromConn(consumer.Conn, s.Name, "", nil)
	if err != nil {
		return err
	}
	receiver, err := client.New(consumer)
	if err != nil {
		return err
	}
	release := s.Releaser()
	return receiver.StartReceiver(context.Background(), func(ctx context.Context, e event.Event) {
		var m peer.Marker
		err := e.DataAs(&m)
		if err == nil {
			err = release(m)
		}
		if err == nil {
			err = send(ctx, *sender, s.Released(m), m)
		}
		if err != nil {
			log.Fatal(err)
		}
	})
}

func send(ctx context.Context, sender cejs.Sender, subject string, m peer.Marker) error {
	e, err := m.Event()
	if err != nil {
		return err
	}
	sender.Subject = subject
	return sender.Send(ctx, binding.ToMessage(&e))
}
