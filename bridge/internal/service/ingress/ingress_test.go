package ingress

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
	"pgregory.net/rapid"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/listener"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
	"github.com/ebrgate/ebrgate/events"
	"github.com/ebrgate/ebrgate/events/eventstest"
)

const (
	crewToken  = "crew-0123456789abcdef"
	fleetToken = "fleet-0123456789abcdef"
	started    = `{"specversion":"1.0","id":"1","source":"/ems","type":"ebrgate.install.started.v1","data":{"gate":"crew","run":"R1"}}`
)

var gates = []config.Gate{{Name: "crew", Mode: gate.Plain}, {Name: "fleet", Mode: gate.Plain}, {Name: "cargo", Mode: gate.Fenced}}

// An endpoint is the server on loopback, in front of a real bus.
type endpoint struct {
	*listener.Server
	handler
	nats     *bustest.Server
	installs jetstream.Stream
	client   *http.Client
	log      testkit.Buffer
}

func start(t testing.TB, o Options) *endpoint {
	s := &endpoint{nats: bustest.Start(t), client: &http.Client{Transport: &http.Transport{}}}
	s.installs = testkit.Must(s.nats.JetStream().Stream(t.Context(), events.InstallStream))
	o.Addr, o.Gates, o.Bus, o.Log = "127.0.0.1:0", gates, s.nats.Connect(), slog.New(slog.NewTextHandler(&s.log, nil))
	o.Publishers = []config.Publisher{
		{Token: config.NewSecret(crewToken), Gates: []events.Gate{"crew"}}, {Token: config.NewSecret(fleetToken), Gates: []events.Gate{"fleet"}},
	}
	s.Server, s.handler = testkit.Must(Listen(o)), handler{o}
	testkit.Go(t, s.Run)
	t.Cleanup(func() { s.client.CloseIdleConnections() })
	return s
}

func (s *endpoint) send(method, url string, header http.Header, body string) reply {
	request := testkit.Must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+crewToken)
	maps.Copy(request.Header, header)
	response := testkit.Must(testkit.Send(s.client, request))
	r := reply{status: response.Code}
	_ = json.Unmarshal([]byte(response.Body), &r) // net/http's own refusals are not JSON
	return r
}

func (s *endpoint) post(header http.Header, body string) reply {
	return s.send(http.MethodPost, s.URL(), header, body)
}

func (s *endpoint) count() uint64 {
	return testkit.Must(s.installs.Info(context.Background())).State.Msgs
}

func (s *endpoint) last() events.Install {
	msg := testkit.Must(s.installs.GetLastMsgForSubject(context.Background(), events.InstallSubject("crew", "*")))
	return testkit.Must(events.DecodeInstall(msg.Header, msg.Data))
}

func TestAnEventIsStoredOnceWhicheverModeItComesIn(t *testing.T) {
	s, sent := start(t, Options{}), 0
	rapid.Check(t, func(t *rapid.T) {
		sent++
		e := eventstest.Install(t)
		e.Gate, e.ID = "crew", fmt.Sprint(e.ID, "/", sent)
		post := func(e events.Install) reply {
			if rapid.Bool().Draw(t, "binary") {
				return s.post(eventstest.BinaryHeader(e), string(testkit.Must(json.Marshal(e))))
			}
			return s.post(http.Header{"Content-Type": {events.ContentType}}, string(testkit.Must(e.Encode())))
		}
		before := s.count()
		if got := post(e); got != (reply{status: http.StatusAccepted, Result: "stored"}) {
			t.Fatalf("first: %+v", got)
		}
		again, other := e, e
		again.Time, again.Trace, other.Run = time.Now(), events.Trace{}, events.RunID(e.Run.Key())
		if got := post(again); got != (reply{status: http.StatusOK, Result: "duplicate"}) {
			t.Fatalf("again: %+v", got)
		}
		if got := post(other); got.status != http.StatusConflict || got.Field != "id" {
			t.Fatalf("another event with its id: %+v", got)
		}
		if diff := cmp.Diff(e, s.last()); diff != "" || s.count() != before+1 {
			t.Fatalf("%d stored\n%s", s.count()-before, diff)
		}
	})
}

func TestARefusalStoresNothingAndShowsNoToken(t *testing.T) {
	s := start(t, Options{})
	edit := func(old, replacement string) string { return strings.Replace(started, old, replacement, 1) }
	as := func(authorization string) http.Header { return http.Header{"Authorization": {authorization}} }
	for _, c := range []struct {
		got          reply
		status       int
		field, words string
	}{
		{s.post(as(""), started), 401, "", "Bearer"},
		{s.post(as("Bearer"), started), 401, "", "Bearer"},
		{s.post(as("Bearer "+crewToken+"0"), started), 401, "", "Bearer"},
		{s.post(as("Basic "+crewToken), started), 401, "", "Bearer"},
		{s.send("POST", s.URL()+"?access_token="+crewToken, as(""), started), 401, "", "Bearer"},
		{s.post(as("bearer "+fleetToken), started), 403, "data.gate", "this token"},
		{s.post(nil, edit("crew", "nowhere")), 403, "data.gate", "this token"},
		{s.post(nil, edit("crew", "cargo")), 403, "data.gate", "is fenced"},
		{s.post(nil, edit(`"R1"`, `""`)), 400, "data.run", "missing"},
		{s.post(nil, edit("started", "begun")), 400, "type", "started.v1"},
		{s.post(http.Header{"Ce-Specversion": {"1.0"}}, `{}`), 400, "id", "missing"},
		{s.post(nil, started+strings.Repeat(" ", events.MaxSize)), 413, "body", "65536"},
		{s.post(http.Header{"Content-Type": {"application/cloudevents-batch+json"}}, "["+started+"]"), 415, "body", "batch"},
		{s.post(http.Header{"Ce-Note": {strings.Repeat("x", 64<<10)}}, started), 431, "", ""},
		{s.send("PUT", s.URL(), nil, started), 405, "", "POST"},
		{s.send("POST", s.URL()+"/"+crewToken, nil, started), 404, "", Path},
	} {
		if c.got.status != c.status || c.got.Field != c.field || !strings.Contains(c.got.Error, c.words) {
			t.Errorf("got %+v, want %d for %q", c.got, c.status, c.field)
		}
	}
	if log := s.log.String(); s.count() != 0 || strings.Contains(log, "0123456789abcdef") || !strings.Contains(log, "status=401") {
		t.Errorf("%d stored; the log is\n%s", s.count(), log)
	}
}

func TestNo2xxWhileTheBusIsAway(t *testing.T) {
	s := start(t, Options{})
	s.nats.Stop()
	if got := s.post(nil, started); got.status != http.StatusServiceUnavailable {
		t.Fatalf("got %+v", got)
	}
	s.nats.Resume()
	testkit.Await(t, "the endpoint to recover", func() bool { return s.post(nil, started).Result != "" })
	s.installs = testkit.Must(s.nats.JetStream().Stream(t.Context(), events.InstallStream))
	if n := s.count(); n != 1 {
		t.Errorf("%d stored", n)
	}
}

func TestOverTLSWithATrace(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // only for its certificate
	issuer.Close()
	s := start(t, Options{Ingress: config.Ingress{TLS: issuer.TLS}})
	s.client = issuer.Client()
	if got := s.send("POST", strings.Replace(s.URL(), "https", "http", 1), nil, ""); got.status != http.StatusBadRequest || got.Field != "" {
		t.Errorf("without TLS: %+v", got)
	}
	if got := s.post(http.Header{"Traceparent": {eventstest.TraceParent}}, started); got.Result != "stored" {
		t.Fatalf("got %+v", got)
	}
	if got := s.last().Trace.Parent; got != eventstest.TraceParent {
		t.Errorf("the trace is %q", got)
	}
}

func TestAStalledSenderIsCutOff(t *testing.T) {
	s := start(t, Options{ReadTimeout: 200 * time.Millisecond})
	conn := testkit.Must(net.Dial("tcp", testkit.Must(url.Parse(s.URL())).Host))
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testkit.Patience))
	fmt.Fprintf(conn, "POST /events HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: 999\r\n\r\n%s", crewToken, started)
	// On a busy machine the time may be up before the header has been read, and then there is no answer.
	if line, err := bufio.NewReader(conn).ReadString('\n'); os.IsTimeout(err) || err == nil && !strings.Contains(line, "408") || s.count() != 0 {
		t.Errorf("got %q, %v with %d stored", line, err, s.count())
	}
}

// FuzzRequest holds that a request is stored exactly when it is answered 202,
// and that only the token's own gate is ever driven.
func FuzzRequest(f *testing.F) {
	f.Add(crewToken, "Content-Type:"+events.ContentType, started)
	f.Add(crewToken, "", strings.Replace(started, "crew", "cargo", 1))
	f.Add("", "", started)
	f.Add(crewToken, "ce-specversion:1.0\nce-id:%222%22\nce-source:/a\nce-type:"+events.Completed.Type(), `{"gate":"crew","run":"R1"}`)
	s := start(f, Options{})
	f.Fuzz(func(t *testing.T, token, lines, body string) {
		if strings.TrimSpace(token) == fleetToken {
			t.Skip()
		}
		request := httptest.NewRequest(http.MethodPost, Path, bytes.NewBufferString(body))
		request.Header.Set("Authorization", "Bearer "+token)
		for line := range strings.SplitSeq(lines, "\n") {
			name, value, _ := strings.Cut(line, ":")
			request.Header.Add(name, value)
		}
		before, response := s.count(), httptest.NewRecorder()
		s.ServeHTTP(response, request)

		var answer reply
		testkit.OK(t, json.Unmarshal(response.Body.Bytes(), &answer))
		stored := s.count() > before
		if response.Code >= 500 || stored != (response.Code == http.StatusAccepted) || response.Code > 202 && response.Code != 401 && answer.Field == "" {
			t.Fatalf("%d %+v, stored: %t", response.Code, answer, stored)
		}
		if stored && (strings.TrimSpace(token) != crewToken || s.last().Key() != testkit.Must(events.DecodeInstall(request.Header, []byte(body))).Key()) {
			t.Fatalf("token %q stored %s", token, body)
		}
	})
}
