package app_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

func TestPluginBringsItsBindingsRulesScriptsAndSchemas(t *testing.T) {
	a := load(t, read(t, "testdata/shop"))
	if len(a.Warnings) != 0 || a.Intent("intent.page").ReceiptKind != "shop.page" || !a.Owns("shop.page") || a.Intent("intent.page").Queue.Name != "slow" {
		t.Fatalf("warnings %v, intent %+v", a.Warnings, a.Intent("intent.page"))
	}
	want := []string{
		"plugins/pages/mappings/tags.star", "plugins/pages/pages.dh", "plugins/pages/plugin.toml",
		"plugins/pages/schemas/cents.json", "plugins/pages/schemas/page.json", "prompts/note.md", "tarski.toml",
	}
	if got := slices.Sorted(maps.Keys(a.Files)); !slices.Equal(got, want) {
		t.Errorf("a plugin that is not listed must not count: %v", got)
	}
}

func TestDoneReceiptMustFitItsSchema(t *testing.T) {
	a := load(t, read(t, "testdata/shop"))
	for _, c := range []struct {
		outcome, body, code, says string
		facts                     int
	}{
		{"done", `{"cents": 5, "tags": ["a"]}`, "", "", 2},
		{"done", "\uFEFF" + `{"cents": 5, "tags": []}`, "", "", 1},
		{"done", `{"cents": -5, "tags": []}`, "receipt.schema.invalid", "/cents", 0},
		{"done", `{"cents": 5}`, "receipt.schema.invalid", "plugins/pages/schemas/page.json", 0},
		{"done", `<html>`, "receipt.schema.invalid", "", 0},
		{"done", ``, "receipt.schema.invalid", "", 0},
		{"refused", `{"error": "gone"}`, "", "", 0},
	} {
		receipt := `{"outcome":"` + c.outcome + `","identity":{"sku":"a"},"response":{"status":200,"body":` + string(value.AppendQuoted(nil, c.body)) + `}}`
		mapped, err := a.Map(app.Observation{Kind: "shop.page", Intent: "intent.page", Payload: []byte(receipt)})
		if diag.Code(err) != c.code || len(mapped.Facts) != c.facts || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s: %v, %v", c.outcome, c.body, mapped.Facts, err)
		}
	}
}

func TestPluginMayNotLinkOutOfItsFolder(t *testing.T) {
	dir := apptest.Folder(t, map[string]string{
		"tarski.toml": `plugins = ["p"]`, "plugins/p/plugin.toml": "", "plugins/p/prompts/a.md": "", "private.txt": "private",
	})
	must(t, os.Symlink("a.md", filepath.Join(dir, "plugins/p/prompts/b.md")))
	read(t, dir)
	must(t, os.Symlink("../../../private.txt", filepath.Join(dir, "plugins/p/prompts/c.md")))
	if _, err := app.Read(dir); diag.Code(err) != "app.path.outside" {
		t.Error(err)
	}
}
