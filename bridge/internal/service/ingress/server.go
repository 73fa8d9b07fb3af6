package ingress

import (
	"context"
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/listener"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

// Options say where to listen and whom to trust.
type Options struct {
	Addr   string      // host:port
	TLS    *tls.Config // nil for plain HTTP
	Tokens []Token
	Modes  map[events.Gate]gate.Mode // of every gate
	Bus    *bus.Bus
	Log    *slog.Logger

	ReadTimeout time.Duration // for a whole request to arrive; 10 s if zero
}

// A Server is the endpoint, with its port bound.
type Server struct {
	handler
	port *listener.Server
}

// Listen binds the port, so that a service fails at once if it cannot have it.
func Listen(o Options) (*Server, error) {
	access, err := newAccess(o.Tokens, o.Modes)
	if err != nil {
		return nil, err
	}
	h := handler{o.Bus, access, o.Log}
	port, err := listener.Listen(listener.Options{
		Name: "the event endpoint", Setting: "EBRGATE_INGRESS_ADDR", Addr: o.Addr, TLS: o.TLS,
		Handler: h, Log: o.Log, ReadTimeout: o.ReadTimeout, Grace: storeTimeout,
	})
	if err != nil {
		return nil, err
	}
	return &Server{h, port}, nil
}

// URL is where to post events.
func (s *Server) URL() string { return s.port.URL() + Path }

// Run serves until ctx ends, and then lets the requests under way finish.
func (s *Server) Run(ctx context.Context) error {
	s.log.Info("listening for install events", "url", s.URL())
	return s.port.Run(ctx)
}
