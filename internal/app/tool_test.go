package app_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
)

func TestMistakesInToolsAreLoadErrors(t *testing.T) {
	const (
		shared = `
capabilities.http_clients = ["shop"]
capabilities.models = ["m"]
resources.http.shop.base_url = "https://shop.example.com"
resources.model.m = { provider = "openai", model = "x", base_url = "https://m.example.com/v1" }
`
		fetch = `tools.t = { capability = "http.fetch", resource = "shop", `
		calls = "\n" + `capabilities.intents."intent.go" = { capability = "tool.call", tool = "t" }`
	)
	for manifest, want := range map[string]string{
		`tools.t.mode = "ambient"`:                                                                   "tool.invalid",
		`tools.t = { query = "seen", observe = "k" }`:                                                "tool.invalid",
		`tools."a b".query = "seen"`:                                                                 "manifest.value.invalid",
		`tools.t.query = "sene"`:                                                                     `did you mean "seen"`,
		`tools.t = { query = "seen", resource = "shop" }`:                                            "manifest.key.unknown",
		`tools.t = { observe = "k", mode = "ambient" }`:                                              "tool.mode.pinned",
		`tools.t = { capability = "blob.put", mode = "ambient" }`:                                    "tool.mode.pinned",
		`tools.t.observe = "effect.result"`:                                                          "belongs to the runtime",
		`tools.t.capability = "log.dev"`:                                                             "binding.capability.unknown",
		fetch + `request = { method = "GET", path = "/${id" } }`:                                     "template.syntax",
		fetch + `request = { method = "GET", path = "/$effect" } }`:                                  "${effect.id}",
		fetch + `input = { id = "int" }, request = { method = "GET", path = "/$di" } }`:              "template.field.unknown",
		fetch + `work_queue = "none" }`:                                                              "binding.queue.unknown",
		`tools.t = { query = "seen", mode = "ambient" }` + calls:                                     "effect.mode.violation",
		`tools.t = { capability = "llm.complete", resource = "m", prompt = "prompts/p.md" }` + calls: "binding.tool.invalid",
	} {
		rules := "relation seen(n: int)\n"
		if strings.Contains(manifest, "intent.go") {
			rules += "relation intent.go(n: int)\nrule intent.go(n) :- seen(n).\n"
		}
		_, err := app.Load(app.Files{"tarski.toml": []byte(shared + manifest), "ontology/a.dh": []byte(rules), "prompts/p.md": []byte("Say $n")})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "tarski.toml:") != 1 {
			t.Errorf("%s\ngave %v\nwant only %s", manifest, err, want)
		}
	}
}
