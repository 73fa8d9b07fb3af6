// Package bustest gives tests real NATS servers with ebrgate's streams: a single
// one, or the cluster and leaf node of deploy/nats.
package bustest

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/bus/embedded"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A Server is one NATS server on loopback that stops with its test.
type Server struct {
	URL string

	t       testing.TB
	options embedded.Options
	running *embedded.Server
}

// Start runs a server and creates the streams.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, options: embedded.Options{Dir: t.TempDir()}}
	s.Resume()
	t.Cleanup(s.Stop)
	if _, err := s.Connect().CreateStreams(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	return s
}

// Stop begins an outage.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Close()
		s.running = nil
	}
}

// Resume ends an outage: the server is back on the same port with the same data.
func (s *Server) Resume() {
	s.t.Helper()
	var err error
	if s.running, err = embedded.Start(s.options); err != nil {
		s.t.Fatal(err)
	}
	s.URL = s.running.URL()
	address, _ := url.Parse(s.URL)
	s.options.Port, _ = strconv.Atoi(address.Port())
}

// Connect opens another Bus, closed with the test.
func (s *Server) Connect() *bus.Bus {
	s.t.Helper()
	b, err := bus.Connect(bus.Options{URL: s.URL, Log: testkit.Quiet})
	testkit.OK(s.t, err)
	s.t.Cleanup(b.Close)
	return b
}

// JetStream is a plain client, for doing what ebrgate never would.
func (s *Server) JetStream() jetstream.JetStream {
	s.t.Helper()
	return JetStream(s.t, s.URL)
}

// JetStream is a plain client of any server, closed with the test.
func JetStream(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.MaxReconnects(-1))...)
	testkit.OK(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	testkit.OK(t, err)
	return js
}
