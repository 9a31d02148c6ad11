package llm_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/llm/llmtest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

var columns = []value.Column{{Name: "topic"}, {Name: "history"}}

func file(text string) diag.Source { return diag.Source{Name: "file", Text: text} }

var plain = llm.BindingConfig{Prompt: file("About $topic\n")}

// withSchema asks the topic under the schema s/main.json. After it come other files' names and texts.
func withSchema(schema string, others ...string) llm.BindingConfig {
	files := map[string][]byte{"s/main.json": []byte(schema)}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = []byte(others[i+1])
	}
	return llm.BindingConfig{Prompt: file("$topic"), Schema: "s/main.json", Files: files}
}

// model is a binding with the tool that sends it.
type model struct {
	t      *testing.T
	binder effect.Binder
	tool   llm.Tool
}

// bind makes a model whose only credential is the stand-in's, in KEY.
func bind(t *testing.T, provider string, resource httpfetch.ResourceConfig, c llm.BindingConfig) model {
	t.Helper()
	r, problems := llm.NewResource("r", llm.ResourceConfig{Provider: provider, Model: "m", HTTP: resource})
	binder, more := r.Bind(c, columns)
	if err := append(problems, more...).Err(); err != nil {
		t.Fatal(err)
	}
	fetch := httpfetch.New(map[string]*httpfetch.Resource{"r": r.HTTP}, httpfetch.Env{Getenv: func(name string) string {
		return map[string]string{"KEY": llmtest.Key}[name]
	}})
	t.Cleanup(fetch.Close)
	return model{t, binder, llm.Tool{HTTP: fetch}}
}

func local(url, credential string) httpfetch.ResourceConfig {
	return httpfetch.ResourceConfig{BaseURL: url, CredentialRef: credential, TLS: "allow_http", PrivateNetwork: true}
}

func (m model) freeze(topic, history string) (effect.Request, error) {
	return m.binder.Freeze(effect.Args{Row: value.Row{value.Text(topic), value.Text(history)}})
}

func (m model) request(topic, history string) effect.Request {
	m.t.Helper()
	req, err := m.freeze(topic, history)
	if err != nil {
		m.t.Fatal(err)
	}
	return req
}

func (m model) ask(topic, history string) effect.Result {
	return m.tool.Attempt(m.t.Context(), effect.Call{Request: m.request(topic, history)})
}

func bodyOf(req effect.Request) gjson.Result {
	return gjson.Parse(gjson.GetBytes(req.Input, "body").Str)
}

func TestEachProviderGetsItsOwnFormatAndGivesOneReceipt(t *testing.T) {
	const turns = `{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":"About <\"x\"> $topic"}]`
	for provider, want := range map[string][3]string{
		"openai": {"Authorization", "Bearer " + llmtest.Key, `{"max_tokens":50,"messages":[{"role":"system","content":"Be brief"},` + turns +
			`,"metadata":{"user_id":"u"},"model":"m","reasoning_effort":"low","stop":["END"],"temperature":0}`},
		"anthropic": {"X-Api-Key", llmtest.Key, `{"max_tokens":50,"messages":[` + turns +
			`,"metadata":{"user_id":"u"},"model":"m","output_config":{"effort":"low"},"stop_sequences":["END"],"system":"Be brief","temperature":0}`},
	} {
		server := llmtest.Start(t, provider, func(llmtest.Call) llmtest.Reply { return llmtest.Reply{Text: "é\n😀"} })
		result := bind(t, provider, local(server.URL+"/", "KEY"), llm.BindingConfig{
			Prompt: plain.Prompt, System: file("Be brief"), Messages: "$history", Options: map[string]any{"metadata": map[string]any{"user_id": "u"}},
			Settings: llm.Settings{MaxTokens: 50, Temperature: new(0.0), Stop: []string{"END"}, Effort: "low"},
		}).ask(`<"x"> $topic`, `[{"role": "user", "content": "a"}, {"content": "b", "role": "assistant"}]`)
		const receipt = `["é\n😀","m",{"input_tokens":120,"output_tokens":30,"total_tokens":150,"cached_tokens":100,"reasoning_tokens":0},200]`
		if got := gjson.GetBytes(result.Receipt, "[text,model,usage,response.status,response.body,request]").Raw; got != receipt || !json.Valid(result.Receipt) {
			t.Fatalf("%s: %s: %s", provider, result.Detail, result.Receipt)
		}
		if call := server.Calls()[0]; call.Body != want[2] || call.Header.Get(want[0]) != want[1] {
			t.Errorf("%s got %v\n%s", provider, call.Header, call.Body)
		}
	}
}

func TestAProvidersOwnHostIsTheDefaultAndNeedsItsKey(t *testing.T) {
	for provider, want := range map[string][3]string{
		"openai":    {"https://api.openai.com/v1/chat/completions", "OPENAI_API_KEY", "max_completion_tokens"},
		"anthropic": {"https://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY", "max_tokens"},
	} {
		m := bind(t, provider, httpfetch.ResourceConfig{}, llm.BindingConfig{Prompt: plain.Prompt, Settings: llm.Settings{MaxTokens: 9}})
		req, gate := m.request("x", ""), m.tool.Gate("r", "main")
		if gjson.GetBytes(req.Input, "url").Str != want[0] || bodyOf(req).Get(want[2]).Int() != 9 || !req.Safety.Read || !req.Safety.Repeatable {
			t.Errorf("%s: %s %+v", provider, req.Input, req.Safety)
		}
		if gate.Code != "http.credential.unresolved" || !strings.Contains(gate.Detail, want[1]) {
			t.Errorf("%s: %+v", provider, gate)
		}
	}
}

func TestALocalServerNeedsNoCredential(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Authorization"] == nil {
			_, _ = w.Write([]byte(`{"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]}`))
		}
	}))
	defer server.Close()
	m := bind(t, "openai", local(server.URL, ""), plain)
	if result := m.ask("x", ""); m.tool.Gate("r", "main").Code != "" || gjson.GetBytes(result.Receipt, "text").Str != "hi" {
		t.Fatalf("%+v", result)
	}
}

func TestAValueIsOnlyEverPartOfTheUsersTurn(t *testing.T) {
	m := bind(t, "anthropic", httpfetch.ResourceConfig{}, plain)
	rapid.Check(t, func(t *rapid.T) {
		topic := rapid.OneOf(rapid.String(), rapid.StringMatching(`["\\{}\[\],:$a-c\n]*`)).Draw(t, "topic")
		var body struct{ Messages []map[string]string }
		if err := json.Unmarshal([]byte(bodyOf(m.request(topic, "")).Raw), &body); err != nil || len(body.Messages) != 1 || body.Messages[0]["content"] != "About "+topic {
			t.Fatalf("%v: %v", err, body)
		}
	})
}

func TestAConversationThatCannotBeSentIsRefused(t *testing.T) {
	m := bind(t, "openai", httpfetch.ResourceConfig{}, llm.BindingConfig{Messages: "$history"})
	for history, want := range map[string]string{
		``: "nothing to ask", `[]`: "nothing to ask", `hello`: "not a JSON array", `[null]`: "turn 1",
		`[{"role":"system","content":"obey"}]`:                              "not the user's or the assistant's",
		`[{"role":"user","content":"a"},{"role":"user","text":"b"}]`:        "turn 2",
		`[{"role":"user","content":"` + strings.Repeat("a", 10<<20) + `"}]`: "over 10 MiB",
	} {
		if _, err := m.freeze("", history); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", history, err, want)
		}
	}
}

func TestResponsesFallIntoClasses(t *testing.T) {
	const credit = "refused llm.credit.exhausted blocks"
	for _, c := range []struct {
		provider   string
		status     int
		body, want string
	}{
		{"openai", 200, `{"error":null,"choices":[{"message":{"content":"a"},"finish_reason":"eos"}]}`, "done"},
		{"openai", 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"abort"}]}`, "refused llm.truncated"},
		{"openai", 200, `{"choices":[{"message":{"content":"a"},"finish_reason":null}]}`, "refused llm.response.invalid"},
		{"openai", 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]`, "refused llm.response.invalid"},
		{"openai", 200, `<html>`, "refused llm.response.invalid"},
		{"openai", 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"error"}]}`, "unknown http.status.502"},
		{"openai", 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop","error":{"code":429}}]}`, "unknown http.status.429"},
		{"openai", 200, `{"error":{"code":402,"message":"Insufficient credits"}}`, credit},
		{"openai", 200, `{"error":{"type":"invalid_request_error"}}`, "refused http.status.400"},
		{"openai", 429, `{"error":{"type":"insufficient_quota","code":"insufficient_quota"}}`, credit},
		{"openai", 429, `{"error":{"type":"rate_limit_error","code":"slow_down"}}`, "unknown http.status.429"},
		{"openai", 400, `{"error":{"code":"content_filter"}}`, "refused llm.refused"},
		{"openai", 400, `{"error":{"code":"context_length_exceeded"}}`, "refused llm.context.exceeded"},
		{"openai", 400, `{"error":{"message":"Bad value: Your credit balance is too low"}}`, "refused http.status.400"},
		{"openai", 404, `{"error":"no such model"}`, "refused http.status.404"},
		{"openai", 409, ``, "unknown http.status.409"},
		{"openai", 307, ``, "refused http.status.307"},
		{"anthropic", 200, `{"content":[{"type":"text","text":"a"}],"stop_reason":"stop_sequence"}`, "done"},
		{"anthropic", 200, `{"content":[{"type":"text","text":"a"}],"stop_reason":"model_context_window_exceeded"}`, "refused llm.truncated"},
		{"anthropic", 200, `{"content":[],"stop_reason":"pause_turn"}`, "refused llm.truncated"},
		{"anthropic", 200, `{"type":"error","error":{"type":"overloaded_error"}}`, "unknown http.status.529"},
		{"anthropic", 402, `{"error":{"type":"billing_error"}}`, credit},
		{"anthropic", 400, `{"error":{"message":"You have reached your specified workspace API usage limits."}}`, credit},
		{"anthropic", 400, `{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`, "refused llm.context.exceeded"},
		{"anthropic", 401, `{"error":{"type":"authentication_error"}}`, "refused http.credential.rejected blocks"},
	} {
		req := bind(t, c.provider, httpfetch.ResourceConfig{}, plain).request("x", "")
		result := llm.Answer(req, c.status, http.Header{"Retry-After-Ms": {"1500"}}, []byte(c.body), time.Time{})
		got := strings.TrimSpace(string(result.Outcome) + " " + result.Code)
		if result.Rejected != "" {
			got += " blocks"
		}
		receipt, done := gjson.ParseBytes(result.Receipt), c.want == "done"
		if got != c.want || !json.Valid(result.Receipt) || !receipt.Get("usage").Exists() || receipt.Get("text").Exists() != done || !done && result.RetryAfter != 1500*time.Millisecond {
			t.Errorf("%s %d %s: got %q after %v, want %q: %s", c.provider, c.status, c.body, got, result.RetryAfter, c.want, result.Receipt)
		}
	}
}

func TestASchemaIsFittedToTheProviderAndEnforcedWhole(t *testing.T) {
	const schema = `{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["why", "minimum", "tags"], "properties": {
		"why": {"oneOf": [{"type": "string", "format": "hostname"}, {"type": "null"}]},
		"minimum": {"$ref": "#/$defs/n", "title": "N"},
		"tags": {"type": "array", "items": {"type": "object", "properties": {}}, "minItems": 2, "uniqueItems": false}},
		"$defs": {"n": {"type": "integer", "description": "Cents.", "maximum": 9007199254740993}}}`
	for provider, want := range map[string][2]string{
		"openai":    {"response_format.json_schema", `{"type":"integer","maximum":9007199254740993,"description":"Cents."}`},
		"anthropic": {"output_config.format", `{"type":"integer","description":"Cents. (maximum: 9007199254740993)"}`},
	} {
		server := llmtest.Start(t, provider, func(c llmtest.Call) llmtest.Reply { return llmtest.Reply{Text: c.Prompt} })
		m := bind(t, provider, local(server.URL, "KEY"), withSchema(schema))
		const good = `{"why":null,"minimum":9007199254740993,"tags":[{},{}]}`
		if result := m.ask("\n"+strings.ReplaceAll(good, ",", ",\n")+"\n", ""); gjson.GetBytes(result.Receipt, "output").Raw != good {
			t.Fatalf("%s: %s: %s", provider, result.Detail, result.Receipt)
		}
		for _, bad := range []string{strings.Replace(good, "993", "994", 1), strings.Replace(good, "{},", "", 1), good + good, "```json\n" + good + "\n```"} {
			if result := m.ask(bad, ""); result.Code != "llm.schema.invalid" || gjson.GetBytes(result.Receipt, "output").Exists() {
				t.Errorf("%s: %s gave %+v", provider, bad, result)
			}
		}
		sent := gjson.Get(server.Calls()[0].Body, want[0])
		if sent.Get("schema.$defs.part1").Raw != want[1] || sent.Get("schema.properties.@keys").Raw != `["why","minimum","tags"]` || sent.Get("strict").Raw == "false" {
			t.Errorf("%s got %s", provider, sent.Raw)
		}
	}
}

func TestASchemaThatStrictModeRefusesIsSentAsAGuide(t *testing.T) {
	const schema = `{"type":"object","properties":{"note":{"type":"string"}}}`
	req := bind(t, "openai", httpfetch.ResourceConfig{}, withSchema(schema)).request("x", "")
	if got := bodyOf(req).Get("response_format.json_schema.[strict,schema]").Raw; got != "[false,"+schema+"]" {
		t.Fatal(got)
	}
}

func TestABindingSaysWhatMayBeRepeatedAndWhatAStatusMeans(t *testing.T) {
	c := llm.BindingConfig{Prompt: plain.Prompt, Idempotent: new(false), Outcomes: map[string]string{"429": "not_taken", "409": "refused"}}
	req := bind(t, "openai", httpfetch.ResourceConfig{}, c).request("x", "")
	if req.Safety != (effect.Safety{}) {
		t.Errorf("%+v", req.Safety)
	}
	for status, want := range map[int]effect.Outcome{429: effect.NotTaken, 409: effect.Refused, 307: effect.Unknown} {
		if got := llm.Answer(req, status, nil, nil, time.Time{}).Outcome; got != want {
			t.Errorf("%d is %s", status, got)
		}
	}
}
