package app_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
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

func TestPluginProblemsAreReportedInItsFiles(t *testing.T) {
	expectProblems(t, read(t, "testdata/bad/plugins"))
}

func TestPluginMayNotLinkOutOfItsFolder(t *testing.T) {
	dir := folder(t, map[string]string{
		"tarski.toml": `plugins = ["p"]`, "plugins/p/plugin.toml": "", "plugins/p/prompts/a.md": "", "private.txt": "private",
	})
	if err := os.Symlink("a.md", filepath.Join(dir, "plugins/p/prompts/b.md")); err != nil {
		t.Fatal(err)
	}
	read(t, dir)
	if err := os.Symlink("../../../private.txt", filepath.Join(dir, "plugins/p/prompts/c.md")); err != nil {
		t.Fatal(err)
	}
	if _, err := app.Read(dir); diag.Code(err) != "app.path.outside" {
		t.Error(err)
	}
}

func TestWebhookProblemsAreReportedAtTheirLines(t *testing.T) {
	expectProblems(t, read(t, "testdata/bad/webhooks"))
}

func TestSecretPastedAsItsReferenceIsNotShown(t *testing.T) {
	for _, ref := range []string{`"whsec_hunter22"`, `["A", "hunter22!"]`, `"hunter22${tenant}"`} {
		_, err := app.Load(files("[webhooks.a]\nverify = 'stripe'\nkind = 'a'\nsecret_ref = "+ref, ""))
		if err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s: %v", ref, err)
		}
	}
}

func TestLogIntentMakesNoEffect(t *testing.T) {
	const binding = "[capabilities.intents.'intent.note']\ncapability = 'log.dev'\nidentity_keys = ['order']\n"
	const rules = payRules + "relation intent.note(order: text)\n"
	a := load(t, files(payments+binding, rules+"invariant free(order) never intent.pay(order, _, 0)."))
	note := a.Intent("intent.note")
	if !note.Log || note.Binder != nil || note.Queue != nil || note.Of != nil || len(a.Invariants[0].Covers) != 1 || a.Intent("intent.pay").Log {
		t.Errorf("%+v, covers %v", note, a.Invariants[0].Covers)
	}
	expectProblems(t, files(payments+binding+`work_queue = "notes" #! manifest.key.unknown
[[mappers]]
kind = "effect.result"
intent = "intent.note" #! manifest.key.conflict no receipts
relation = "seen"
columns = { order = "effect" }`, rules+`relation seen(order: text)
relation sent(order: text)
rule sent(o) :- effect.of.note(_, o). --! rules.relation.unknown`))
}
