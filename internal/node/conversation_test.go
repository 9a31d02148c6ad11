package node_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm/llmtest"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
	"github.com/tarski/tarski/internal/value"
)

// conversationManifest gives a model the whole conversation at each turn.
const conversationManifest = `
[[mappers]]
kind = "turn"
relation = "turn"
columns = { n = "n", text = "text" }
payload_limit = "2MiB"

[capabilities]
models = ["partner"]

[capabilities.intents."intent.ask"]
capability = "llm.complete"
resource = "partner"
identity_keys = ["n"]
prompt = "prompts/ask.md"
result_kind = "answer"

[resources.model.partner]
provider = "anthropic"
model = "small"
base_url = %q
credential_ref = "MODEL_KEY"
tls = "allow_http"
private_network = true
`

func TestAGrowingConversationCostsLittleMoreThanWhatIsNew(t *testing.T) {
	if testing.Short() {
		t.Skip("it encodes some 400 MB of records, which is slow under the race detector")
	}
	t.Parallel()
	w, random := &world{t: t, path: filepath.Join(t.TempDir(), "store.db")}, rand.New(rand.NewPCG(1, 2))
	model := llmtest.Start(t, "anthropic", func(llmtest.Call) llmtest.Reply { return llmtest.Reply{Text: "Go on."} })
	a := apptest.Load(t, app.Files{
		"tarski.toml": fmt.Appendf(nil, conversationManifest, model.URL), "ontology/a.dh": []byte(chat.rules), "prompts/ask.md": []byte("$text"),
	})
	store, err := sqlite.Open(t.Context(), w.path, sqlite.Options{})
	w.must(err)
	env := httpfetch.Env{Getenv: func(string) string { return llmtest.Key }}
	w.Node = nodetest.Start(t, node.Config{App: a, Store: store, HTTP: env})

	conversation := prose(random, 800_000)
	for turn := range 100 {
		conversation += prose(random, 5_000)
		w.observe("main", observation("turn", []string{"n", "text"}, fmt.Sprint(turn), conversation))
		w.idle()
	}
	w.close()
	info, err := os.Stat(w.path)
	w.must(err)
	calls := model.Calls()
	if t.Logf("the store has %d bytes", info.Size()); info.Size() >= 10_000_000 || len(calls) != 100 {
		t.Fatalf("%d turns take %d bytes", len(calls), info.Size())
	}
	if strings.TrimSpace(calls[99].Prompt) != strings.TrimSpace(conversation) {
		t.Error("the model was not given the whole conversation")
	}

	store, err = sqlite.Open(t.Context(), w.path, sqlite.Options{})
	w.must(err)
	defer store.Close()
	s, err := store.Lineage(t.Context(), "main")
	w.must(err)
	last, whole := value.AppendQuoted(nil, conversation), 0
	for r, err := range history.New(store, lineage.Prepare(a)).Records(t.Context(), s, s.Tip.Head-4) {
		w.must(err)
		if a := r.Admission; bytes.Contains(r.Payload, last) || a != nil && a.Row[1].String() == conversation && len(a.Request.Input) > len(last) {
			whole++
		}
	}
	if whole != 2 {
		t.Errorf("%d of the last observation and admission came back whole", whole)
	}
}
