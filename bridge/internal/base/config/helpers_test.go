package config

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

type vars = map[string]string

// published is the environment of the published pattern's scripts.
var published = vars{
	"OGG_BASE_URL": "https://ogg.example.com/", "OGG_USERNAME": "oggadmin", "OGG_PASSWORD": "hunter2", "OGG_PASSWORD_FILE": "",
	"OGG_VERIFY_TLS": "", "OGG_SOURCE_ALIAS": "srcAtp", "OGG_CHECKPOINT_TABLE": "SRCMIRROR_OCIGGLL.GGCHKPT",
	"SRC_SCHEMA": "SRC_OCIGGLL", "TGT_SCHEMA": "SRCMIRROR_OCIGGLL", "EBR_TABLE": "EBR_ORDER_DEMO", "INSTALL_USER": "EBR_INSTALL_USER",
}

func merged(sets ...vars) vars {
	all := vars{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// load reads a site from variables and, unless it is empty, a gates file.
func load(t testing.TB, file string, sets ...vars) (*Config, error) {
	t.Helper()
	env := NewEnv(merged(sets...))
	if file != "" {
		env = env.WithFile(testkit.TempFile(t, "gates.yaml", file))
	}
	return Load(env)
}

func mustLoad(t *testing.T, file string, sets ...vars) *Config {
	t.Helper()
	c, err := load(t, file, sets...)
	testkit.OK(t, err)
	return c
}

// wantProblems demands one problem for each of want, in order, and starting with it.
func wantProblems(t *testing.T, err error, want ...string) {
	t.Helper()
	problems, ok := errors.AsType[Error](err)
	if !ok && err != nil || len(problems) != len(want) {
		t.Fatalf("got %v\nwant %q", err, want)
	}
	for i, p := range problems {
		if p.File != "" {
			p.File = filepath.Base(p.File)
		}
		if !strings.HasPrefix(p.String(), want[i]) {
			t.Errorf("got  %s\nwant %s", p, want[i])
		}
	}
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error holds a secret: %v", err)
	}
}

// wantEqual leaves out where in a file each setting stood.
func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	skipUnchecked := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".unchecked" }, cmp.Ignore())
	if diff := cmp.Diff(want, got, skipUnchecked); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
