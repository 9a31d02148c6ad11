package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
)

type documented struct {
	line  int
	files app.Files
}

// appsIn returns the apps on a page. A "toml app" block starts one, and a "dh app" block that
// follows it in the same section joins it. One that names a file, as "python mappings/NAME.star"
// does, joins the latest.
func appsIn(page string) []documented {
	var apps []documented
	var info, block string
	fenced, joinable, n := false, false, 0
	for line := range strings.Lines(page) {
		n++
		rest, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && !fenced:
			fenced, info, block = true, rest, ""
			if info == "toml app" || info == "dh app" && !joinable {
				apps = append(apps, documented{n, app.Files{}})
			}
		case fence:
			fenced = false
			switch _, name, _ := strings.Cut(info, " "); {
			case info == "toml app":
				apps[len(apps)-1].files["tarski.toml"], joinable = []byte(block), true
			case info == "dh app":
				apps[len(apps)-1].files["ontology/rules.dh"], joinable = []byte(block), false
			case strings.Contains(name, "/"):
				apps[len(apps)-1].files[name] = []byte(block)
			}
		case fenced:
			block += line
		case strings.HasPrefix(line, "#"):
			joinable = false
		}
	}
	return apps
}

func TestAppsInTheDocsLoad(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	count := 0
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, a := range appsIn(string(text)) {
			count++
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(page), a.line), func(t *testing.T) { load(t, a.files) })
		}
	}
	if count == 0 {
		t.Error("found no apps")
	}
}
