package node_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm/llmtest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
)

// The proposal's mapper asks for refusals too, and has a default to fill them with.
const modelManifest = `
[[mappers]]
kind = "job"
relation = "job"
columns = { name = "name" }

[[mappers]]
kind = "estimate"
where = { outcome = ["done", "refused"] }
relation = "proposal.pay"
columns = { name = "identity.name", cents = "output.cents" }
defaults = { cents = 1 }

[[mappers]]
kind = "estimate"
where = { outcome = ["done", "refused"] }
relation = "spent"
columns = { name = "identity.name", attempt = "attempt", input = "usage.input_tokens", output = "usage.output_tokens" }

[capabilities]
models = ["judge"]

[capabilities.intents."intent.estimate"]
capability = "llm.complete"
resource = "judge"
prompt = "prompts/estimate.md"
schema = "schemas/estimate.json"
result_kind = "estimate"

[resources.model.judge]
provider = %q
model = "small"
base_url = %q
credential_ref = "MODEL_KEY"
tls = "allow_http"
private_network = true
`

const modelRules = `
relation job(name: text)
relation proposal.pay(name: text, cents: int)
relation spent(name: text, attempt: int, input: int, output: int)
relation intent.estimate(name: text)
rule intent.estimate(name) :- job(name).
`

const (
	promptStart = "Put a price on "
	estimate    = `{"cents": 9007199254740993}`
)

// withEachProvider runs a test on a node whose model gives these replies in turn, and then good ones.
func withEachProvider(t *testing.T, replies []llmtest.Reply, test func(*world, *llmtest.Server)) {
	for _, provider := range []string{"openai", "anthropic"} {
		t.Run(provider, func(t *testing.T) {
			w := &world{t: t, now: epoch, env: map[string]string{"MODEL_KEY": llmtest.Key}}
			left := replies
			server := llmtest.Start(t, provider, func(llmtest.Call) llmtest.Reply {
				reply := llmtest.Reply{Text: estimate}
				w.locked(func() {
					if len(left) > 0 {
						reply, left = left[0], left[1:]
					}
				})
				return reply
			})
			a := apptest.Load(t, app.Files{
				"tarski.toml":           fmt.Appendf(nil, modelManifest, provider, server.URL),
				"ontology/a.dh":         []byte(modelRules),
				"prompts/estimate.md":   []byte(promptStart + "$name.\n"),
				"schemas/estimate.json": []byte(`{"type": "object", "properties": {"cents": {"type": "integer", "minimum": 1}}, "required": ["cents"]}`),
			})
			w.Node = nodetest.Start(t, node.Config{App: a, Now: w.clock, HTTP: httpfetch.Env{Getenv: w.getenv}})
			test(w, server)
		})
	}
}

func (w *world) expectModelRows(relation string, want ...string) {
	w.t.Helper()
	if got := w.rows("main", relation); !slices.Equal(got, want) {
		w.t.Fatalf("%s has %q, want %q", relation, got, want)
	}
}

func TestOnlyAWholeValidAnswerBecomesAProposal(t *testing.T) {
	replies := []llmtest.Reply{
		{Text: estimate, Ending: llmtest.Truncated}, {Ending: llmtest.Refused}, {Text: estimate, Ending: llmtest.Filtered}, {Text: `{"cents": 0}`},
	}
	withEachProvider(t, replies, func(w *world, server *llmtest.Server) {
		var spent []string
		for i, want := range []string{"failed llm.truncated 1", "failed llm.refused 1", "failed llm.refused 1", "failed llm.schema.invalid 1", "succeeded 1"} {
			w.expectModelRows("proposal.pay")
			name := fmt.Sprint("job", i)
			w.submit(name)
			w.pass(0)
			w.pass(24 * time.Hour)
			w.expect(name, want)
			spent = append(spent, fmt.Sprintf("(%q, 1, %d, %d)", name, llmtest.InputTokens, llmtest.OutputTokens))
		}
		w.expectModelRows("proposal.pay", `("job4", 9007199254740993)`)
		w.expectModelRows("spent", spent...)
		if calls := server.Calls(); len(calls) != 5 || calls[4].Prompt != promptStart+"job4." {
			w.t.Fatalf("the model was asked %+v", calls)
		}
	})
}

func TestSpentCreditBlocksAndIsNotRetried(t *testing.T) {
	withEachProvider(t, []llmtest.Reply{{Ending: llmtest.OutOfCredit}, {Ending: llmtest.SpendLimit}}, func(w *world, server *llmtest.Server) {
		w.submit("a")
		for attempt := 1; attempt <= 2; attempt++ {
			w.idle()
			w.pass(24 * time.Hour)
			e := w.expect("a", fmt.Sprint("blocked llm.credit.exhausted ", attempt))
			w.expectModelRows("proposal.pay")
			if calls := len(server.Calls()); calls != attempt {
				w.t.Fatalf("%d calls, want %d", calls, attempt)
			}
			_, err := w.Operate(w.t.Context(), "main", e.ID, lineage.Unblock, lineage.Operator{Actor: "test"})
			w.must(err)
		}
		w.idle()
		w.expect("a", "succeeded 3")
	})
}

func TestABusyModelIsAskedAgainWhenItSays(t *testing.T) {
	withEachProvider(t, []llmtest.Reply{{Ending: llmtest.RateLimited}, {Ending: llmtest.Overloaded}}, func(w *world, _ *llmtest.Server) {
		w.submit("a")
		w.idle()
		w.pass(19 * time.Second)
		w.expect("a", "queued http.status.429 1")
		w.pass(7 * time.Second)
		w.pass(time.Minute)
		w.expect("a", "succeeded 3")
	})
}

func TestAModelsCredentialBlocksUntilItIsRightAndIsNeverStored(t *testing.T) {
	const wrong = "an-old-model-key-51c2"
	withEachProvider(t, []llmtest.Reply{{Text: `{"cents": 5, "note": "` + llmtest.Key + `"}`}}, func(w *world, _ *llmtest.Server) {
		for i, step := range [][2]string{{"", "blocked http.credential.unresolved 0"}, {wrong, "blocked http.credential.rejected 1"}, {llmtest.Key, "succeeded 2"}} {
			w.locked(func() { w.env["MODEL_KEY"] = step[0] })
			if i == 0 {
				w.submit("a")
			}
			w.pass(time.Minute)
			w.expect("a", step[1])
		}
		receipts := 0
		for entry, err := range w.Log(w.t.Context(), "main", 0) {
			w.must(err)
			text, err := json.Marshal(entry)
			w.must(err)
			if strings.Contains(string(text), wrong) || strings.Contains(string(text), llmtest.Key) {
				w.t.Errorf("a credential is in %s", text)
			}
			if entry.Kind == "estimate" {
				if receipts++; strings.Contains(string(text), promptStart) {
					w.t.Errorf("the prompt is in %s", text)
				}
			}
		}
		if receipts != 2 {
			w.t.Errorf("%d receipts, want 2", receipts)
		}
	})
}

func TestAModelsAnswerCannotBeAppended(t *testing.T) {
	withEachProvider(t, nil, func(w *world, _ *llmtest.Server) {
		_, err := w.Append(w.t.Context(), "main", "test", []lineage.Observation{{Kind: "estimate", Payload: []byte(`{"outcome": "done"}`)}})
		if diag.Code(err) != "observation.kind.reserved" {
			w.t.Fatalf("got %v", err)
		}
	})
}
