package tarski_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheTestsThatTheGuaranteesNameExist(t *testing.T) {
	page, err := os.ReadFile("docs/guarantees.md")
	must(t, err)
	var sources strings.Builder
	must(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			var source []byte
			source, err = os.ReadFile(path)
			sources.Write(source)
		}
		return err
	}))
	// A name in backquotes is whole, and one after -run may be a prefix.
	named := regexp.MustCompile("\\b(Test[A-Z]\\w+)(`?)").FindAllStringSubmatch(string(page), -1)
	if len(named) == 0 {
		t.Fatal("the page names no test")
	}
	for _, name := range named {
		if !strings.Contains(sources.String(), "\nfunc "+name[1]+strings.ReplaceAll(name[2], "`", "(")) {
			t.Errorf("there is no %s", name[1])
		}
	}
}
