package gg

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/ebrgate/ebrgate/gg/prm"
)

// An ObeyedFile is a file that a process reads through OBEY or INCLUDE. It may hold a password.
type ObeyedFile struct {
	Text []byte
	Err  error // why it cannot be read
}

// Parameters parses the parameter file with the files that it obeys.
func (d Definition) Parameters() (*prm.File, error) {
	return prm.ParseLines(d.Name, d.Config, func(_, name string) (string, []byte, error) {
		name = inConfigDirectory(name)
		file, ok := d.Obeyed[name]
		if !ok {
			return "", nil, fs.ErrNotExist
		}
		return name, file.Text, file.Err
	})
}

// inConfigDirectory drops the old name of the configuration directory. Any other
// directory stays, since a file of the same name there is another file.
func inConfigDirectory(name string) string { return strings.TrimPrefix(path.Clean(name), "dirprm/") }

// readObeyedFiles reads the files that a parameter file obeys. Its error is a
// transient failure; a permanent one is kept with its file.
func (c *Client) readObeyedFiles(ctx context.Context, d Definition) (files map[string]ObeyedFile, transient error) {
	if text := strings.ToUpper(strings.Join(d.Config, "\n")); !strings.Contains(text, "OBEY") && !strings.Contains(text, "INCLUDE") {
		return nil, nil
	}
	files = map[string]ObeyedFile{}
	// Whoever asks for the Parameters is told of a cycle or a limit.
	_, _ = prm.ParseLines(d.Name, d.Config, func(_, name string) (string, []byte, error) {
		name = inConfigDirectory(name)
		if _, ok := files[name]; !ok && transient == nil {
			lines, err := c.File(ctx, name)
			if files[name] = (ObeyedFile{[]byte(strings.Join(lines, "\n")), err}); inconclusive(err) {
				transient = err
			}
		}
		return name, files[name].Text, files[name].Err
	})
	return files, transient
}
