package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on what is read.
const (
	maxFileSize   = 1 << 20
	maxSecretSize = 64 << 10
)

// readText reads a file of at most limit bytes. Its errors leave out the path.
func readText(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer f.Close()
	limited := &io.LimitedReader{R: f, N: limit + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if limited.N == 0 {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return string(text), withoutPath(err)
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
