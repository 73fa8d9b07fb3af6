package home_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/ebrgate/ebrgate/bridge/internal/base/bus"
	"github.com/ebrgate/ebrgate/bridge/internal/base/bus/home"
	"github.com/ebrgate/ebrgate/bridge/internal/base/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func announced(dir string) (bus.Options, error) {
	o, err := config.NewEnv(map[string]string{"EBRGATE_DATA_DIR": dir}).NATS()
	o.Log = slog.New(slog.DiscardHandler)
	return o, err
}

func TestOnlyTheDirectorysOwnerGetsIn(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	server := must(home.Open(dir))
	defer server.Close()
	if _, err := nats.Connect(server.URL()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token: %v", err)
	}
	if _, err := home.Open(dir); err == nil || !strings.Contains(err.Error(), "another `ebrgate serve`") {
		t.Errorf("a second server: %v", err)
	}
	must(bus.Connect(must(announced(dir)))).Close()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %s", path, mode)
		}
		return nil
	})
}

func TestARestartKeepsTheStreams(t *testing.T) {
	dir := t.TempDir()
	server := must(home.Open(dir))
	first := must(announced(dir))
	b := must(bus.Connect(first))
	must(b.CreateStreams(t.Context(), 1))
	b.Close()
	server.Close()
	if _, err := announced(dir); err == nil {
		t.Error("a stopped bus is still announced")
	}

	reopen := func() *home.Bus {
		server := must(home.Open(dir))
		b := must(bus.Connect(must(announced(dir))))
		defer b.Close()
		if err := b.Verify(t.Context()); err != nil {
			t.Error(err)
		}
		return server
	}
	if server = reopen(); server.URL() == first.URL { // unless another test has taken the port
		must(bus.Connect(first)).Close()
	}
	server.Close()

	if squatter, err := net.Listen("tcp", strings.TrimPrefix(server.URL(), "nats://")); err == nil {
		defer squatter.Close()
	}
	server = reopen()
	defer server.Close()
	first.URL = server.URL()
	if _, err := bus.Connect(first); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("the old token at a new port: %v", err)
	}
}
