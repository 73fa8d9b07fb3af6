package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus/embedded"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// The tests of deploy/nats meet these denials from real servers.
func TestADenialFailsOnlyTheRequestsThatItIsAbout(t *testing.T) {
	for violation, want := range map[string][2]bool{
		`Publish to "ebrgate.journal.north.crew.state"`: {true, false},
		`Publish to "$JS.API.STREAM.MSG.GET.OUTCOMES"`:  {false, true},
		`Publish to "ebrgate.wake.crew"`:                {false, false},
		`Subscription to "ebrgate.ping.north"`:          {false, false},
		`Subscription to "_INBOX.viewer.abc.*"`:         {true, true},
	} {
		p := pendingRequests{requests: map[*request]struct{}{}}
		var got [2]bool
		for i, subject := range []string{"ebrgate.journal.north.crew.state", "MSG.GET.OUTCOMES"} {
			p.add(&request{subject, func(err error) { got[i] = errors.Is(err, ErrDenied) }})
		}
		if p.failDenied(fmt.Errorf("%w: Permissions Violation for %s", nats.ErrPermissionViolation, violation), "_INBOX.viewer"); got != want {
			t.Errorf("%s fails %v, want %v", violation, got, want)
		}
	}
}

func TestARequestSaysWhyItWasNotAnswered(t *testing.T) {
	server, err := embedded.Start(embedded.Options{Dir: t.TempDir()})
	testkit.OK(t, err)
	defer server.Close()
	b, err := Connect(Options{URL: server.URL(), Log: testkit.Quiet})
	testkit.OK(t, err)
	defer b.Close()
	unanswered := func(ctx context.Context, limit time.Duration, meanwhile func()) error {
		_, err := callWithin(ctx, b, limit, "subject", func(ctx context.Context) (struct{}, error) {
			meanwhile()
			<-ctx.Done()
			return struct{}{}, ctx.Err()
		})
		return err
	}

	// A caller would take DeadlineExceeded to mean that its own deadline has passed, and would give up.
	if err := unanswered(t.Context(), time.Millisecond, func() {}); !errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("silence gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := unanswered(ctx, time.Hour, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("a caller that gives up gets %v", err)
	}
	if err := unanswered(t.Context(), time.Hour, server.Close); !errors.Is(err, errDisconnected) {
		t.Errorf("a lost connection gives %v", err)
	}
}

func TestAReadOutlastsAQuestionThatIsNeverAnswered(t *testing.T) {
	var asked atomic.Int32
	got, err := callRepeatedly(t.Context(), &Bus{pending: pendingRequests{requests: map[*request]struct{}{}}}, "subject", func(ctx context.Context) (string, error) {
		if asked.Add(1) == 1 {
			<-ctx.Done()
			return "", ctx.Err()
		}
		return "answer", nil
	})
	if got != "answer" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	_, err := Connect(Options{URL: "nats://user:se%cret@127.0.0.1:bad", Log: testkit.Quiet})
	if err == nil || strings.Contains(err.Error(), "cret") || !strings.Contains(err.Error(), "NATS_URL") {
		t.Errorf("got %v", err)
	}
}

func TestRepliesGoToTheUsersOwnInbox(t *testing.T) {
	for _, c := range []struct{ user, chosen, want string }{
		{"tailer", "", "_INBOX.tailer"},
		{"tailer", "replies", "replies"},
		{"", "", "_INBOX"},
		{"a b.>", "", "_INBOX"},
	} {
		o := nats.Options{User: c.user, InboxPrefix: c.chosen}
		if err := defaultInboxPrefix(&o); err != nil || o.InboxPrefix != c.want {
			t.Errorf("%+v gives %s, %v", c, o.InboxPrefix, err)
		}
	}
}
