package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit/pgtest"
)

// A laboratory is what lasts for the whole run: a directory, the programs and PostgreSQL.
type laboratory struct {
	dir      string
	postgres *pgtest.Server

	mu        sync.Mutex
	processes []*process
}

var lab laboratory

func openLab(postgresDir string) *laboratory {
	lab.dir = must(os.MkdirTemp("", "ebrgate-bench-"))
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt, syscall.SIGTERM)
	go func() { failf("stopped by signal: %v", <-interrupt) }()

	log.Println("building")
	build("../../..", "./cmd/ebrgate")
	build(".", "./tailer", "./watermill", "./sdkgo", "github.com/nats-io/nats-server/v2")
	lab.postgres = must(pgtest.Start(postgresDir)) // with PostgreSQL's default settings
	return &lab
}

func build(module string, packages ...string) {
	cmd := exec.Command("go", append([]string{"build", "-C", module, "-o", lab.dir}, packages...)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		failf("%s: %v\n%s", cmd, err, output)
	}
}

func (l *laboratory) program(name string) string { return filepath.Join(l.dir, name) }

// close keeps the lock, so that nothing starts after it.
func (l *laboratory) close() {
	l.mu.Lock()
	for _, p := range l.processes {
		p.stop()
	}
	if l.postgres != nil {
		l.postgres.Stop()
	}
	_ = os.RemoveAll(l.dir)
}

// failf ends the run from any goroutine. No figure is worth anything after a fault.
func failf(format string, args ...any) {
	log.Printf(format, args...)
	lab.close()
	os.Exit(1)
}

func check(err error) {
	if err != nil {
		failf("%v", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// patience bounds every wait.
const patience = 3 * time.Minute

func await(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			failf("waited %s for %s", patience, what)
		}
	}
}

func receive[T any](what string, c <-chan T) (value T) {
	select {
	case value = <-c:
	case <-time.After(patience):
		failf("waited %s for %s", patience, what)
	}
	return value
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

func freePort() string {
	l := listen()
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}
