package llm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/value"
)

type raw = json.RawMessage

// subset is the part of JSON Schema that a provider can hold a model to. It refuses a request with more.
type subset struct {
	// keywords and formats are those that it takes beside the basic ones.
	keywords, formats []string
	// rigid is true if every value must have a type, and every property be required.
	rigid bool
}

var (
	basicKeywords = []string{"type", "title", "enum", "const", "required", "$ref"}
	formats       = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)

// fit rewrites a valid schema into the subset. Objects are closed, and a keyword that the provider
// does not take moves to the description, where the model still reads it. Members keep their order,
// which is the order in which the model writes them. It returns nil if the schema has no such form.
func (s *subset) fit(schema string) raw {
	f := fitting{subset: s}
	fitted := f.node(gjson.Parse(schema))
	if f.failed || !s.rigid && (f.optional > maxOptional || f.unions > maxUnions) {
		return nil
	}
	return raw(fitted)
}

// The most optional properties, and values with alternatives, in a subset that is not rigid.
const (
	maxOptional = 24
	maxUnions   = 16
)

// fitting is one use of a subset.
type fitting struct {
	*subset
	failed           bool
	optional, unions int
}

func (f *fitting) node(n gjson.Result) string {
	members := n.Map()
	f.failed = f.failed || f.lacks(members)
	f.optional += max(len(members["properties"].Map())-len(members["required"].Array()), 0)
	if members["type"].IsArray() || alternatives(members) != "" {
		f.unions++
	}
	var kept, moved []string
	for key, v := range n.ForEach {
		name, fitted := key.Str, v.Raw
		switch {
		case name == "$defs":
			fitted = f.children(v)
		case name != "$ref" && (members["$ref"].Exists() || strings.HasPrefix(name, "$")), name == "description", name == "additionalProperties":
			continue
		case name == "properties":
			fitted = f.children(v)
		case name == "items" && v.IsObject():
			fitted = f.node(v)
		case name == alternatives(members):
			name, fitted = "anyOf", f.children(v)
		case !f.takes(name, v):
			moved = append(moved, name+": "+v.Raw)
			continue
		}
		kept = append(kept, member(name, fitted))
	}
	if isType(members, "object") && !members["$ref"].Exists() {
		kept = append(kept, member("additionalProperties", "false"))
	}
	description := members["description"].Str
	if len(moved) > 0 {
		description = strings.TrimSpace(description + " (" + strings.Join(moved, ", ") + ")")
	}
	if description != "" && !members["$ref"].Exists() {
		kept = append(kept, member("description", string(value.AppendQuoted(nil, description))))
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// children fits each schema in an object or a list.
func (f *fitting) children(v gjson.Result) string {
	var all []string
	for key, child := range v.ForEach {
		fitted := f.node(child)
		if v.IsObject() {
			fitted = member(key.Str, fitted)
		}
		all = append(all, fitted)
	}
	return v.Raw[:1] + strings.Join(all, ",") + v.Raw[len(v.Raw)-1:]
}

// lacks reports whether one schema has no form in the subset.
func (s *subset) lacks(members map[string]gjson.Result) bool {
	listed := members["enum"].Exists() || members["const"].Exists()
	extra := members["additionalProperties"]
	switch {
	case members["$ref"].Exists() || alternatives(members) != "":
		return false
	case slices.ContainsFunc(append(members["enum"].Array(), members["const"]), func(v gjson.Result) bool { return v.Type == gjson.JSON }):
		return true
	case !members["type"].Exists():
		return s.rigid || !listed
	case isType(members, "array") && s.rigid && !members["items"].IsObject():
		return true
	case !isType(members, "object"):
		return false
	}
	unnamed := extra.IsObject() || members["patternProperties"].Exists() || !members["properties"].Exists() && extra.Raw != "false"
	return unnamed || s.rigid && len(members["required"].Array()) != len(members["properties"].Map())
}

// beyondPatterns finds what Go's patterns have and a provider's do not: boundaries, flags and named classes.
var beyondPatterns = regexp.MustCompile(`\\[bBAzpPQ]|\(\?[^:]|\[:`)

func (s *subset) takes(keyword string, v gjson.Result) bool {
	return slices.Contains(basicKeywords, keyword) || slices.Contains(s.keywords, keyword) ||
		keyword == "pattern" && !beyondPatterns.MatchString(v.Str) ||
		keyword == "format" && slices.Contains(s.formats, v.Str) || keyword == "minItems" && v.Int() <= 1
}

// alternatives returns the keyword that can be sent as anyOf, which may not stand beside a type.
func alternatives(members map[string]gjson.Result) string {
	switch {
	case members["type"].Exists() || members["properties"].Exists():
	case members["anyOf"].Exists():
		return "anyOf"
	case members["oneOf"].Exists():
		return "oneOf"
	case len(members["allOf"].Array()) == 1:
		return "allOf"
	}
	return ""
}

func isType(members map[string]gjson.Result, name string) bool {
	return slices.ContainsFunc(members["type"].Array(), func(t gjson.Result) bool { return t.Str == name })
}

func member(name, json string) string { return string(value.AppendQuoted(nil, name)) + ":" + json }
