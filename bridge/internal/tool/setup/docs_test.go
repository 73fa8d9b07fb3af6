package setup_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func page(t *testing.T, name string) string {
	text, err := os.ReadFile("../../../../docs/" + name)
	ok(t, err)
	return string(text)
}

func TestTheDocsShowTheFilesThatSetupWrites(t *testing.T) {
	for _, p := range plan(t, load(t, "")).Processes() {
		says(t, page(t, "goldengate.md"), "```\n"+strings.Join(p.Config, "\n")+"\n```")
	}
}

func TestTheDocsGatesFilesCanBePlanned(t *testing.T) {
	files := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(page(t, "goldengate.md")+page(t, "regions.md"), -1)
	equal(t, len(files), 3)
	for _, file := range files {
		passesCheck(t, load(t, file[1]))
	}
}
