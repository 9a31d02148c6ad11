package node_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

// chat sends the whole conversation at each turn.
var chat = jobs{binding: post, tables: `
[[mappers]]
kind = "turn"
relation = "turn"
columns = { n = "n", text = "text" }
payload_limit = "2MiB"

[capabilities.intents."intent.ask"]
capability = "http.fetch"
resource = "api"
identity_keys = ["n"]
request = { method = "POST", path = "/$n", json = { prompt = "$text" } }
`, rules: `
relation turn(n: text, text: text)
relation intent.ask(n: text, text: text)
rule intent.ask(n, text) :- turn(n, text).
`}

// prose is words of random letters, which compress less than any language does, with what JSON escapes.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		for range 2 + random.IntN(8) {
			text.WriteByte(byte('a' + random.IntN(26)))
		}
		text.WriteString([]string{" ", " ", " ", " ", " ", " ", ", ", ".\n", `" `, " é"}[random.IntN(10)])
	}
	return text.String()
}

func TestLargeRecordsSurviveARestartAForkAndAnExport(t *testing.T) {
	w, text := startWorld(t, chat), prose(rand.New(rand.NewPCG(3, 4)), 200_000)
	w.observe("main", observation("turn", []string{"n", "text"}, "a", text))
	w.idle()
	w.must(w.open())
	past := history.New(w.store, lineage.Prepare(w.App()))
	fork, err := past.Fork(t.Context(), "main", 0)
	w.must(err)
	_, err = past.Create(t.Context(), "fork", fork)
	w.must(err)
	export, err := past.Export(t.Context(), "fork")
	w.must(err)
	var file bytes.Buffer
	w.must(export(&file))

	other := newWorld(t, chat)
	other.must(other.open())
	imported, err := history.Import(t.Context(), &file, nil)
	w.must(err)
	_, err = history.New(other.store, lineage.Prepare(other.App())).Create(t.Context(), "copy", imported)
	w.must(err)
	want := value.Row{value.Text("a"), value.Text(text)}.Fact("")
	for _, rows := range [][]string{w.rows("main", "turn"), w.rows("fork", "turn"), other.rows("copy", "turn")} {
		if len(rows) != 1 || rows[0] != want {
			t.Errorf("got %.40q", rows)
		}
	}
	s, err := other.store.Lineage(t.Context(), "copy")
	w.must(err)
	for frame, err := range journal.Read(t.Context(), other.store, s) {
		if w.must(err); len(frame.Data) > 4096 {
			t.Errorf("the copy's frame has %d bytes", len(frame.Data))
		}
	}
}
