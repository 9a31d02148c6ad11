package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

// bindMCP binds to one tool of one server, so that all the manifest says of it is checked now.
func (l *loader) bindMCP(entry *manifest.Key, intent *Intent) {
	key, toolKey, table := entry.Need("resource"), entry.Need("tool"), entry.Get("arguments")
	name, tool, template := key.Word(""), toolKey.Word(""), table.Any()
	l.readPolicies(entry, name, intent)
	r := l.MCP[name]
	if r == nil && !key.Failed() {
		key.Errorf("binding.resource.unknown", "no MCP server %q", name).
			WithHint("declare it as [resources.mcp.%s]", name).Suggest(name, slices.Collect(maps.Keys(l.MCP)))
	}
	if r == nil || toolKey.Failed() || intent.Relation == nil {
		return
	}
	if err := r.Allows(tool); err != nil {
		toolKey.Report(err)
	}
	if r.Policy(tool).Mode == effect.Ambient && !intent.ofTool {
		toolKey.Errorf("effect.mode.violation", "the tool %s.%s is ambient, and so cannot be part of an execution", name, tool).
			WithHint("leave its mode out if it may also be journaled")
	}
	if !table.Set() {
		columns := map[string]any{}
		for _, c := range intent.Relation.Columns {
			columns[c.Name] = "${" + c.Name + "}"
		}
		template = columns
	}
	fill, problems := httpfetch.JSONTemplate("arguments", template, intent.Relation.Columns)
	reportAll(entry, problems)
	intent.Calls, intent.Binder = name+"."+tool, r.Bind(tool, func(args effect.Args) []byte {
		filled := fill(args)
		if text := gjson.ParseBytes(filled); text.Type == gjson.String {
			return []byte(text.Str) // a column that holds the whole object
		}
		return filled
	})
}

// remoteOffer returns a peer or a server's tool as an intent may call it, whether or not surfaces may.
func (l *loader) remoteOffer(name string) (o effect.Offer, found bool) {
	server, tool, _ := strings.Cut(name, ".")
	if peer := l.A2A[name]; peer != nil {
		o, found = peer.Offer(), true
	} else if r := l.MCP[server]; r != nil && r.Allows(tool) == nil {
		o, found = r.Offer(tool), true
	}
	o.Internal = false
	return o, found
}
