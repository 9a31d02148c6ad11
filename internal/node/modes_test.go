package node_test

import (
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/node"
)

// builtInModes has every tool that a runtime brings. A tool is pinned only if the other seam would
// break recovery or replay, so "undeclared" here is a decision, and not a gap to be filled.
var builtInModes = map[string]string{
	"state.save":      "journaled", // the store would move while the log learned nothing
	"state.clear":     "journaled",
	"blob.put":        "journaled",
	"timer.schedule":  "journaled", // only the log can wake it
	"workflow.start":  "journaled",
	"workflow.report": "journaled",
	"workflow.cancel": "journaled",
	"approve":         "journaled", // an observe tool
	"keep":            "journaled", // a manifest tool takes its capability's pin
	"wait":            "journaled",

	"state.load":      "undeclared", // a dashboard may peek without starting a run
	"blob.get":        "undeclared",
	"workflow.step":   "undeclared",
	"http.fetch:shop": "undeclared", // whether someone else's endpoint reads or writes is not ours to guess
	"orders":          "undeclared", // a query
}

const modesManifest = `
capabilities.http_clients = ["shop"]
resources.http.shop.base_url = "https://shop.example.com"

[tools]
approve.observe = "approved"
keep.capability = "blob.put"
wait.capability = "timer.schedule"
orders.query = "effect.open"
`

func TestEachBuiltInToolIsPinnedOrUndeclaredOnPurpose(t *testing.T) {
	a, err := app.Load(app.Files{"tarski.toml": []byte(modesManifest)})
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Open(t.Context(), node.Config{App: a, Store: memory.New()})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	modes := map[string]string{}
	for _, tool := range n.Tools() {
		if modes[tool.Name] = tool.Mode; builtInModes[tool.Name] == "" {
			t.Errorf("%s is %s, and the table has no word on it", tool.Name, tool.Mode)
		}
	}
	for name, want := range builtInModes {
		if modes[name] != want {
			t.Errorf("%s is %q, want %s", name, modes[name], want)
		}
	}
}
