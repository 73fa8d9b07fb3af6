package connect_test

import (
	"errors"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/bus/embedded"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/base/connect"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestBusOptionsCarryTheLogin(t *testing.T) {
	server := testkit.Must(embedded.Start(embedded.Options{Dir: t.TempDir(), Token: "hunter2"}))
	defer server.Close()
	dial := func(entries ...string) error {
		o := testkit.Must(connect.BusOptions(config.NewEnv(testkit.Env(map[string]string{"NATS_URL": server.URL()}, entries...))))
		o.Log = testkit.Quiet
		b, err := bus.Connect(o)
		if err == nil {
			b.Close()
		}
		return err
	}
	testkit.OK(t, dial("NATS_TOKEN=hunter2", "EBRGATE_NATS_INBOX_PREFIX=_INBOX.crew"))
	testkit.ErrorContains(t, dial(), "Authorization Violation")
}

func TestWhatALibraryRefusesIsAMistakeInTheSettings(t *testing.T) {
	file := testkit.TempFile(t, "notes.txt", "neither a seed nor a certificate")
	env := config.NewEnv(map[string]string{
		"NATS_URL": "nats://127.0.0.1:1", "NATS_NKEY": file,
		"OGG_BASE_URL": "https://127.0.0.1:1", "EBRGATE_OGG_TOKEN": "t", "EBRGATE_OGG_CA_FILE": file,
	})
	_, busErr := connect.BusOptions(env)
	_, ggErr := connect.GoldenGate(testkit.Must(config.Load(env)), config.DefaultName)
	for want, err := range map[string]error{"NATS_NKEY: ": busErr, "deployment default: the GoldenGate CA file": ggErr} {
		testkit.ErrorContains(t, err, want)
		if _, ok := errors.AsType[config.Error](err); !ok {
			t.Errorf("%v is not a config.Error", err)
		}
	}
}
