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
	r := newRig(t)
	verify := func(name, unit string) string {
		path := filepath.Join(r.root, name)
		testkit.WriteFile(r.T, path, r.rooted(unit))
		out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", path).CombinedOutput()
		if err != nil || strings.Contains(string(out), name) { // a misspelt key is only a warning
			return string(out) + " "
		}
		return ""
	}
	for _, name := range []string{"ebrgate-tailer.service", "ebrgate-actuator@.service", "ebrgate-serve.service"} {
		unit := testkit.ReadFile(r.T, "systemd/"+name)
		if findings := verify(name, unit); findings != "" {
			t.Errorf("%s: %s", name, findings)
		}
		if verify(name, strings.Replace(unit, "Restart=", "Restrat=", 1)) == "" {
			t.Errorf("%s passes with a misspelt key", name)
		}
	}
	testkit.WriteFile(r.T, r.root+"/etc/passwd", "")
	r.tool("systemd-sysusers", "--dry-run", "--root", r.root, "--inline", strings.TrimSpace(testkit.ReadFile(r.T, "systemd/sysusers.conf")))
}

// hostEnv is /etc/ebrgate/env, filled in for a new sandbox.
func (r rig) hostEnv() vars {
	sandbox, env := r.sandbox(), assignments(testkit.ReadFile(r.T, "systemd/env.example"))
	pointAt(sandbox, env)
	for _, secret := range []string{"OGG_PASSWORD", "ORACLE_PASSWORD"} {
		testkit.WriteFile(r.T, r.rooted(env[secret+"_FILE"]), sandbox[secret]+"\n")
	}
	return env
}

// startUnit starts a unit's command, as the instance "default" if it is a template.
func (r rig) startUnit(name string, host vars) {
	unit := strings.ReplaceAll(testkit.ReadFile(r.T, "systemd/"+name), "%i", "default")
	if !strings.Contains(unit, "\nEnvironmentFile=/etc/ebrgate/env\n") {
		r.Fatalf("%s does not read /etc/ebrgate/env", name)
	}
	keys := assignments(unit)
	env := assignments(keys["Environment"])
	maps.Copy(env, host)
	r.start(env, strings.Fields(keys["ExecStart"])...)
}

func TestSystemdSeparateServices(t *testing.T) {
	r := newRig(t)
	env := r.hostEnv()
	r.run(env, "ebrgate", "setup")
	r.startUnit("ebrgate-tailer.service", env)
	r.startUnit("ebrgate-actuator@.service", env)
	r.install(env, "ebrgate")
}

func TestSystemdServe(t *testing.T) {
	r := newRig(t)
	env := r.onLoopback(r.hostEnv(), "EBRGATE_CONSOLE_ADDR")
	delete(env, "NATS_URL")
	r.startUnit("ebrgate-serve.service", env)
	r.waitForFile("/var/lib/ebrgate/bus.json")
	r.run(env, "ebrgate", "setup")
	r.install(env, "ebrgate")
}
