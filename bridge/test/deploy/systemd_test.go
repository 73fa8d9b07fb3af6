package deploy_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestSystemdVerifiesTheUnits(t *testing.T) {
	h := newHost(t)
	verify := func(name, unit string) string {
		path := filepath.Join(h.root, name)
		testkit.WriteFile(h.T, path, h.rooted(unit))
		out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", path).CombinedOutput()
		if err != nil || strings.Contains(string(out), name) { // a misspelt key is only a warning
			return string(out) + " "
		}
		return ""
	}
	for _, name := range []string{"ebrgate-tailer.service", "ebrgate-actuator@.service", "ebrgate-serve.service"} {
		unit := testkit.ReadFile(h.T, "systemd/"+name)
		if findings := verify(name, unit); findings != "" {
			t.Errorf("%s: %s", name, findings)
		}
		if verify(name, strings.Replace(unit, "Restart=", "Restrat=", 1)) == "" {
			t.Errorf("%s passes with a misspelt key", name)
		}
	}
	testkit.WriteFile(h.T, h.root+"/etc/passwd", "")
	h.tool("systemd-sysusers", "--dry-run", "--root", h.root, "--inline", strings.TrimSpace(testkit.ReadFile(h.T, "systemd/sysusers.conf")))
}

// hostEnv is /etc/ebrgate/env, filled in for a new sandbox.
func (h host) hostEnv() vars {
	sandbox, env := h.sandbox(), assignments(testkit.ReadFile(h.T, "systemd/env.example"))
	pointAt(sandbox, env)
	for _, secret := range []string{"OGG_PASSWORD", "ORACLE_PASSWORD", "EBRGATE_TARGET_PASSWORD"} {
		testkit.WriteFile(h.T, h.rooted(env[secret+"_FILE"]), sandbox[secret]+"\n")
	}
	return env
}

// startUnit starts a unit's command, as the instance "default" if it is a template.
func (h host) startUnit(name string, hostEnv vars) {
	unit := strings.ReplaceAll(testkit.ReadFile(h.T, "systemd/"+name), "%i", "default")
	if !strings.Contains(unit, "\nEnvironmentFile=/etc/ebrgate/env\n") {
		h.Fatalf("%s does not read /etc/ebrgate/env", name)
	}
	keys := assignments(unit)
	env := assignments(keys["Environment"])
	maps.Copy(env, hostEnv)
	h.start(env, strings.Fields(keys["ExecStart"])...)
}

func TestSystemdSeparateServices(t *testing.T) {
	h := newHost(t)
	env := h.hostEnv()
	h.run(env, "ebrgate", "setup")
	h.startUnit("ebrgate-tailer.service", env)
	h.startUnit("ebrgate-actuator@.service", env)
	h.install(env, "ebrgate")
}

func TestSystemdServe(t *testing.T) {
	h := newHost(t)
	env := h.onLoopback(h.hostEnv(), "EBRGATE_CONSOLE_ADDR")
	delete(env, "NATS_URL")
	h.startUnit("ebrgate-serve.service", env)
	h.waitForFile("/var/lib/ebrgate/bus.json")
	h.run(env, "ebrgate", "setup")
	h.install(env, "ebrgate")
}
