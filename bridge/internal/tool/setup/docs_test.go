package setup_test

import (
	"regexp"
	"testing"

	"github.com/ebrgate/ebrgate/bridge/internal/testkit"
)

func TestTheDocsGatesFilesCanBePlanned(t *testing.T) {
	files := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(testkit.RepoFile(t, "docs/goldengate.md")+testkit.RepoFile(t, "docs/regions.md"), -1)
	testkit.Equal(t, len(files), 3)
	for _, file := range files {
		passesCheck(t, load(t, file[1]))
	}
}
