package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// DataDir is where `ebrgate serve` keeps its bus. It may not exist yet.
func (e Env) DataDir() (string, error) {
	dir := e.vars.DataDir
	if state := e.lookup("XDG_STATE_HOME"); state != "" {
		dir = dir.orText(filepath.Join(state, "ebrgate"))
	}
	if home := e.lookup("HOME"); home != "" {
		dir = dir.orText(filepath.Join(home, ".local", "state", "ebrgate"))
	}
	r := &reader{}
	r.require(dir, "a directory for the bus's files")
	return dir.text, r.err()
}

const announcementFile = "bus.json"

type announcement struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// AnnounceBus tells the other commands, through a file in dir that only its
// owner can read, where the embedded bus is. withdraw removes the file.
func AnnounceBus(dir, url string, token Secret) (withdraw func() error, err error) {
	path := filepath.Join(dir, announcementFile)
	text, _ := json.Marshal(announcement{url, token.Reveal()}) // two strings
	_ = os.Remove(path)                                        // or a stale file would pass its permissions on
	if err := renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(dir)); err != nil {
		return nil, fmt.Errorf("announce the bus: %w", err)
	}
	return func() error { return os.Remove(path) }, nil
}

func (e Env) announcedBus() (NATS, error) {
	r, at := &reader{}, e.vars.NATSURL.place()
	dir, err := e.DataDir()
	if err != nil {
		r.require(at, "the NATS server, or set EBRGATE_DATA_DIR to that of a running `ebrgate serve`")
		return NATS{}, r.err()
	}
	var a announcement
	path := filepath.Join(dir, announcementFile)
	switch text, err := readText(path, maxSecretSize); {
	case errors.Is(err, fs.ErrNotExist):
		r.fail(at, "is not set, and no `ebrgate serve` is running in %s; give the NATS server, start `ebrgate serve`, or set EBRGATE_DATA_DIR to that of one that runs", dir)
	case err != nil:
		r.fail(at, "is not set, and %s cannot be read: %v; run as the user that runs `ebrgate serve`", path, err)
	case json.Unmarshal([]byte(text), &a) != nil || a.URL == "":
		r.fail(at, "is not set, and %s is damaged; restart `ebrgate serve`", path)
	}
	return NATS{URL: NewSecret(a.URL), Token: NewSecret(a.Token)}, r.err()
}
