package terminal_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"github.com/ebrgate/ebrgate/bridge/internal/base/terminal"
)

var awkward = []string{
	"", "RUN_001", "it's", "a b", "$(id) `id` ; * ~ \\ \"", "größe 日本", "=x", "-n", "'''",
	"red\x1b[31m", "one\ntwo\r", "rtl\u202eltr", "c1\u009b2J", "tag\U000e0041", "zero\u200b'width",
}

func visible(t *testing.T, s string) {
	t.Helper()
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		t.Errorf("%q holds a hidden character", s)
	}
}

func TestText(t *testing.T) {
	for _, s := range awkward {
		visible(t, terminal.Text(s))
	}
	if got := terminal.Text("größe\x1b[0m\u202e\n"); got != `größe\x1b[0m\u202e\n` {
		t.Errorf("got %s", got)
	}
	if got := terminal.Lines("a\n\tb\r"); got != "a\n\tb\\r" {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeepsItsValue(t *testing.T) {
	for _, want := range awkward {
		encoded, _ := json.Marshal(want)
		safe := terminal.JSON(encoded)
		visible(t, safe)
		var got string
		if err := json.Unmarshal([]byte(safe), &got); err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", safe, got, err, want)
		}
	}
}

func TestAShellReadsBackWhatWasQuoted(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	script := `printf '%s\0'`
	for _, s := range awkward {
		script += " " + terminal.Quote(s)
	}
	visible(t, script)
	out, err := exec.Command(bash, "-c", script).Output()
	if want := strings.Join(awkward, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
