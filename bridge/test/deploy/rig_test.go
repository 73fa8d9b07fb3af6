// Package deploy_test starts the binary with the arguments and environment that
// the delivery files give it. .ci/checks/deploy installs their tools and runs it.
package deploy_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

type vars = map[string]string

// A rig is a directory that stands in for a container's or host's root.
type rig struct {
	*testing.T
	binary string
	root   string
}

func newRig(t *testing.T) rig {
	binary := os.Getenv("EBRGATE_TEST_BINARY")
	if binary == "" {
		t.Skip("run .ci/checks/deploy")
	}
	t.Chdir(testkit.RepoPath("deploy"))
	return rig{t, binary, t.TempDir()}
}

// rooted moves the paths that the delivery files use into the rig.
func (r rig) rooted(s string) string {
	return strings.NewReplacer(
		"/usr/local/bin/ebrgate", r.binary, "/etc/ebrgate", r.root+"/etc/ebrgate", "/var/lib/ebrgate", r.root+"/var/lib/ebrgate",
	).Replace(s)
}

// tool runs an outside program, and returns its stdout.
func (r rig) tool(name string, args ...string) []byte {
	r.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.Context(), name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

func (r rig) command(ctx context.Context, env vars, argv []string) *exec.Cmd {
	// Through env(1), so that "ebrgate" is looked up in the child's PATH.
	cmd := exec.CommandContext(ctx, "env")
	for _, arg := range argv {
		cmd.Args = append(cmd.Args, r.rooted(arg))
	}
	cmd.Env = []string{"PATH=" + filepath.Dir(r.binary) + ":" + os.Getenv("PATH")}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+r.rooted(value))
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	return cmd
}

// run runs a command to its end.
func (r rig) run(env vars, argv ...string) string {
	r.Helper()
	out, err := r.command(r.Context(), env, argv).CombinedOutput()
	if err != nil {
		r.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return string(out)
}

// start runs a service, which must last until the test ends and then exit 0 on SIGTERM.
func (r rig) start(env vars, argv ...string) {
	r.Helper()
	ctx, stop := context.WithCancel(context.Background()) // the test's context would stop all at once
	var log bytes.Buffer
	cmd := r.command(ctx, env, argv)
	cmd.Stdout, cmd.Stderr = &log, &log
	testkit.OK(r.T, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
		if ctx.Err() == nil || !cmd.ProcessState.Success() {
			r.Errorf("%q ended with %v", argv, cmd.ProcessState)
		}
	}()
	r.Cleanup(func() {
		stop()
		if <-ended; r.Failed() {
			r.Logf("%q:\n%s", argv, &log)
		}
	})
}

func (r rig) eventually(try func() error) {
	r.Helper()
	err := try()
	for deadline := time.Now().Add(time.Minute); err != nil && !r.Failed() && time.Now().Before(deadline); err = try() {
		time.Sleep(50 * time.Millisecond)
	}
	testkit.OK(r.T, err)
}

func (r rig) waitForFile(path string) {
	r.Helper()
	r.eventually(func() error {
		_, err := os.Stat(r.rooted(path))
		return err
	})
}

// onLoopback moves a listener to a free loopback port.
func (r rig) onLoopback(env vars, variable string) vars {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(r.T, err)
	defer l.Close()
	env = maps.Clone(env)
	env[variable] = l.Addr().String()
	return env
}

func (r rig) waitForOK(url string) {
	r.Helper()
	client := http.Client{Timeout: 10 * time.Second}
	r.eventually(func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, response.Status)
		}
		return nil
	})
}

const sandboxDir = "/var/lib/ebrgate/sandbox"

// sandbox starts one, and returns the variables of its env file.
func (r rig) sandbox() vars {
	r.start(nil, "ebrgate", "sandbox", "--dir", sandboxDir)
	r.waitForFile(sandboxDir + "/env")
	env := assignments(r.run(nil, "sh", "-c", ". "+sandboxDir+"/env && env"))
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
func (r rig) install(env vars, program ...string) {
	r.Helper()
	cli := func(args ...string) string { return r.run(env, slices.Concat(program, args)...) }
	for id, end := range []string{"rollback", "complete"} {
		cli("mark", "start", "--run", end, "--wait", "--timeout", "1m")
		cli("sandbox", "sql", "--dir", sandboxDir, "--user", "EBR_INSTALL_USER",
			fmt.Sprintf("INSERT INTO SRC_OCIGGLL.EBR_ORDER_DEMO (ORDER_ID, STATUS_TEXT) VALUES (%d, '%s')", id+1, end))
		cli("mark", end, "--run", end, "--wait", "--timeout", "1m")
	}
	rows := cli("sandbox", "sql", "--dir", sandboxDir, "--target", "SELECT STATUS_TEXT FROM SRCMIRROR_OCIGGLL.EBR_ORDER_DEMO")
	if !strings.Contains(rows, "complete") || strings.Contains(rows, "rollback") {
		r.Errorf("the target holds %q", rows)
	}
}
