package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const root = "../.."

func TestTheReferencesAreUpToDate(t *testing.T) {
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(root, folder, name)); string(got) != want {
			t.Errorf("%s/%s is stale: run `go run ./scripts/reference`", folder, name)
		}
	}
}

var (
	fenced  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
)

func prose(name string) (string, error) {
	text, err := os.ReadFile(name)
	return fenced.ReplaceAllString(string(text), ""), err
}

func anchors(text string) (all []string) {
	seen := map[string]int{}
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		name := anchor(markdownLink.ReplaceAllString(h[1], ""))
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		all = append(all, name)
	}
	return all
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(name) != ".md" {
			return err
		}
		text, err := prose(name)
		for _, link := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			if strings.Contains(link[1], ":") {
				continue
			}
			checked++
			file, fragment, _ := strings.Cut(link[1], "#")
			target := filepath.Join(filepath.Dir(name), file)
			if file == "" {
				target = name
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", name, link[1])
			} else if linked, _ := prose(target); fragment != "" && !slices.Contains(anchors(linked), fragment) {
				t.Errorf("%s links to %s, which has no such heading", name, link[1])
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d links: %v", checked, err)
	}
}
