package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

// A commandResult is how one command ended.
type commandResult struct {
	code           int
	stdout, stderr string
}

// runCommand runs the program in this process, with only the given variables.
func runCommand(t *testing.T, env map[string]string, args ...string) commandResult {
	return shell{t: t, env: env}.typing("").do(args...)
}

func TestBadUsageIsExitTwo(t *testing.T) {
	for want, args := range map[string][]string{
		"Did you mean this?\n\tsettings":       {"setings"},
		"unknown flag: --nope":                 {"--nope"},
		"See 'ebrgate settings --help'":        {"settings", "extra"},
		"flag needs an argument":               {"settings", "--config"},
		"--config: cannot read absent.yaml":    {"--config", "absent.yaml", "settings"},
		`unknown command "csh"`:                {"completion", "csh"},
		"completion needs a subcommand":        {"completion"},
		`unknown command "nope" for "ebrgate"`: {"help", "nope"},
	} {
		if got := runCommand(t, nil, args...); got.code != exitUsage || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%q: got %+v, want %q", args, got, want)
		}
	}
	if got := runCommand(t, map[string]string{"EBRGATE_LOG_LEVEL": "loud"}, "settings"); got.code != exitUsage {
		t.Errorf("got %+v", got)
	}
}

func TestHelpVersionAndCompletionNeedNoSettings(t *testing.T) {
	for want, args := range map[string][]string{
		"Available Commands:": nil,
		"Examples:":           {"help", "settings"},
		" go1.":               {"--version"},
		"__start_ebrgate":     {"completion", "bash"},
		"settings\t":          {"__complete", "sett"},
	} {
		got := runCommand(t, map[string]string{"EBRGATE_CONFIG": "absent.yaml"}, args...)
		if got.code != exitDone || !strings.Contains(got.stdout, want) {
			t.Errorf("%q: got %+v, want %q", args, got, want)
		}
	}
}

func TestExitCodes(t *testing.T) {
	for _, c := range []struct {
		err    error
		code   int
		stderr string
	}{
		{nil, 0, ""},
		{errors.New("broke"), 1, "ebrgate: broke\n"},
		{fmt.Errorf("load: %w", config.Error{{Setting: "A", Message: "is wrong"}}), 2, "ebrgate: load: A: is wrong\n"},
		{fmt.Errorf("mark: %w", exitWith(exitBlocked, errors.New("blocked"))), 3, "ebrgate: mark: blocked\n"},
		{exitWith(exitWaiting, nil), 4, ""},
	} {
		var stderr strings.Builder
		if code := reportExit(c.err, &stderr); code != c.code || stderr.String() != c.stderr {
			t.Errorf("%v: got %d and %q", c.err, code, &stderr)
		}
	}
}

func TestSettingsCommand(t *testing.T) {
	file := filepath.Join(t.TempDir(), "gates.yaml")
	gates := "gates: {crew: {user: crew_install, tables: [crew.*], conflict: {newest: updated_at}}}"
	testkit.WriteFile(t, file, gates)
	got := runCommand(t, map[string]string{"EBRGATE_CONFIG": "overridden.yaml", "EBRGATE_MOD": "plain"}, "settings", "--config", file)
	want := `app path of source default
  from default  Extract EBRAPPX, trail ea
  to default    Replicat EBRAPPR
  table         CREW.* to CREW
gate crew
  mode          fenced
  markers       package
  user          CREW_INSTALL
  from default  Extract EBRINSX, trail ei
  to default    Replicat EBRINSR
  table         CREW.* to CREW, on conflict newest: UPDATED_AT
`
	if got.code != exitDone || got.stdout != want || !strings.Contains(got.stderr, "did you mean EBRGATE_MODE?") {
		t.Errorf("got %+v", got)
	}
}
