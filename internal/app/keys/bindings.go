package keys

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/effect"
)

// toolCapabilities are those that a tool can have, as well as a binding.
var toolCapabilities = []string{"http.fetch", "llm.complete", "mcp.invoke", "sandbox.eval", "timer.schedule", "blob.put", "blob.get"}

func intents(calling []key) key {
	binding := table(slices.Concat([]key{
		of("capability", choice(append(slices.Clone(toolCapabilities), "tool.call", "workflow.start", "log.dev")...), "What the intent does. It decides which other keys belong.").needed(),
		of("identity_keys", texts(), "The columns that make two rows the same effect. The default is all, and `[]` is once for each lineage."),
		usually("on_change", "When an admitted identity is derived with other values: raise `effect.conflict`, do nothing, or send the new values in turn.", "conflict", "ignore", "send"),
		of("workflow", text(), "`workflow.start`: the workflow's name."),
		of("result_kind", text(), "`llm.complete`: the kind of its receipts. Required there."),
		of("receipt_kind", text(), "`http.fetch` in a plugin: the kind of its receipts."),
		of("receipt_schema", text(), "With `receipt_kind`: a JSON Schema file that a success must fit."),
	}, calling)...)
	return of("intents", named(binding), "A binding for each intent, under its full name in quotes, as in `\"intent.refund\"`.")
}

func tool(calling []key) *jsonschema.Schema {
	return table(slices.Concat([]key{
		of("description", text(), "What callers are told of it."),
		mode(),
		of("query", text(), "A relation, whose rows it pages through."),
		of("observe", text(), "A kind. The input is recorded as the payload of such an observation."),
		of("approves", text(), "With `observe`: a relation. It records only an approval of a row that has not changed."),
		of("capability", choice(toolCapabilities...), "What it does, with the members of its input in place of an intent's columns."),
		of("input", named(choice("text", "int", "float", "bool", "json")), "With `capability`: member → type. The default comes from the placeholders."),
	}, calling)...)
}

func mode() key {
	return usually("mode", "The seam that it may be called on. An undeclared one works on both.", "undeclared", string(effect.Journaled), string(effect.Ambient))
}

// callKeys are those that bindings and tools share.
func callKeys(retry, queue key) []key {
	return []key{
		of("resource", text(), "The HTTP resource, model or MCP server that it uses."),
		of("idempotent", boolean(), "Whether an attempt with an unknown outcome is safe to repeat. It overrides what the request implies."),
		retry, queue,
		of("request", request(), "`http.fetch`: a template. Without one, the columns give the request."),
		usually("response", "`http.fetch`: whether the body is kept in the receipt, or streamed into a blob.", "inline", "blob"),
		outcomes(),
		of("prompt", text(), "`llm.complete`: a file with the user's turn. Required unless there are `messages`."),
		of("system", text(), "`llm.complete`: a file with the system prompt."),
		of("messages", text(), "`llm.complete`: a placeholder whose column holds the turns before `prompt`."),
		of("schema", text(), "A JSON Schema file: for a model's answer, or for the input of a tool with `observe`."),
		of("max_tokens", count(), "`llm.complete`: the default is 8192 for `anthropic`, and the server's for `openai`."),
		of("temperature", level(2), "`llm.complete`: sent only if set."),
		of("top_p", level(1), "`llm.complete`: sent only if set."),
		of("stop", texts(), "`llm.complete`: stop sequences."),
		of("effort", text(), "`llm.complete`: how much the model reasons, in the provider's word."),
		of("options", named(nil), "`llm.complete`: further members of the request's body."),
		of("tool", text(), "`tool.call` and `mcp.invoke`: the tool's name."),
		of("arguments", anything(), "`mcp.invoke`: a template of the arguments. The default is the columns."),
		of("script", text(), "`sandbox.eval`: a Starlark file under `scripts/`."),
		of("steps", count(), "`sandbox.eval`: the most steps that it may take.").or(sandbox.DefaultSteps),
		of("timeout", duration(), "`sandbox.eval`: the longest that it may take.").or(sandbox.DefaultTimeout.String()),
	}
}

func request() *jsonschema.Schema {
	return table(
		of("method", text(), "The HTTP method."),
		of("path", text(), "Appended to the resource's `base_url`."),
		of("url", text(), "A whole URL, in place of `path`."),
		of("query", named(nil), "Parameter → template."),
		of("headers", named(nil), "Header → template."),
		of("body", text(), "The body, as text."),
		of("json", anything(), "The body, as JSON. A value that is one placeholder keeps its type."),
		of("form", named(nil), "The body, as a form."),
		of("idempotency_key", text(), "Makes a write safe to repeat within the resource's window, as in `\"${effect.id}\"`."),
	)
}

func outcomes() key {
	return of("outcomes", named(text()), "What the provider promises of a 3xx or 4xx status, as in `{ \"429\" = \"not_taken\" }`.")
}

func retryKey() key {
	usual := effect.DefaultRetry()
	return of("retry", table(
		usually("backoff", "Whether the delay doubles.", "exponential", "fixed"),
		of("initial_delay", duration(), "The wait after the first attempt.").or(usual.InitialDelay.String()),
		of("max_delay", duration(), "The longest wait.").or("1h"),
		of("jitter", boolean(), "Adds up to a quarter, from the effect's id and the attempt's number.").or(usual.Jitter),
		of("max_attempts", count(), "A crash uses an attempt. There is no limit if only `max_elapsed` is set.").or(usual.MaxAttempts),
		of("max_elapsed", duration(), "Counted from the first attempt."),
		usually("on_exhausted", "Fail, or park. A write that may have happened parks in any case.", "failed", "reconcile"),
	), "When attempts are made again. It is frozen at admission.")
}
