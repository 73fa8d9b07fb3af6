package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/gate"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit/rig"
	"github.com/ebrgate/ebrgate/gg/sim"
)

// onRead is input that calls a function once a command has begun to read it.
type onRead func()

func (c onRead) Read(p []byte) (int, error) {
	c()
	return copy(p, "go\n"), io.EOF
}

// installing makes the installer's change while the next command runs.
func (sh shell) installing(text string) shell {
	sh.stdin = onRead(func() {
		if err := sh.DB.Session(sim.InstallUser).Exec("UPDATE "+sim.SourceTable+" SET STATUS_TEXT = ?", text); err != nil {
			sh.t.Error(err)
		}
	})
	return sh
}

func TestRunEndsByTheCommandsStatus(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := servedShell(t, mode, "EBRGATE_LEFTOVERS=keep")
		sh.write(sim.AppUser, "old")
		got := sh.installing("kept").want(exitDone, "released at deployment default",
			"run", "--run", "A", "--cleanup", "echo cleaned", "--", "sh", "-c", `cat; echo "$1"; echo oops >&2`, "sh", "--run")
		if got.stdout != "go\n--run\n" || !strings.Contains(got.stderr, "held at deployment default\noops\n") {
			t.Errorf("got %+v", got)
		}
		sh.wantTarget("1=kept")

		sh.installing("dropped").want(42, "cleaned\nebrgate: run B: rollback marked",
			"run", "--run", "B", "--cleanup", "echo cleaned >&2", "--", "sh", "-c", "read x; exit 42")
		sh.want(exitDone, "B discarded", "status")
		sh.wantTarget("1=kept")

		sh.want(1, "stays held", "run", "--run", "C", "--cleanup", "exit 9", "--", "false")
		sh.mark(exitDone, "held", "start", "C")
	})
}

func TestRunStartsNothingUnlessTheGateIsHeld(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := newShell(t, mode)
		file := filepath.Join(t.TempDir(), "ran")
		sh.want(exitDone, "", "setup")
		sh.Await("a time-out", func() bool {
			got := sh.do("run", "--run", "A", "--timeout", "200ms", "--", "touch", file)
			return got.code == exitWaiting && strings.Contains(got.stderr, "ebrgate mark rollback --gate default --run A")
		})
		testkit.OK(t, sh.Deployment.Process("EBRINSX").Stop())
		sh.background(t.Output(), "tailer")
		sh.background(t.Output(), "actuator")
		sh.want(exitBlocked, "not-capturing", "run", "--run", "A", "--", "touch", file)
		testkit.OK(t, sh.Deployment.Process("EBRINSX").Start())
		sh.want(exitDone, "released", "run", "--run", "A", "--", "true")
		sh.want(exitBlocked, "was not started", "run", "--run", "A", "--", "touch", file)
		if _, err := os.Stat(file); err == nil {
			t.Error("the command ran")
		}
	})
}

// It is not parallel, since the wrapper is this process.
func TestRunPassesSignalsOn(t *testing.T) {
	sh := servedShell(t, gate.Fenced)
	waits := fmt.Sprint("kill -TERM ", os.Getpid()) + `; for i in $(seq 600); do sleep 0.1; done`
	sh.want(7, "run A: discarded", "run", "--run", "A", "--", "sh", "-c", `trap "exit 7" TERM; `+waits)
	sh.want(128+15, "run B: discarded", "run", "--run", "B", "--", "sh", "-c", waits)

	garbage := filepath.Join(t.TempDir(), "garbage")
	testkit.OK(t, os.WriteFile(garbage, []byte{0}, 0o700))
	sh.want(126, "run C: discarded", "run", "--run", "C", "--", garbage)
	testkit.OK(t, os.WriteFile(garbage, []byte("#!/bin/sh\r\ntrue\r\n"), 0o700))
	sh.want(126, "no Windows line ends", "run", "--run", "D", "--", garbage)
}

// meanwhile runs another command while the next one's installer is reading its input.
func (sh shell) meanwhile(result *commandResult, args ...string) shell {
	other := sh
	sh.stdin = onRead(func() { *result = other.do(args...) })
	return sh
}

func TestRunIsNotEndedUnderItsInstallerUnnoticed(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := servedShell(t, mode)
		var other commandResult
		sh.meanwhile(&other, "run", "--run", "A", "--", "echo", "ran").want(exitDone, "released", "run", "--run", "A", "--", "cat")
		if other.code != exitBlocked || other.stdout != "" || !strings.Contains(other.stderr, "another `ebrgate run`") {
			t.Errorf("a second wrapper of the run: %+v", other)
		}
		sh.meanwhile(&other, "mark", "complete", "--run", "B", "--wait").
			want(exitFailed, "someone else completed run B", "run", "--run", "B", "--", "cat")
	})
}

// The wrapper is a process of its own here, as only its real stderr raises SIGPIPE.
func TestRunOutlastsTheReaderOfItsOutput(t *testing.T) {
	const script = "WRAPPED_SCRIPT"
	if os.Getenv(script) != "" {
		os.Exit(runIn(t.Context(), config.ProcessEnv(), []string{"run", "--run", "A", "--", "sh", "-c", os.Getenv(script)}, nil, os.Stdout, os.Stderr))
	}
	t.Parallel()
	sh := servedShell(t, gate.Fenced)
	reader, writer, err := os.Pipe()
	testkit.OK(t, err)
	defer writer.Close()
	testkit.OK(t, reader.Close())
	wrapper := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	wrapper.Env, wrapper.Stderr = append(testkit.Environ(sh.Env()), "PATH="+os.Getenv("PATH"), script+"=exit 7"), writer
	if err := wrapper.Run(); wrapper.ProcessState.ExitCode() != 7 {
		t.Errorf("got %v, want the command's status", err)
	}
	sh.want(exitDone, "A discarded", "status")
}

func TestASiteWithTheFirstPackageGoesOnAndUpgradesInPlace(t *testing.T) {
	t.Parallel()
	sh := newShell(t, gate.Fenced).with("EBRGATE_CONFLICT=stop")
	testkit.OK(t, sh.DB.UseFirstPackage())
	sh.want(exitDone, "", "setup")
	sh.background(t.Output(), "tailer")
	sh.background(t.Output(), "actuator")
	sh.write(sim.AppUser, "old")

	sh.installing("first").want(exitDone, "released", "run", "--run", "A", "--", "cat")
	sh.want(exitDone, "0 broken, 0 not tested", "drill")
	sh.mark(exitDone, "held", "start", "B")
	sh.mark(exitDone, "discarded", "rollback", "B")
	sh.want(exitDone, "", "check")
	sh.want(exitFailed, "install.sql again", "run", "--run", "C", "--note", "CHG-1", "--", "true")
	sh.want(exitFailed, "install.sql again", "mark", "start", "--run", "C", "--resume", "B")

	testkit.OK(t, sh.DB.UpgradePackage()) // under the running tailer and Extract
	sh.installing("second").want(exitDone, "left on the source was not carried over", "run", "--run", "C", "--note", "CHG-1", "--resume", "B", "--", "cat")
	sh.wantTarget("1=second")
	testkit.Contains(t, sh.want(exitDone, "", "history", "--json").stdout, `"startedBy":"EBRGATE_BRIDGE","endedBy":"EBRGATE_BRIDGE","note":"CHG-1","resumes":"B"`)
}

func TestANoteReachesTheOutcomes(t *testing.T) {
	rig.InBothModes(t, func(t *testing.T, mode gate.Mode) {
		sh := servedShell(t, mode)
		sh.want(exitDone, "released", "run", "--run", "A", "--note", "it's CHG-1", "--", "true")
		sh.want(exitDone, "held", "mark", "start", "--run", "B", "--note", "CHG-2", "--wait")
		sh.mark(exitDone, "discarded", "rollback", "B")
		testkit.Contains(t, sh.want(exitDone, "", "history").stdout, "note: it's CHG-1", "note: CHG-2")

		sh.want(exitUsage, "control character", "mark", "start", "--run", "C", "--note", "a\nb")
		sh.want(exitUsage, "start only", "mark", "complete", "--run", "C", "--note", "late")
		sh.want(exitUsage, "--spare", "run", "--run", "C", "--spare", "/usr/bin/ssh-agent", "--", "true")
		sh.want(exitUsage, "--pass-env", "run", "--run", "C", "--pass-env", "A=b", "--", "true")
		if mode == gate.Plain {
			sh.want(exitUsage, "needs a fenced gate", "run", "--run", "C", "--resume", "B", "--", "true")
		} else {
			sh.want(exitBlocked, `no rolled-back run "A"`, "run", "--run", "C", "--resume", "A", "--", "true")
		}
	})
}
