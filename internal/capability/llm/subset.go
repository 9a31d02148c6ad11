package llm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

type raw = json.RawMessage

// subset is the part of JSON Schema that a provider can hold a model to. It refuses a request with more.
type subset struct {
	// keywords and formats are those that it takes beside the basic ones.
	keywords, formats []string
	// rigid is true if the top must be an object, every value have a type, and every property be required.
	rigid bool
}

var (
	basicKeywords = []string{"type", "title", "enum", "const", "required", "pattern", "$ref"}
	formats       = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)

// fit rewrites a valid schema into the subset. Objects are closed, and a keyword that the provider
// does not take moves to the description, where the model still reads it. Members keep their order,
// which is the order in which the model writes them.
func (s *subset) fit(schema string) (raw, *diag.Error) {
	root := gjson.Parse(schema)
	if s.rigid && root.Get("type").Str != "object" {
		return nil, unsupported("", "is not an object")
	}
	return s.node(root, "")
}

func unsupported(path, why string) *diag.Error {
	return diag.New("llm.schema.unsupported", "the provider cannot hold a model to this schema: #%s %s", path, why)
}

func (s *subset) node(n gjson.Result, path string) (raw, *diag.Error) {
	members := n.Map()
	if why := s.lacks(members); why != "" {
		return nil, unsupported(path, why)
	}
	var kept, moved []string
	for key, v := range n.ForEach {
		name, fitted, at := key.Str, raw(v.Raw), path+"/"+key.Str
		var err *diag.Error
		switch {
		case name == "$defs" || name == "definitions":
			fitted, err = s.children(v, at)
		case name != "$ref" && (members["$ref"].Exists() || strings.HasPrefix(name, "$")), name == "description", name == "additionalProperties":
			continue
		case name == "properties":
			fitted, err = s.children(v, at)
		case name == "items" && v.IsObject():
			fitted, err = s.node(v, at)
		case name == alternatives(members):
			name = "anyOf"
			fitted, err = s.children(v, at)
		case !s.takes(name, v):
			moved = append(moved, name+": "+v.Get("@ugly").Raw)
			continue
		}
		if err != nil {
			return nil, err
		}
		kept = append(kept, member(name, string(fitted)))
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
	return raw("{" + strings.Join(kept, ",") + "}"), nil
}

// children fits each schema in an object or a list.
func (s *subset) children(v gjson.Result, path string) (raw, *diag.Error) {
	var all []string
	for key, child := range v.ForEach {
		fitted, err := s.node(child, path+"/"+key.String())
		if err != nil {
			return nil, err
		}
		if v.IsObject() {
			fitted = raw(member(key.Str, string(fitted)))
		}
		all = append(all, string(fitted))
	}
	return raw(v.Raw[:1] + strings.Join(all, ",") + v.Raw[len(v.Raw)-1:]), nil
}

// lacks says why one schema has no form in the subset, or returns "".
func (s *subset) lacks(members map[string]gjson.Result) string {
	listed := members["enum"].Exists() || members["const"].Exists()
	extra := members["additionalProperties"]
	switch {
	case members["$ref"].Exists() || alternatives(members) != "":
	case !members["type"].Exists() && (s.rigid || !listed):
		return "has no type"
	case isType(members, "array") && s.rigid && !members["items"].IsObject():
		return "does not say what its items are"
	case !isType(members, "object"):
	case extra.IsObject() || members["patternProperties"].Exists() || !members["properties"].Exists() && extra.Raw != "false":
		return "does not name all of its properties"
	case s.rigid && len(members["required"].Array()) != len(members["properties"].Map()):
		return "has a property that is not required"
	}
	return ""
}

func (s *subset) takes(keyword string, v gjson.Result) bool {
	return slices.Contains(basicKeywords, keyword) || slices.Contains(s.keywords, keyword) ||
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
