// Package llmtest owns loopback stand-ins for the model providers, for tests. They refuse the requests
// that the real services are documented to refuse, and share no code with the adapters that they check.
package llmtest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Key is the one credential that a stand-in accepts.
const Key = "stand-in-model-key-7f3a9c"

// The tokens that every answer reports. Cached ones are among the input.
const (
	InputTokens  = 120
	CachedTokens = 100
	OutputTokens = 30
)

// Ending is how a call ends.
type Ending int

// The endings. The first four have the status 200.
const (
	Whole Ending = iota
	Truncated
	Refused
	Filtered
	RateLimited
	Overloaded
	OutOfCredit
	SpendLimit
	ContextOverflow
	badKey
	badRequest
)

// RetryAfter is the seconds that a RateLimited call is told to wait.
const RetryAfter = "20"

// Reply is what the model says, and how it ends.
type Reply struct {
	Text   string
	Ending Ending
}

// Call is a request that the service would have taken.
type Call struct {
	// Prompt is the last turn.
	System, Prompt string
	Header         http.Header
	Body           string
}

// service is one provider's side of the wire.
type service struct {
	base, path string
	key        func(http.Header) string
	system     string
	// check returns why the request is refused, or "".
	check   func(http.Header, gjson.Result) string
	respond func(model string, reply Reply) (status int, body object)
}

type object = map[string]any

// Server is a running stand-in.
type Server struct {
	// URL is the resource's base_url.
	URL string

	mu    sync.Mutex
	calls []Call
}

// Start serves "openai" or "anthropic" until the test ends. The model may be called concurrently.
func Start(t testing.TB, provider string, model func(Call) Reply) *Server {
	t.Helper()
	svc, known := map[string]service{"openai": openAI, "anthropic": anthropic}[provider]
	if !known {
		t.Fatalf("no provider %q", provider)
	}
	s, mux := &Server{}, http.NewServeMux()
	mux.HandleFunc("POST "+svc.base+svc.path, func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body) // half a body is not JSON
		body, reply := gjson.ParseBytes(text), Reply{Ending: badRequest}
		if svc.key(r.Header) != Key {
			reply = Reply{Text: svc.key(r.Header), Ending: badKey}
		} else if reply.Text = cmp.Or(checkRequest(r.Header, text), svc.check(r.Header, body)); reply.Text == "" {
			call := Call{System: body.Get(svc.system).Str, Prompt: body.Get("messages.@reverse.0.content").String(), Header: r.Header, Body: string(text)}
			s.mu.Lock()
			s.calls = append(s.calls, call)
			s.mu.Unlock()
			reply = model(call)
		}
		status, response := svc.respond(body.Get("model").Str, reply)
		w.Header().Set("Content-Type", "application/json")
		if reply.Ending == RateLimited {
			w.Header().Set("Retry-After", RetryAfter)
		}
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(response) // the caller may have gone
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + svc.base
	return s
}

// Calls returns those that have reached the model.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func checkRequest(header http.Header, body []byte) string {
	switch {
	case !strings.HasPrefix(header.Get("Content-Type"), "application/json") || !json.Valid(body):
		return "the body is not JSON"
	case gjson.GetBytes(body, "model").Str == "":
		return "model is required"
	case len(gjson.GetBytes(body, "messages").Array()) == 0:
		return "at least one message is required"
	}
	return ""
}

func checkMembers(v gjson.Result, known string) string {
	for name := range v.ForEach {
		if !slices.Contains(strings.Fields(known), name.Str) {
			return name.Str + " is not permitted"
		}
	}
	return ""
}

// checkSchema returns the first thing that check finds in a schema or below it. Both services want objects closed.
func checkSchema(schema gjson.Result, check func(gjson.Result) string) string {
	problem := check(schema)
	if schema.Get("type").Str == "object" && schema.Get("additionalProperties").Raw != "false" {
		return "additionalProperties must be false"
	}
	for _, group := range []string{"properties", "$defs", "definitions", "anyOf", "[items]"} {
		for _, child := range schema.Get(group).ForEach {
			problem = cmp.Or(problem, checkSchema(child, check))
		}
	}
	return problem
}
