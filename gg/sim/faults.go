package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// keptRequests bounds the request log of a deployment that runs for days.
const keptRequests = 100_000

// A Request is a call to the Admin API.
type Request struct {
	Time   time.Time
	User   string // of Basic authentication
	Method string
	Path   string // without the prefix, such as /replicats/EBRINSR
	Body   string
	Status int // of the reply; 0 if there was none, or is none yet
}

// Changes reports whether the request asks for a change, and not only for information.
func (r Request) Changes() bool {
	if strings.HasSuffix(r.Path, "/command") {
		return strings.Contains(r.Body, "STOP") || strings.Contains(r.Body, "ROLLOVER")
	}
	return r.Method != http.MethodGet && !strings.Contains(r.Body, `"report"`) && !strings.Contains(r.Body, `"info"`)
}

// An Answer is what a faulty request gets in place of its reply.
type Answer int

// The answers. With all but the first two the request has no effect, unless the fault says TakesEffect.
const (
	Normal       Answer = iota // the real reply: the fault is only its hooks and delay
	LoseReply                  // the request takes effect, and then the connection breaks
	LoseRequest                // the connection breaks
	Hang                       // no reply until the client gives up; in a manual world, LoseRequest
	Accepted                   // 202
	BadGateway                 // 502, in HTML
	ErrorIn200                 // 200 with an ERROR message
	EmptyError                 // 500 with no messages
	Unauthorized               // 401
	Forbidden                  // 403
	Unavailable                // 503
	Refused                    // 400 with the fault's Code and Text
)

// Always is a [Fault.Times] that never runs out.
const Always = -1

// A Fault says what goes wrong with which requests.
type Fault struct {
	// Which requests: those that meet every condition that is set.
	Method string
	Path   string             // a part of the path
	Body   string             // a part of the body
	Match  func(Request) bool // it must not call the simulator

	Skip  int // how many of them pass first
	Times int // how many then fail; 0 is one

	Answer      Answer
	TakesEffect bool
	Code, Text  string        // of the message, for Refused and ErrorIn200
	Delay       time.Duration // before the request takes effect, which it does even if the client has gone

	// Before runs when the request has arrived, and After when it has had its
	// effect and the reply is still to be sent. They may block, kill the client or
	// call the simulator.
	Before, After func(Request)
}

type injectedFault struct {
	Fault
	hits int
}

// Inject adds a fault, and returns a function that removes it. Of the faults that
// match a request, only the oldest applies.
func (d *Deployment) Inject(f Fault) (remove func()) {
	d.w.lock()
	defer d.w.unlock()
	injected := &injectedFault{Fault: f}
	d.faults = append(d.faults, injected)
	return func() {
		d.w.lock()
		defer d.w.unlock()
		d.removeFault(injected)
	}
}

func (d *Deployment) removeFault(f *injectedFault) {
	d.faults = slices.DeleteFunc(d.faults, func(other *injectedFault) bool { return other == f })
}

// faultFor returns the zero Fault if none applies.
func (d *Deployment) faultFor(r Request) Fault {
	for _, f := range d.faults {
		if f.Method != "" && f.Method != r.Method || !strings.Contains(r.Path, f.Path) || !strings.Contains(r.Body, f.Body) || f.Match != nil && !f.Match(r) {
			continue
		}
		if f.hits++; f.hits <= f.Skip {
			continue
		}
		if f.hits == f.Skip+cmp.Or(f.Times, 1) && f.Times != Always {
			d.removeFault(f)
		}
		return f.Fault
	}
	return Fault{}
}

func (f Fault) takesEffect() bool {
	return f.TakesEffect || f.Answer == Normal || f.Answer == LoseReply
}

// replaceReply returns what the client gets in place of the true reply.
func (f Fault) replaceReply(actual reply) reply {
	scripted := failure(cmp.Or(f.Code, "OGG-12000"), "%s", cmp.Or(f.Text, "The request failed."))
	switch f.Answer {
	case Normal:
		return actual
	case Accepted:
		return reply{status: http.StatusAccepted}
	case BadGateway:
		return reply{status: http.StatusBadGateway, html: "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>\n"}
	case ErrorIn200:
		return reply{status: http.StatusOK, messages: append(actual.messages, scripted)}
	case EmptyError:
		return reply{status: http.StatusInternalServerError}
	case Unauthorized:
		return refuse(http.StatusUnauthorized, errLogin)
	case Forbidden:
		return refuse(http.StatusForbidden, errRole)
	case Unavailable:
		return refuse(http.StatusServiceUnavailable, errRestarting)
	case Refused:
		return refuse(http.StatusBadRequest, scripted)
	default:
		return reply{}
	}
}

// Requests returns the calls that clients have made, oldest first: at least the latest 100,000.
func (d *Deployment) Requests() []Request {
	d.w.lock()
	defer d.w.unlock()
	return slices.Clone(d.requests)
}

func (d *Deployment) logRequest(r Request) {
	if len(d.requests) == 2*keptRequests {
		d.requests = slices.Delete(d.requests, 0, keptRequests)
	}
	d.requests = append(d.requests, r)
}

// Replay makes a logged call again, as one that was held up in the network. See [Deployment.Do].
func (d *Deployment) Replay(r Request) error { return d.Do(r.Method, r.Path, r.Body) }
