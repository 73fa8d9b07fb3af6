// Package embedded runs a NATS JetStream server inside the process, for
// `serve`, `sandbox`, `demo` and tests.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Options say where the server keeps its data and whom it admits.
type Options struct {
	Dir   string
	Port  int    // on loopback; 0 takes a free one
	Token string // empty admits anyone who can reach loopback
}

// A Server is a running NATS server.
type Server struct{ nats *server.Server }

// Start returns once the server takes connections. Every write is synced before
// it is acknowledged, since a lost one could be a rollback.
func Start(o Options) (*Server, error) {
	ns, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: cmp.Or(o.Port, server.RANDOM_PORT), Authorization: o.Token,
		JetStream: true, StoreDir: o.Dir, SyncAlways: true, NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	log := &fatalLog{}
	ns.SetLogger(log, false, false)
	ns.Start()
	s := &Server{ns}
	if log.err == nil && !ns.ReadyForConnections(time.Minute) {
		log.err = errors.New("it did not become ready")
	}
	if log.err != nil {
		s.Close()
		return nil, fmt.Errorf("start NATS in %s: %w", o.Dir, log.err)
	}
	return s, nil
}

// URL is where clients connect.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Port is the one that it listens on.
func (s *Server) Port() int { return s.nats.Addr().(*net.TCPAddr).Port }

// Close stops the server and waits until its files are closed.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// fatalLog keeps why the server could not start, which it tells only its logger.
type fatalLog struct{ err error }

func (l *fatalLog) Fatalf(format string, v ...any) { l.err = fmt.Errorf(format, v...) }
func (*fatalLog) Noticef(string, ...any)           {}
func (*fatalLog) Warnf(string, ...any)             {}
func (*fatalLog) Errorf(string, ...any)            {}
func (*fatalLog) Debugf(string, ...any)            {}
func (*fatalLog) Tracef(string, ...any)            {}
