package effect

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// CodeInput is the code of an input that a tool does not take.
const CodeInput = "tool.input.invalid"

// Shape is a JSON object with known members. It gives both a tool's schema and its check, so the two agree.
type Shape []Field

// Field is a member of a Shape.
type Field struct {
	Name string
	// Type is a JSON Schema type, or empty for any.
	Type string
	// Optional lets it be left out, or null. Nullable lets a required one be null.
	Optional, Nullable bool
	// Schema, unless nil, describes it more closely than Type does.
	Schema json.RawMessage
}

// SchemaTypes has the JSON Schema type of each type of column.
var SchemaTypes = map[value.Type]string{value.TypeText: "string", value.TypeInt: "integer", value.TypeFloat: "number", value.TypeBool: "boolean"}

// Schema returns the shape as a JSON Schema.
func (s Shape) Schema() json.RawMessage {
	properties, required := map[string]json.RawMessage{}, []string{}
	for _, f := range s {
		switch {
		case f.Schema != nil:
			properties[f.Name] = f.Schema
		case f.Type != "":
			properties[f.Name] = json.RawMessage(`{"type":"` + f.Type + `"}`)
		default:
			properties[f.Name] = json.RawMessage(`{}`)
		}
		if !f.Optional {
			required = append(required, f.Name)
		}
	}
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}) // its parts are JSON
	return schema
}

// Members returns, for each field, that member of valid JSON. One that is left out has the type Null.
func (s Shape) Members(input []byte) ([]gjson.Result, error) {
	object := gjson.ParseBytes(input)
	if !object.IsObject() {
		return nil, s.invalid("%.60s is not an object", object.Raw)
	}
	members := make([]gjson.Result, len(s))
	for key, member := range object.ForEach {
		switch i := slices.IndexFunc(s, func(f Field) bool { return f.Name == key.Str }); {
		case i < 0:
			return nil, s.invalid("there is no member %.60q", key.Str).Suggest(key.Str, s.names())
		case members[i].Exists():
			return nil, s.invalid("%q is given twice", key.Str)
		case member.Type != gjson.Null && !hasType(member, s[i].Type):
			return nil, diag.New(CodeInput, "%q must be of the type %s, and is %.60s", key.Str, s[i].Type, member.Raw)
		default:
			members[i] = member
		}
	}
	for i, f := range s {
		if members[i].Type == gjson.Null && !f.Optional && (!f.Nullable || !members[i].Exists()) {
			return nil, s.invalid("the input has no value for %q", f.Name)
		}
	}
	return members, nil
}

func hasType(v gjson.Result, typ string) bool {
	switch typ {
	case "string":
		return v.Type == gjson.String
	case "integer":
		_, err := strconv.ParseInt(v.Raw, 10, 64)
		return err == nil
	case "number":
		return v.Type == gjson.Number
	case "boolean":
		return v.IsBool()
	case "object":
		return v.IsObject()
	}
	return true
}

func (s Shape) names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

func (s Shape) invalid(format string, args ...any) *diag.Error {
	if len(s) == 0 {
		return diag.New(CodeInput, format, args...).WithHint("the tool takes {}")
	}
	return diag.New(CodeInput, format, args...).WithHint("the members are: %s", strings.Join(s.names(), ", "))
}

// Unanswered is the result of an attempt on the store that ended in an error. A write may have
// landed whatever the store said of it.
func Unanswered(err error) Result {
	problem := diag.From(err)
	result := Result{Outcome: Refused, Code: problem.Code, Detail: problem.Message}
	switch problem.Class {
	case diag.Busy:
		result.Outcome = NotTaken
	case diag.Unavailable, diag.Failed:
		result.Outcome = Unknown
	}
	return result
}
