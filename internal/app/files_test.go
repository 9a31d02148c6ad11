package app_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag"
)

func TestDigestIsTheSameHoweverFilesWereSaved(t *testing.T) {
	clean := read(t, "testdata/refunds")
	want := load(t, clean).Digest
	for name, c := range map[string]struct {
		save func(string) string
		same bool
	}{
		"BOM and CRLF": {func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }, true},
		"UTF-16": {func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		}, true},
		"edited": {func(s string) string { return strings.ReplaceAll(s, "10000", "10001") }, false},
	} {
		saved := map[string]string{}
		for path, text := range clean {
			saved[path] = c.save(string(text))
		}
		if got := load(t, read(t, apptest.Folder(t, saved))).Digest; (got == want) != c.same {
			t.Errorf("%s: digest %s, against %s", name, got, want)
		}
	}
}

func TestReadTakesOnlyTheAppsFiles(t *testing.T) {
	dir := apptest.Folder(t, map[string]string{
		"tarski.toml": "", "ontology/a.dh": "", "ontology/deep/B.DH": "", "mappings/m.star": "",
		"ontology/.#a.dh": "", "ontology/a.dh~": "", "ontology/._a.dh": "", "ontology/.old/a.dh": "", "ontology/notes.md": "",
		"fixtures/f.jsonl": "", ".tarski/token": "",
	})
	must(t, os.Symlink(apptest.Folder(t, map[string]string{"c.dh": ""}), filepath.Join(dir, "ontology/shared")))
	want := []string{"mappings/m.star", "ontology/a.dh", "ontology/deep/B.DH", "ontology/shared/c.dh", "tarski.toml"}
	if got := slices.Sorted(maps.Keys(read(t, dir))); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestReadRefuses(t *testing.T) {
	linked := func(target, name string) string {
		dir := apptest.Folder(t, map[string]string{"tarski.toml": "", "ontology/a.dh": ""})
		must(t, os.Symlink(target, filepath.Join(dir, name)))
		return dir
	}
	for dir, want := range map[string]string{
		t.TempDir():                     "app.missing",
		"files_test.go":                 "app.missing",
		linked(".", "ontology/loop"):    "app.too_large",
		linked("gone", "ontology/b.dh"): "app.unreadable",
		apptest.Folder(t, map[string]string{"tarski.toml/x": ""}):                         "app.unreadable",
		apptest.Folder(t, map[string]string{"tarski.toml": strings.Repeat("#", 1<<20+1)}): "app.too_large",
	} {
		if _, err := app.Read(dir); diag.Code(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadTakesPromptsAndSchemasWhereTheManifestNamesThem(t *testing.T) {
	dir := apptest.Folder(t, map[string]string{
		"tarski.toml": `plugins = ["p"]
resources.model.m = { provider = "anthropic", model = "m" }
capabilities.models = ["m"]
tools.ask = { capability = "llm.complete", resource = "m", prompt = "p.txt", system = "words/s.txt", schema = "out.json" }`,
		"p.txt": "Hello", "words/s.txt": "Be brief", "out.json": `{"$ref": "parts/a.json"}`, "parts/a.json": `{"$ref": "b.json"}`,
		"parts/b.json": `{"type": "integer"}`, "parts/unused.json": "", "notes.txt": "private",
		"plugins/p/plugin.toml": `capabilities.intents."intent.a" = { capability = "llm.complete", resource = "m", prompt = "q.txt", result_kind = "a" }`,
		"plugins/p/q.txt":       "Hello",
	})
	want := []string{"out.json", "p.txt", "parts/a.json", "parts/b.json", "plugins/p/plugin.toml", "plugins/p/q.txt", "tarski.toml", "words/s.txt"}
	if got := slices.Sorted(maps.Keys(load(t, read(t, dir)).Files)); !slices.Equal(got, want) {
		t.Error(got)
	}
	prompt := filepath.Join(dir, "plugins/p/q.txt")
	must(t, errors.Join(os.Remove(prompt), os.Symlink("../../notes.txt", prompt)))
	if _, err := app.Read(dir); diag.Code(err) != "app.path.outside" {
		t.Errorf("a plugin's prompt is a link out of it: %v", err)
	}
}
