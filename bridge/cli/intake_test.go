package cli

import (
	"bufio"
	"context"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
)

// endpointSite is the published pattern's environment, with no database.
func endpointSite(t *testing.T, more map[string]string) config.Env {
	vars := map[string]string{
		"NATS_URL": bustest.Start(t).URL, "EBRGATE_MODE": "plain", "INSTALL_USER": "CREW_INSTALL", "SRC_SCHEMA": "CREW", "EBR_TABLE": "ROSTER",
		"EBRGATE_INGRESS_ADDR": "127.0.0.1:0", "EBRGATE_INGRESS_TOKEN": "0123456789abcdef",
	}
	maps.Copy(vars, more)
	return config.NewEnv(vars)
}

func TestTailerTakesEventsWithNoDatabase(t *testing.T) {
	env := endpointSite(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	logs, stderr := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stderr.Close()
		exit <- runIn(ctx, env, []string{"tailer"}, nil, io.Discard, stderr)
	}()
	url, endpoint := "", regexp.MustCompile(`http://\S+/events`)
	for lines := bufio.NewScanner(logs); url == "" && lines.Scan(); {
		t.Log(lines.Text())
		url = endpoint.FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()

	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(
		`{"specversion":"1.0","id":"1","source":"/ems","type":"ebrgate.install.started.v1","data":{"gate":"default","run":"R1"}}`))
	request.Header.Set("Authorization", "Bearer 0123456789abcdef")
	response, err := http.DefaultClient.Do(request)
	testkit.OK(t, err)
	response.Body.Close()
	stop()
	if code := <-exit; response.StatusCode != http.StatusAccepted || code != 0 {
		t.Errorf("got %s and exit code %d", response.Status, code)
	}
}

func TestTailerRefusesAnEndpointThatIsWronglySet(t *testing.T) {
	for want, vars := range map[string]map[string]string{
		"is fenced":                {"EBRGATE_MODE": "fenced"},
		"EBRGATE_INGRESS_TOKEN":    {"EBRGATE_INGRESS_TOKEN": ""},
		"ORACLE_DSN":               {"EBRGATE_MARKERS": "package"},
		"set EBRGATE_INGRESS_ADDR": {"EBRGATE_MARKERS": "none", "EBRGATE_INGRESS_ADDR": ""},
	} {
		var stderr strings.Builder
		if code := runIn(t.Context(), endpointSite(t, vars), []string{"tailer"}, nil, io.Discard, &stderr); code != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%v: exit code %d, %s", vars, code, &stderr)
		}
	}
}
