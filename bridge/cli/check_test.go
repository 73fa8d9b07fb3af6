package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
	"github.com/ebrgate/ebrgate/bridge/internal/core/rules"
	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestCheckCommand(t *testing.T) {
	const app = "EXTRACT APPX\nUSERIDALIAS src\nEXTTRAIL aa\nTABLE A.B;\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"INSX.prm": "EXTRACT INSX\nUSERIDALIAS src\nEXTTRAIL ia\nTABLE A.B, FILTER (@STREQ (@GETENV ('TRANSACTION', 'USERNAME'), 'UPG'));",
		"INSR.prm": "REPLICAT INSR\nUSERIDALIAS tgt\nMAP A.B, TARGET C.B;",
	} {
		testkit.WriteFile(t, filepath.Join(dir, name), text)
	}
	set := []string{"-", filepath.Join(dir, "INSX.prm"), filepath.Join(dir, "INSR.prm")}
	const connector = `{"connector.class": "io.debezium.connector.oracle.OracleConnector", "database.password": "hunter2"}`

	for name, tc := range map[string]struct {
		stdin string
		args  []string
		code  int
		first rules.ID
	}{
		"a warning":       {app + "TRANLOGOPTIONS EXCLUDEUSER UPG", set, exitDone, rules.NoConflictRule},
		"an error":        {app, set, exitFailed, rules.UserNotExcluded},
		"cannot verify":   {app + "OBEY users.inc", set, exitBlocked, rules.Unresolved},
		"a connector":     {connector, []string{"--debezium-version", "3.2", "-"}, exitFailed, "debezium-strategy"},
		"a bad release":   {connector, []string{"--debezium-version", "new", "-"}, exitUsage, ""},
		"a missing file":  {"", []string{filepath.Join(dir, "gone.prm")}, exitUsage, ""},
		"nothing to read": {"", nil, exitUsage, ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(args ...string) string {
				var out strings.Builder
				code := runIn(t.Context(), config.NewEnv(nil), append(args, tc.args...), strings.NewReader(tc.stdin), &out, &out)
				if code != tc.code || strings.Contains(out.String(), "hunter2") {
					t.Fatalf("exit code %d, want %d:\n%s", code, tc.code, &out)
				}
				return out.String()
			}
			text, object := run("check"), run("check", "--json")
			if tc.first == "" {
				return
			}
			var got rules.Report
			if err := json.Unmarshal([]byte(object), &got); err != nil || got.Findings[0].ID != tc.first {
				t.Fatalf("%v: %s", err, object)
			}
			if !strings.Contains(text, got.Findings[0].String()) {
				t.Errorf("the text lacks the first finding:\n%s", text)
			}
		})
	}
}

func TestCheckEscapesHiddenCharactersInJSON(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a\u009b\u202e.prm")
	testkit.WriteFile(t, file, "EXTRACT APPX\nOBEY gone.inc")
	var out strings.Builder
	runIn(t.Context(), config.NewEnv(nil), []string{"check", "--json", file}, nil, &out, t.Output())
	if got := out.String(); strings.ContainsAny(got, "\u009b\u202e") || !strings.Contains(got, `a\u009b\u202e.prm`) {
		t.Errorf("got %+q", got)
	}
}
