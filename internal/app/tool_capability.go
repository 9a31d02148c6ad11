package app

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// A capability tool is bound as an intent is, with the members of its input for columns.

// usualInputs has each capability that can be a tool, with its input when no template or input table gives one.
var usualInputs = map[string]effect.Shape{
	httpfetch.Name: {
		{Name: "method", Type: "string"}, {Name: "path", Type: "string", Optional: true}, {Name: "url", Type: "string", Optional: true},
		{Name: "query", Type: "object", Optional: true}, {Name: "headers", Type: "object", Optional: true},
		{Name: "body", Optional: true}, {Name: "idempotency_key", Type: "string", Optional: true},
	},
	blob.PutName: {{Name: "content", Type: "string"}},
	blob.GetName: {{Name: "ref", Type: "string"}},
	timer.Name:   {{Name: "after", Type: "string"}},
	mcptool.Name: {},
	sandbox.Name: {},
	llm.Name:     {},
}

func (l *loader) readCapabilityTool(entry *manifest.Key, t *Tool) {
	key := entry.Get("capability")
	t.Capability = key.Word("")
	shape, known := usualInputs[t.Capability]
	if !known {
		if names := slices.Sorted(maps.Keys(usualInputs)); !key.Failed() {
			key.Errorf("binding.capability.unknown", "no capability %q can be a tool", t.Capability).
				WithHint("those that can are %s", strings.Join(names, ", ")).Suggest(t.Capability, names)
		}
		entry.Entries() // which keys belong here depends on the capability
		return
	}
	if texts := l.templates(entry); texts != nil {
		shape = placeholders(texts)
	}
	if table := entry.Get("input"); table.Set() {
		shape = readInput(table, shape)
	}
	intent := &Intent{Name: entry.String(), Relation: &check.Relation{Columns: columnsOf(shape)}, Retry: &t.Retry, ofTool: true}
	capabilities[t.Capability].bind(l, entry, intent)
	t.bind(intent.Binder, shape, intent.Queue)
	t.Idempotent = t.Capability != httpfetch.Name || isSafe(entry.Find("request"))
	switch t.Capability {
	case mcptool.Name:
		remote, _ := l.remoteOffer(intent.Calls)
		t.Idempotent, t.Errors, t.OutputSchema, t.Relayed = remote.Idempotent, remote.Errors, nil, true
		t.ReadOnly = remote.ReadOnly
	case sandbox.Name:
		t.evaluate(intent.Binder.(sandbox.Binding).Job, shape)
	case blob.PutName:
		t.pin(entry, "writes to the store")
	case timer.Name:
		t.pin(entry, "sets a durable timer")
		t.Output = timer.Offer().Output
	}
}

// isSafe reports whether every request from a template may be repeated. It is only shown: each
// request is judged when it is frozen.
func isSafe(request *manifest.Key) bool {
	keys, _ := request.Any().(map[string]any)
	method, _ := keys["method"].(string)
	key, _ := keys["idempotency_key"].(string)
	return slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, strings.ToUpper(method)) || key != "" && !strings.Contains(key, "?}")
}

// templates returns each text of an entry that may have placeholders.
func (l *loader) templates(entry *manifest.Key) (texts []string) {
	var collect func(v any)
	collect = func(v any) {
		switch v := v.(type) {
		case string:
			texts = append(texts, v)
		case []any:
			for _, item := range v {
				collect(item)
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(v)) {
				collect(v[name])
			}
		}
	}
	for _, name := range []string{"request", "messages", "arguments"} {
		if key := entry.Find(name); key != entry {
			collect(key.Any())
		}
	}
	for _, name := range []string{"prompt", "system"} {
		if key := entry.Find(name); key != entry {
			texts = append(texts, string(l.Files[key.Path()]))
		}
	}
	return texts
}

// placeholders returns a member for each. It is optional if it is so wherever it stands.
func placeholders(texts []string) effect.Shape {
	shape := effect.Shape{}
	for _, text := range texts {
		for _, p := range template.Fields(text) {
			if i := slices.IndexFunc(shape, func(f effect.Field) bool { return f.Name == p.Name }); i >= 0 {
				shape[i].Optional = shape[i].Optional && p.Optional
			} else {
				shape = append(shape, effect.Field{Name: p.Name, Optional: p.Optional})
			}
		}
	}
	return shape
}

var inputTypes = map[string]string{"text": "string", "int": "integer", "float": "number", "bool": "boolean", "json": ""}

// readInput reads an input table. Its members are optional where they are in the shape that it replaces.
func readInput(table *manifest.Key, implied effect.Shape) (shape effect.Shape) {
	for _, member := range table.Entries() {
		shape = append(shape, effect.Field{
			Name: member.Name, Type: inputTypes[member.Choice(slices.Sorted(maps.Keys(inputTypes))...)],
			Optional: slices.ContainsFunc(implied, func(f effect.Field) bool { return f.Name == member.Name && f.Optional }),
		})
	}
	return shape
}

func columnsOf(shape effect.Shape) []value.Column {
	columns := make([]value.Column, len(shape))
	for i, f := range shape {
		if columns[i] = (value.Column{Name: f.Name, Type: value.TypeText}); f.Type == "integer" {
			columns[i].Type = value.TypeInt
		}
	}
	return columns
}

// bind has a capability's binder freeze the tool's calls. The request is in the tool's own name, so
// that its declaration is the one enforced.
func (t *Tool) bind(binder effect.Binder, shape effect.Shape, queue *effect.QueuePolicy) {
	t.Queue, t.InputSchema, t.OutputSchema = queue, shape.Schema(), outputs[t.Capability].Schema()
	if t.Capability == httpfetch.Name {
		t.Output = t.httpOutput
	}
	t.Freeze = func(in effect.Input) (effect.Request, error) {
		members, err := shape.Members(in.JSON)
		if err != nil {
			return effect.Request{}, err
		}
		args := effect.Args{Effect: in.Effect, Tenant: in.Tenant, Time: in.Time, Row: make(value.Row, len(shape)), Raw: make([]bool, len(shape))}
		for i, member := range members {
			args.Row[i], args.Raw[i] = cell(member)
		}
		request, err := binder.Freeze(args)
		if request.Tool = t.Name; queue != nil {
			request.Columns = queuedBy(queue, shape, args.Row)
		}
		return request, err
	}
}

// cell returns a member as a value, and whether that is its JSON, which no column could hold exactly.
func cell(member gjson.Result) (value.Value, bool) {
	switch member.Type {
	case gjson.Null:
		return value.Text(""), false
	case gjson.String:
		return value.Text(value.Unquote(member.Raw)), false
	}
	if n, err := strconv.ParseInt(member.Raw, 10, 64); err == nil {
		return value.Int(n), false
	}
	return value.Text(member.Raw), true
}

// queuedBy returns the members that a queue partitions or orders by, or nil if it has none.
func queuedBy(queue *effect.QueuePolicy, shape effect.Shape, row value.Row) []byte {
	var names []string
	var picked value.Row
	for i, f := range shape {
		if f.Name == queue.PriorityBy || slices.Contains(queue.PartitionBy, f.Name) {
			names, picked = append(names, f.Name), append(picked, row[i])
		}
	}
	if names == nil {
		return nil
	}
	return value.AppendObject(nil, names, picked)
}

// ResourceTool names the tool through which Go code sends any request on an HTTP resource.
func ResourceTool(resource string) string { return httpfetch.Name + ":" + resource }

// offerResources makes those tools. No outside caller may reach one: it would have the run of the credential.
func (l *loader) offerResources() {
	shape := usualInputs[httpfetch.Name]
	for _, name := range l.httpClients {
		binder, _ := l.HTTP[name].Bind(httpfetch.BindingConfig{}, columnsOf(shape)) // these columns suit any resource
		t := &Tool{Capability: httpfetch.Name, Callable: effect.Callable{Name: ResourceTool(name), Internal: true, Retry: effect.DefaultRetry(), Output: effect.OutputMember}}
		t.bind(binder, shape, new(effect.DefaultQueue(name)))
		l.Tools[t.Name] = t
	}
}
