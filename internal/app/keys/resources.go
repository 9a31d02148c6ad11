package keys

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

func resources(endpoint []key, retry, queue key) key {
	with := func(own ...key) *jsonschema.Schema { return named(table(slices.Concat(own, endpoint)...)) }
	return of("resources", table(
		of("http", with(), "Where HTTP requests may go."),
		of("model", with(
			of("provider", choice("openai", "anthropic"), "The protocol. `openai` covers compatible servers.").needed(),
			of("model", text(), "The provider's name for it.").needed(),
			of("headers", named(text()), "Further headers of each request."),
		), "Language models."),
		of("mcp", with(
			of("command", array(text()), "A program and its arguments, in place of `base_url`. No shell reads it."),
			of("env", named(text()), "With `command`: variable → value."),
			of("inherit_env", texts(), "With `command`: variables to copy from this process."),
			of("secret_env", named(texts()), "With `command`: variable → a reference to a credential."),
			of("allowed_tools", texts(), "Names or patterns. No other tool can be called. The default is all."),
			of("internal", boolean(), "The default of each tool's `internal`.").or(false),
			of("tools", named(remoteTool()), "What is known of each tool."),
			retry, queue,
		), "MCP servers, whose tools are called as `NAME.tool`."),
		of("a2a", with(
			of("description", text(), "What callers are told of it."),
			mode(),
			of("idempotent", boolean(), "Whether an attempt with an unknown outcome is safe to repeat.").or(false),
			of("internal", boolean(), "No outside caller reaches it.").or(false),
			of("poll_interval", duration(), "The longest wait between asking how a task stands.").or("30s"),
			of("deadline", duration(), "How long a task may take.").or("24h"),
			retry, queue,
		), "A2A peers, each of which is a tool."),
	), "What the app may reach.")
}

func remoteTool() *jsonschema.Schema {
	return table(
		mode(),
		of("idempotent", boolean(), "An unknown attempt is retried.").or(false),
		of("read_only", boolean(), "An unknown attempt is retried, and never parks.").or(false),
		of("internal", boolean(), "No outside caller reaches it."),
		of("on_error", choice("unknown", "refused"), "What its errors mean. The default is `unknown`, or `refused` if it is safe to repeat."),
		of("schema_digest", text(), "Pins its schemas. `tarski tools list --json` shows the digest."),
	)
}

// httpKeys are those of every resource that is reached over HTTP.
func httpKeys() []key {
	return []key{
		of("base_url", text(), "What a `path` is appended to."),
		of("allowed_hosts", texts(), "The hosts that requests may reach. The default is that of `base_url`."),
		of("credential_ref", text(), "An environment variable or `file:PATH`. It may hold `${tenant}`."),
		of("credential_header", text(), "The header that carries the credential. The default is `Authorization`, or a model provider's own."),
		of("credential_field", text(), "In place of a header, the member of a JSON body that carries it."),
		usually("tls", "Whether `http://` is admitted too.", "https_only", "allow_http"),
		of("ca_file", text(), "A PEM file of the only authorities to trust."),
		of("timeout", duration(), "For a whole attempt. The default is 30s, or 10m for a model."),
		of("idempotency_header", text(), "The header that carries a request's `idempotency_key`.").or("Idempotency-Key"),
		of("idempotency_window", duration(), "How long after the first send the provider remembers a key.").or("24h"),
		of("private_network", textsOr("boolean", "string"), "`true` opens loopback and private ranges, and a list of CIDRs opens just those.").or(false),
		outcomes(),
	}
}
