package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const (
	codeResource   = "mcp.resource.unknown"
	codeNoTool     = "mcp.tool.unknown"
	codeUnresolved = "mcp.credential.unresolved"
	codeMalformed  = "mcp.response.malformed"
	codeTooLarge   = "mcp.response.too_large"
	codeLost       = "mcp.connection.lost"
	codeTimeout    = "mcp.timeout"
)

func failure(outcome effect.Outcome, code, format string, args ...any) *effect.Result {
	return &effect.Result{Outcome: outcome, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// call lists the server's tools and then sends the call. The listing shows drift, and a session
// that has died, while it is still certain that nothing was sent.
func (r *remote) call(ctx context.Context, call effect.Call, req request) effect.Result {
	if err := r.Allows(req.Tool); err != nil {
		return *failure(effect.Refused, err.Code, "%s", err.Message)
	}
	s, tools, failed := r.list(ctx, call.Tenant)
	if failed != nil {
		return failed.Unsent()
	}
	t := tools[req.Tool]
	switch {
	case t == nil:
		return *failure(effect.Refused, codeNoTool, "%s has no tool %q", r.Name, req.Tool)
	case req.Schema != "" && req.Schema != t.digest:
		return effect.Declined(Name, &DriftError{Expected: req.Schema, Found: t.digest})
	}
	if err := t.input.check(req.Arguments); err != nil {
		return *failure(effect.Refused, "mcp.schema.mismatch", "the arguments do not fit what %s.%s takes: %s", r.Name, req.Tool, diag.From(err).Message)
	}
	header := http.Header{}
	mirror(header, gjson.ParseBytes(t.input.json), gjson.ParseBytes(req.Arguments))
	onError := r.Policy(req.Tool).errorOutcome(call.Request.Safety)
	result, failed := r.ask(ctx, &tap{tenant: call.Tenant, safety: call.Request.Safety, header: header, doubts: onError == effect.Unknown}, func(ctx context.Context) error {
		_, err := s.CallTool(ctx, &mcp.CallToolParams{Name: req.Tool, Arguments: req.Arguments})
		return err
	})
	if failed != nil {
		return *failed
	}
	return t.judge(result, onError)
}

// judge puts a server's result in its class.
func (t *tool) judge(raw json.RawMessage, onError effect.Outcome) effect.Result {
	result := gjson.ParseBytes(raw)
	content, structured := result.Get("content"), result.Get("structuredContent")
	switch kind := result.Get("resultType").Str; {
	case kind == "input_required":
		return *failure(effect.Unknown, "mcp.input.required", "the tool stopped to ask its client for input, which this client does not give")
	case kind != "" && kind != "complete", !content.IsArray() && !structured.Exists():
		return *failure(effect.Unknown, codeMalformed, "the answer is not the result of a tool")
	}
	output := `{"content":[]`
	if content.IsArray() {
		output = `{"content":` + content.Raw
	}
	if structured.Exists() {
		output += `,"structuredContent":` + structured.Raw
	}
	output = compact([]byte(output + "}"))
	if !result.Get("isError").Bool() {
		done := effect.Returned([]byte(output))
		if err := t.output.check([]byte(cmp.Or(structured.Raw, "null"))); err != nil {
			done.Code, done.Detail = "mcp.output.mismatch", "the tool succeeded, and its structuredContent does not fit its outputSchema: "+diag.From(err).Message
		}
		return done
	}
	declined := effect.Declined(Name, &ToolError{Text: cmp.Or(Text(content), "the tool failed and did not say why"), Result: []byte(output)})
	declined.Outcome = onError
	return declined
}

// Text joins the text blocks of a result's content.
func Text(content gjson.Result) string {
	var texts []string
	for _, text := range content.Get(`#(type=="text")#.text`).Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}
