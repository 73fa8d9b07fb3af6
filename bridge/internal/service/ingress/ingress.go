// Package ingress is the HTTP endpoint through which an EMS drives plain gates.
// It takes one CloudEvent a request, structured or binary, and answers 2xx only
// once the event is in the install stream.
package ingress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/listener"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/events"
)

// Path is where events are posted.
const Path = "/events"

// storeTimeout bounds the wait for the bus.
const storeTimeout = 10 * time.Second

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

// A reply is the answer to one request, and its JSON body.
type reply struct {
	status int

	Result string `json:"result,omitempty"` // "stored" or "duplicate"
	Error  string `json:"error,omitempty"`
	Field  string `json:"field,omitempty"`
}

func refusal(status int, err error) reply {
	r := reply{status: status, Error: err.Error()}
	if wrong, ok := errors.AsType[*events.FieldError](err); ok {
		r.Field = wrong.Field
	}
	return r
}

type handler struct{ Options }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := h.serve(w, r)
	if answer.Error != "" {
		h.Log.Warn("refused a request for the event endpoint", "from", r.RemoteAddr, "status", answer.status, "error", answer.Error)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer) // a sender that is gone will send again
}

func (h handler) serve(w http.ResponseWriter, r *http.Request) reply {
	if r.URL.Path != Path {
		return refusal(http.StatusNotFound, errors.New("post events to "+Path))
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return refusal(http.StatusMethodNotAllowed, errors.New("send the event with POST"))
	}
	publisher, known := h.authenticate(r.Header.Get("Authorization"))
	if !known {
		w.Header().Set("WWW-Authenticate", `Bearer realm="ebrgate"`)
		return refusal(http.StatusUnauthorized, errors.New("send a valid token as Authorization: Bearer TOKEN"))
	}
	e, status, err := readEvent(w, r)
	if err != nil {
		return refusal(status, err)
	}
	if err := h.authorize(publisher, e.Gate); err != nil {
		return refusal(http.StatusForbidden, &events.FieldError{Field: "data.gate", Err: err})
	}

	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	log := h.Log.With("gate", e.Gate, "run", e.Run, "kind", e.Kind, "source", e.Source, "id", e.ID)
	if e.Trace.Parent != "" {
		log = log.With("traceparent", e.Trace.Parent)
	}
	switch duplicate, err := h.Bus.PublishInstall(ctx, e); {
	case errors.Is(err, bus.ErrIDReused):
		return refusal(http.StatusConflict, &events.FieldError{Field: "id", Err: err})
	case err != nil:
		log.Error("cannot store an install event", "error", err)
		w.Header().Set("Retry-After", "1")
		return refusal(http.StatusServiceUnavailable, errors.New("the bus did not confirm that the event is stored: send the same event again"))
	case duplicate:
		log.Info("an install event came again")
		return reply{status: http.StatusOK, Result: "duplicate"}
	default:
		log.Info("stored an install event")
		return reply{status: http.StatusAccepted, Result: "stored"}
	}
}

// readEvent returns the request's event, or else the status that refuses it.
func readEvent(w http.ResponseWriter, r *http.Request) (e events.Install, status int, err error) {
	wrongBody := func(format string, args ...any) error {
		return &events.FieldError{Field: "body", Err: fmt.Errorf(format, args...)}
	}
	format := strings.ToLower(r.Header.Get("Content-Type"))
	if strings.HasPrefix(format, "application/cloudevents") && !strings.HasPrefix(format, event.ApplicationCloudEventsJSON) {
		return e, http.StatusUnsupportedMediaType, wrongBody("must be one event as %s, not a batch or another format", event.ApplicationCloudEventsJSON)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, events.MaxSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return e, http.StatusRequestEntityTooLarge, wrongBody("is larger than the limit of %d bytes", events.MaxSize)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return e, http.StatusRequestTimeout, wrongBody("did not arrive in time")
	}
	if err != nil {
		return e, http.StatusBadRequest, wrongBody("is incomplete")
	}
	e, err = events.DecodeInstall(r.Header, body)
	return e, http.StatusBadRequest, err
}

// authenticate finds the publisher whose token is in an Authorization header.
func (h handler) authenticate(authorization string) (config.Publisher, bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	for _, p := range h.Publishers {
		if strings.EqualFold(scheme, "Bearer") && p.Token.Matches(strings.TrimSpace(token)) {
			return p, true
		}
	}
	return config.Publisher{}, false
}

// authorize says why a publisher may not drive a gate, if it may not.
func (h handler) authorize(p config.Publisher, name events.Gate) error {
	switch {
	case slices.ContainsFunc(h.Gates, func(g config.Gate) bool { return g.Name == name && g.Mode == gate.Fenced }):
		return fmt.Errorf("gate %s is fenced and takes only markers: call the ebrgate.install package, or run `ebrgate mark`", name)
	case !slices.Contains(p.Gates, name):
		return fmt.Errorf("gate %s is not among the plain gates that this token may drive", name)
	}
	return nil
}
