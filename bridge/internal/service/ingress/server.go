package ingress

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/listener"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

// Options are the endpoint's parts.
type Options struct {
	config.Ingress
	Gates []config.Gate // all of the site's
	Bus   *bus.Bus
	Log   *slog.Logger

	ReadTimeout time.Duration // for a whole request to arrive; 10 s if zero
}

// Listen binds the port, so that a service fails at once if it cannot have it.
func Listen(o Options) (*listener.Server, error) {
	return listener.Listen(listener.Options{
		Name: "the event endpoint", Setting: "EBRGATE_INGRESS_ADDR", Addr: o.Addr, Path: Path, TLS: o.TLS,
		Handler: handler{o}, Log: o.Log, Started: "listening for install events", ReadTimeout: o.ReadTimeout, Grace: storeTimeout,
	})
}

// authenticate finds the publisher whose token is in an Authorization header.
func (o Options) authenticate(authorization string) (config.Publisher, bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	for _, p := range o.Publishers {
		if strings.EqualFold(scheme, "Bearer") && p.Token.Matches(strings.TrimSpace(token)) {
			return p, true
		}
	}
	return config.Publisher{}, false
}

// authorize says why a publisher may not drive a gate, if it may not.
func (o Options) authorize(p config.Publisher, name events.Gate) error {
	switch {
	case slices.ContainsFunc(o.Gates, func(g config.Gate) bool { return g.Name == name && g.Mode == gate.Fenced }):
		return fmt.Errorf("gate %s is fenced and takes only markers: call the ebrgate.install package, or run `ebrgate mark`", name)
	case !slices.Contains(p.Gates, name):
		return fmt.Errorf("gate %s is not among the plain gates that this token may drive", name)
	}
	return nil
}
