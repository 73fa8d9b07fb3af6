// Command tailer is `ebrgate tailer` with PostgreSQL for Oracle. It takes the
// same settings, and the database's address as its argument.
package main

import (
	"context"
	"database/sql"
	"log"
	"log/slog"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/marker"
	"github.com/ebrgate/ebrgate/bridge/internal/service/tailer"
)

func main() { log.Fatal(run(os.Args[1])) }

func run(dsn string) error {
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	site, err := config.Load(config.ProcessEnv())
	if err != nil {
		return err
	}
	db, err := sql.Open("pgx", dsn)
	if err != nil {
		return err
	}
	b, err := bus.Connect(bus.Options{URL: os.Getenv("NATS_URL"), Log: logger})
	if err != nil {
		return err
	}
	source := tailer.Source{Name: config.DefaultName, DB: marker.New(db, marker.PostgreSQL)}
	for _, g := range site.GatesOf(source.Name) {
		source.Gates = append(source.Gates, g.Name)
	}
	return tailer.New(tailer.Options{
		Bus: b, Sources: []tailer.Source{source}, Log: logger, FastPoll: site.PollOpen, IdlePoll: site.PollIdle,
	}).Run(context.Background())
}
