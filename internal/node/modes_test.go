package node_test

import (
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
)

// builtInModes has every tool that a runtime brings. A tool is pinned only if the other seam would
// break recovery or replay, so "undeclared" here is a decision, and not a gap to be filled.
var builtInModes = map[string]string{
	"state.save":        "journaled", // the store would move while the log learned nothing
	"state.clear":       "journaled",
	"blob.put":          "journaled",
	"sandbox.eval":      "undeclared",
	"timer.schedule":    "journaled", // only the log can wake it
	"workflow.start":    "journaled",
	"workflow.report":   "journaled",
	"workflow.cancel":   "journaled",
	"a2ui.callFunction": "journaled", // only the log knows whether the client has been asked
	"approve":           "journaled", // an observe tool
	"keep":              "journaled", // a manifest tool takes its capability's pin
	"wait":              "journaled",

	"state.load":      "undeclared", // a dashboard may peek without starting a run
	"blob.get":        "undeclared",
	"workflow.step":   "undeclared",
	"http.fetch:shop": "undeclared", // whether someone else's endpoint reads or writes is not ours to guess
	"mcp.invoke":      "undeclared", // a read path may use what a repair then does durably
	"files.read":      "undeclared", // a server's hints are not trusted
	"planner":         "undeclared", // a peer
	"orders":          "undeclared", // a query
}

const modesManifest = `
capabilities.http_clients = ["shop"]
resources.http.shop.base_url = "https://shop.example.com"
resources.a2a.planner.base_url = "https://planner.example.com"
resources.mcp.files.command = ["never-started"]

[tools]
approve.observe = "approved"
keep.capability = "blob.put"
wait.capability = "timer.schedule"
orders.query = "effect.open"
`

func TestEachBuiltInToolIsPinnedOrUndeclaredOnPurpose(t *testing.T) {
	n := nodetest.Open(t, node.Config{App: apptest.Load(t, app.Files{"tarski.toml": []byte(modesManifest)}), Store: memory.New()})
	modes := map[string]string{}
	for _, tool := range n.Tools() {
		if modes[tool.Name] = tool.Mode; builtInModes[tool.Name] == "" {
			t.Errorf("%s is %s, and the table has no word on it", tool.Name, tool.Mode)
		}
	}
	remote, _ := n.Tool("files.read") // it is listed only once its server has been asked
	modes[remote.Name] = remote.Mode
	for name, want := range builtInModes {
		if modes[name] != want {
			t.Errorf("%s is %q, want %s", name, modes[name], want)
		}
	}
}
