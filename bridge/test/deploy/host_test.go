// Package deploy_test starts the binary with the arguments and environment that
// the delivery files give it. .ci/checks/deploy installs their tools and runs it.
package deploy_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
)

type vars = map[string]string

// A host is a directory that stands in for a container's or host's root.
type host struct {
	*testing.T
	binary string
	root   string
}

func TestMain(m *testing.M) { rig.Main(m) }

func newHost(t *testing.T) host {
	if os.Getenv("EBRGATE_TEST_DEPLOY") == "" {
		t.Skip("run .ci/checks/deploy")
	}
	t.Chdir(testkit.RepoPath("deploy"))
	return host{t, testkit.Must(rig.Binary()), t.TempDir()}
}

// rooted moves the paths that the delivery files use under the host's root.
func (h host) rooted(s string) string {
	return strings.NewReplacer(
		"/usr/local/bin/ebrgate", h.binary, "/etc/ebrgate", h.root+"/etc/ebrgate", "/var/lib/ebrgate", h.root+"/var/lib/ebrgate",
	).Replace(s)
}

// tool runs an outside program, and returns its stdout.
func (h host) tool(name string, args ...string) []byte {
	h.Helper()
	return []byte(testkit.Start(h.T, exec.Command(name, args...)).Exits(0).Stdout())
}

func (h host) command(env vars, argv []string) *exec.Cmd {
	// Through env(1), so that "ebrgate" is looked up in the child's PATH.
	cmd := exec.Command("env")
	for _, arg := range argv {
		cmd.Args = append(cmd.Args, h.rooted(arg))
	}
	cmd.Env = []string{"PATH=" + filepath.Dir(h.binary) + ":" + os.Getenv("PATH")}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+h.rooted(value))
	}
	return cmd
}

// run runs a command that has to succeed, and returns its stdout.
func (h host) run(env vars, argv ...string) string {
	h.Helper()
	return testkit.Start(h.T, h.command(env, argv)).Exits(0).Stdout()
}

// start runs a service, which must last until the test ends and then exit 0 on SIGTERM.
func (h host) start(env vars, argv ...string) {
	h.Helper()
	p := testkit.Start(h.T, h.command(env, argv))
	h.Cleanup(func() {
		if !p.Running() {
			h.Errorf("%s has exited by itself", p)
		}
		if p.Terminate(); h.Failed() {
			h.Logf("%s:\n%s%s", p, p.Stdout(), p.Log())
		}
	})
}

func (h host) waitForFile(path string) {
	h.Helper()
	testkit.Eventually(h.T, func() error {
		_, err := os.Stat(h.rooted(path))
		return err
	})
}

// onLoopback moves a listener to a free loopback port.
func (h host) onLoopback(env vars, variable string) vars {
	l := testkit.Listen(h.T)
	defer l.Close()
	return testkit.Env(env, variable+"="+l.Addr().String())
}

func (h host) waitForOK(url string) {
	h.Helper()
	testkit.Eventually(h.T, func() error {
		response, err := testkit.Get(url)
		if err == nil && response.Code != http.StatusOK {
			return fmt.Errorf("%s answers %d", url, response.Code)
		}
		return err
	})
}

const sandboxDir = "/var/lib/ebrgate/sandbox"

// sandbox starts one, and returns the variables of its env file.
func (h host) sandbox() vars {
	h.start(nil, "ebrgate", "sandbox", "--dir", sandboxDir)
	h.waitForFile(sandboxDir + "/env")
	env := assignments(h.run(nil, "sh", "-c", ". "+sandboxDir+"/env && env"))
	delete(env, "PATH")
	return env
}

func assignments(text string) vars {
	env := vars{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
			env[name] = value
		}
	}
	return env
}

// pointAt gives the variables that an example sets the sandbox's values, and
// adds none: what an example lacks must be missed.
func pointAt(sandbox, example vars) {
	for name := range example {
		if value := sandbox[name]; value != "" {
			example[name] = value
		}
	}
}

// install plays a rolled-back and a completed install through the running
// services, and judges by the target's rows.
func (h host) install(env vars, program ...string) {
	h.Helper()
	cli := func(args ...string) string { return h.run(env, slices.Concat(program, args)...) }
	for id, end := range []string{"rollback", "complete"} {
		cli("mark", "start", "--run", end, "--wait", "--timeout", "1m")
		cli("sandbox", "sql", "--dir", sandboxDir, "--user", "EBR_INSTALL_USER",
			fmt.Sprintf("INSERT INTO SRC_OCIGGLL.EBR_ORDER_DEMO (ORDER_ID, STATUS_TEXT) VALUES (%d, '%s')", id+1, end))
		ended := cli("mark", end, "--run", end, "--wait", "--timeout", "1m")
		if end == "rollback" {
			cli("resolve", "keep", "--reason", "as in the published pattern", "--yes")
		} else { // only an actuator that has both database logins can say so
			testkit.Contains(h.T, ended, "the run's rows agree")
		}
	}
	rows := cli("sandbox", "sql", "--dir", sandboxDir, "--target", "SELECT STATUS_TEXT FROM SRCMIRROR_OCIGGLL.EBR_ORDER_DEMO")
	if !strings.Contains(rows, "complete") || strings.Contains(rows, "rollback") {
		h.Errorf("the target holds %q", rows)
	}
}
