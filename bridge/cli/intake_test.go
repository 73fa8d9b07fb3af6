package cli

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/bustest"
)

// endpointShell has the published pattern's variables, a bus and no database.
func endpointShell(t *testing.T) shell {
	return shell{t: t}.with("NATS_URL="+bustest.Start(t).URL, "EBRGATE_MODE=plain", "INSTALL_USER=CREW_INSTALL", "SRC_SCHEMA=CREW", "EBR_TABLE=ROSTER",
		"EBRGATE_INGRESS_ADDR=127.0.0.1:0", "EBRGATE_INGRESS_TOKEN=0123456789abcdef")
}

func TestTailerTakesEventsWithNoDatabase(t *testing.T) {
	var log testkit.Buffer
	endpointShell(t).background(io.MultiWriter(&log, t.Output()), "tailer")
	endpoint := regexp.MustCompile(`http://\S+/events`)
	testkit.Await(t, "the endpoint", func() bool { return endpoint.MatchString(log.String()) })

	request := testkit.Must(http.NewRequest(http.MethodPost, endpoint.FindString(log.String()), strings.NewReader(
		`{"specversion":"1.0","id":"1","source":"/ems","type":"ebrgate.install.started.v1","data":{"gate":"default","run":"R1"}}`)))
	request.Header.Set("Authorization", "Bearer 0123456789abcdef")
	testkit.Equal(t, testkit.Must(testkit.Send(http.DefaultClient, request)).Code, http.StatusAccepted)
}

func TestTailerRefusesAnEndpointThatIsWronglySet(t *testing.T) {
	for want, vars := range map[string][]string{
		"is fenced":                {"EBRGATE_MODE=fenced"},
		"EBRGATE_INGRESS_TOKEN":    {"EBRGATE_INGRESS_TOKEN="},
		"ORACLE_DSN":               {"EBRGATE_MARKERS=package"},
		"set EBRGATE_INGRESS_ADDR": {"EBRGATE_MARKERS=none", "EBRGATE_INGRESS_ADDR="},
	} {
		testkit.Contains(t, endpointShell(t).with(vars...).want(exitUsage, "", "tailer").stderr, want)
	}
}
