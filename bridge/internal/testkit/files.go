package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// root is found before any test can change the directory.
var root = findRoot(Must(os.Getwd()))

func findRoot(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "ebrgate")); err == nil {
			return dir
		}
	}
	panic("the test does not run inside the repository")
}

// RepoPath is the absolute path of a file of the repository, such as "docs/settings.md".
func RepoPath(name string) string { return filepath.Join(root, name) }

// RepoFile is the text of a file of the repository.
func RepoFile(t testing.TB, name string) string {
	t.Helper()
	return ReadFile(t, RepoPath(name))
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	OK(t, err)
	return string(text)
}

// WriteFile writes a file, with any directory that it lacks, and returns its path.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
	OK(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// TempFile writes a file in a new temporary directory, and returns its path.
func TempFile(t testing.TB, name, text string) string {
	t.Helper()
	return WriteFile(t, filepath.Join(t.TempDir(), name), text)
}
