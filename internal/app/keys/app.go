package keys

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tarski/tarski/internal/effect"
)

// App describes tarski.toml.
func App() *jsonschema.Schema {
	retry := retryKey()
	queue := of("work_queue", text(), "The queue that its attempts wait in. The default is its resource's own.")
	calling, endpoint := callKeys(retry, queue), httpKeys()
	s := table(
		of("app_id", text(), "Part of every effect id, so choose it before the first run.").or("app"),
		of("plugins", texts(), "Folders under `plugins/`, or paths from the app's folder."),
		mappers(),
		of("capabilities", table(
			of("http_clients", texts(), "The HTTP resources that bindings and tools may use."),
			of("models", texts(), "The models that bindings and tools may use."),
			intents(calling),
		), "What intents may do."),
		resources(endpoint, retry, queue),
		of("work_queues", named(workQueue()), "Limits on how attempts start. A queue spans lineages."),
		of("tenants", named(tenant()), "Quotas, by tenant. `\"*\"` stands for each other one."),
		of("schedules", named(schedule()), "Observations that are appended on a calendar."),
		of("webhooks", named(webhook()), "Observations that arrive at `POST /hooks/NAME`."),
		of("tools", named(tool(calling)), "What clients and agents may call. Each has one of `query`, `observe` and `capability`."),
		of("principals", named(principal()), "Tokens with narrower rights than the server's own."),
		of("retention", table(
			of("finished", duration(), "How long after its last record a finished lineage is deleted.").needed(),
			of("lineages", texts(), "Globs of the lineages that go although they are not workflow runs."),
		), "Deletes finished lineages by age. Without it, none is."),
	)
	s.Title = "tarski.toml"
	return s
}

// Plugin describes plugin.toml.
func Plugin() *jsonschema.Schema {
	app := App()
	s := table(
		of("name", text(), "A label for people."),
		of("version", text(), "A label for people."),
		of("description", text(), "A label for people."),
		key{name: "mappers", schema: app.Properties["mappers"]},
		of("capabilities", table(key{name: "intents", schema: app.Properties["capabilities"].Properties["intents"]}), "What the plugin's intents do."),
	)
	s.Title = "plugin.toml"
	return s
}

func mappers() key {
	path := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{text(), table(of("json", text(), "A path, whose value is taken as compact JSON text.").needed())}}
	return of("mappers", array(table(
		of("kind", text(), "The observations that it takes.").needed(),
		of("relation", text(), "The relation that it fills. Required unless there is a `script`."),
		of("columns", named(path), "Column → path, or `{ json = \"path\" }` for the value as compact JSON text."),
		of("defaults", named(nil), "Column → the value for a missing or null field. A column with a default and no path is a constant."),
		of("where", named(nil), "Path → a value, or a list of values. An observation (with `each`, an element) that lacks the field or has another value is skipped."),
		of("each", text(), "The path of an array: one row for each element."),
		of("key", textsOr("string", "object"), "Columns. An observation's rows replace earlier rows with the same values there. With a script, it may be a table of lists by relation."),
		of("intent", text(), "For receipts: only those of this binding."),
		of("payload_limit", size(), "The largest payload that it takes. The default is 1 MiB; for receipts, 10 MiB of response body."),
		of("sensitive", texts(), "Paths whose values are encrypted in the store, and masked unless revealed."),
		of("internal", texts(), "Paths whose values are masked unless revealed."),
		of("secret", texts(), "Paths that may hold only a reference to a secret."),
		of("script", text(), "A Starlark file under `mappings/`, in place of `relation`, `columns`, `defaults` and `each`."),
		of("relations", texts(), "The relations that the script may fill."),
	)), "How observations become rows.")
}

func workQueue() *jsonschema.Schema {
	usual := effect.DefaultQueue("")
	return table(
		of("concurrency", count(), "Attempts in flight.").or(usual.Concurrency),
		of("partition_by", texts(), "Intent columns, or members of a tool's input. Partitions are within a tenant."),
		of("partition_concurrency", count(), "Attempts in flight in one partition."),
		usually("ordering", "With `fifo` a partition runs one effect at a time, in order of admission.", "none", "fifo"),
		of("priority_by", text(), "An int column. The highest starts first within its partition. Not with `fifo`."),
		of("rate", rate(), "How often attempts may start. Retries count."),
		of("burst", count(), "Starts that `rate` allows at once.").or(usual.Burst),
		of("lease", duration(), "Renewed while the process runs. If it runs out, the attempt is unknown.").or("60s"),
		of("max_queued", count(), "Effects that are ready or waiting to retry.").or(usual.MaxQueued),
		usually("on_saturation", "Further effects are blocked until there is room, or appends that would add to them get 429.", "wait", "backpressure"),
	)
}

func tenant() *jsonschema.Schema {
	return table(of("http_egress", table(
		of("rate", rate(), "How often requests may start.").needed(),
		usually("on_exceeded", "Requests wait their turn, or fail.", "pace", "deny"),
		of("burst", count(), "Requests allowed at once. The default is 1 to pace, and the rate's count to deny."),
	), "A limit on the tenant's HTTP requests."))
}

func schedule() *jsonschema.Schema {
	return table(
		of("cron", text(), "When, as in `0 9 * * MON-FRI`.").needed(),
		of("kind", text(), "The kind of its observations. Nothing else can append it.").needed(),
		of("timezone", text(), "An IANA zone.").or("UTC"),
		of("lineage", text(), "A name, or a glob in which `*` stands for any text.").or("main"),
		of("spread", duration(), "Delays each lineage by its own fixed part of this."),
		usually("catch_up", "Which of the times that were missed while nothing ran are appended.", "latest", "all", "none"),
	)
}

func webhook() *jsonschema.Schema {
	return table(
		of("verify", choice("standard", "stripe", "github", "bearer"), "How the sender proves itself.").needed(),
		of("secret_ref", texts(), "An environment variable or `file:PATH`, or several while a secret is rotated.").needed(),
		of("kind", text(), "The kind of its observations. Nothing but webhooks can append it.").needed(),
		of("lineage", text(), "Where they go.").or("main"),
		of("lineage_path", text(), "A path in the payload that names the lineage."),
		of("lineage_prefix", text(), "Put before the name that `lineage_path` gives."),
		of("id_path", text(), "A path in the payload that identifies the event, in place of the scheme's id."),
		of("tolerance", duration(), "How far a signed time may be from the server's clock.").or("5m"),
		of("max_body", size(), "The default is 4 MiB, or 25 MiB for `github`. At most 64 MiB."),
	)
}

func principal() *jsonschema.Schema {
	return table(
		of("token_ref", texts(), "An environment variable or `file:PATH` that has its token.").needed(),
		of("allow", texts(), "Its rights, such as `read`, `operate`, `append:GLOB` and `tool:GLOB`. None implies another.").needed(),
		of("lineages", texts(), "Globs of the lineages where it has them. The default is all."),
	)
}
