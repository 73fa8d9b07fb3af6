package deploy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

type composeService struct {
	Entrypoint, Command []string
	Environment         vars
	NetworkMode         string `json:"network_mode"`
	Healthcheck         struct{ Test []string }
	Ports               []struct{ Target int }
}

func (s composeService) program() []string {
	if s.Entrypoint == nil {
		return []string{"ebrgate"} // the image's
	}
	program := slices.Clone(s.Entrypoint)
	for i := range program {
		program[i] = strings.ReplaceAll(program[i], "$$", "$")
	}
	return program
}

func (s composeService) argv() []string { return slices.Concat(s.program(), s.Command) }

func TestCompose(t *testing.T) {
	h := newHost(t)
	var file struct{ Services map[string]composeService }
	testkit.OK(h.T, json.Unmarshal(h.tool("docker-compose", "-f", "compose/compose.yaml", "--profile", "cli", "config", "--format", "json"), &file))
	for name, s := range file.Services {
		if name != "sandbox" && s.NetworkMode != "service:sandbox" {
			t.Errorf("%s cannot reach the sandbox's loopback", name)
		}
	}

	sandbox := file.Services["sandbox"]
	h.start(sandbox.Environment, sandbox.argv()...)
	testkit.Eventually(h.T, func() error { return h.command(nil, sandbox.Healthcheck.Test[1:]).Run() })
	h.run(file.Services["setup"].Environment, file.Services["setup"].argv()...)
	for _, name := range []string{"tailer", "actuator"} {
		h.start(file.Services[name].Environment, file.Services[name].argv()...)
	}
	cli := file.Services["cli"]
	h.install(cli.Environment, cli.program()...)
	h.run(cli.Environment, cli.argv()...)

	const addr = "EBRGATE_CONSOLE_ADDR"
	console := file.Services["console"]
	if console.Environment[addr] != fmt.Sprintf(":%d", sandbox.Ports[0].Target) {
		t.Errorf("the console listens on %s, which is not published", console.Environment[addr])
	}
	env := h.onLoopback(console.Environment, addr)
	h.start(env, console.argv()...)
	h.waitForOK("http://ebrgate:" + env["EBRGATE_CONSOLE_PASSWORD"] + "@" + env[addr] + "/")
}
