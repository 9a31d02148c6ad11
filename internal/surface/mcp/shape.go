package mcp

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Arguments and structured results are objects, and a tool's input and output need not be.

const (
	lineageMember = "lineage"
	keyMember     = "idempotency_key"
	inputMember   = "input"
	outputMember  = "output"
	codeArguments = "mcp.arguments.invalid"
)

// shape says how a tool's input and output stand in a message. A nil schema allows any JSON.
type shape struct {
	input, output json.RawMessage
	// keyed is true if a call may have an idempotency key.
	keyed bool
}

// object is a JSON object whose members stay exact.
type object = map[string]json.RawMessage

// describesObject is true of a schema for an object, or for an object or null.
func describesObject(schema []byte) bool {
	typ := gjson.GetBytes(schema, "type")
	if !typ.IsArray() {
		return typ.Str == "object"
	}
	types := slices.DeleteFunc(typ.Array(), func(t gjson.Result) bool { return t.Str == "null" })
	return len(types) == 1 && types[0].Str == "object"
}

// judgesAllMembers has the keywords that could refuse a member that is added beside a schema's own.
var judgesAllMembers = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const", "enum", "propertyNames", "patternProperties", "minProperties", "maxProperties"}

// nested is true if the input goes under "input", because our members cannot stand among its own.
func (s shape) nested() bool {
	if s.input == nil {
		return false
	}
	clash := !describesObject(s.input) || selfReference.Match(s.input)
	gjson.ParseBytes(s.input).ForEach(func(keyword, v gjson.Result) bool {
		clash = clash || slices.Contains(judgesAllMembers, keyword.Str) ||
			keyword.Str == "properties" && (v.Get(lineageMember).Exists() || s.keyed && v.Get(keyMember).Exists())
		return !clash
	})
	return clash
}

// argumentsSchema describes the input with our members, given what "lineage" means to this tool.
func (s shape) argumentsSchema(lineage string) json.RawMessage {
	schema, properties := object{}, object{}
	if s.nested() {
		schema = enclose(inputMember, s.input)
	} else if s.input != nil {
		_ = json.Unmarshal(s.input, &schema) // it describes an object
	}
	_ = json.Unmarshal(schema["properties"], &properties) // there may be none
	ours := object{lineageMember: textSchema(lineage)}
	if s.keyed {
		ours[keyMember] = textSchema("A name of your own for this call. Sent again with the same key, lineage and input, it gives the first result and has no second effect.")
	}
	maps.Copy(ours, properties)
	schema["type"], schema["properties"] = marshal("object"), marshal(ours)
	return marshal(schema)
}

func textSchema(description string) json.RawMessage {
	return marshal(map[string]string{"type": "string", "description": description})
}

var (
	localReference = regexp.MustCompile(`("\$ref"\s*:\s*"#)([/"])`)
	selfReference  = regexp.MustCompile(`"\$ref"\s*:\s*"#"`)
)

// enclose returns the schema of an object with one member, whose references still find their targets.
func enclose(member string, schema json.RawMessage) object {
	if !gjson.GetBytes(schema, "$id").Exists() {
		schema = localReference.ReplaceAll(schema, []byte("${1}/properties/"+member+"${2}"))
	}
	outer := object{"type": marshal("object"), "properties": marshal(object{member: schema}), "required": marshal([]string{member})}
	if dialect := gjson.GetBytes(schema, "$schema"); dialect.Exists() {
		outer["$schema"] = json.RawMessage(dialect.Raw)
	}
	return outer
}

// resultSchema describes what structured gives, or is nil if that could be any object.
func (s shape) resultSchema() any {
	switch {
	case s.output == nil:
		return nil
	case !describesObject(s.output):
		return enclose(outputMember, s.output)
	}
	var schema object
	_ = json.Unmarshal(s.output, &schema) // it describes an object
	if gjson.ParseBytes(schema["type"]).IsArray() {
		schema["type"] = marshal("object")
		delete(schema, "required") // null is given as {}
	}
	return schema
}

// structured returns an output as an object.
func (s shape) structured(output []byte) json.RawMessage {
	described, isObject := describesObject(s.output), gjson.ParseBytes(output).IsObject()
	switch {
	case isObject && (described || s.output == nil):
		return output
	case described && string(output) == "null":
		return json.RawMessage("{}")
	}
	return marshal(object{outputMember: output})
}

// arguments are those of a call, taken apart.
type arguments struct {
	input        []byte
	lineage, key string
}

// split copies the input's members as they were written, so that no number is rounded.
func (s shape) split(raw []byte) (a arguments, err error) {
	given := gjson.ParseBytes(raw)
	if !given.IsObject() && given.Type != gjson.Null {
		return a, diag.New(codeArguments, "the arguments are not a JSON object")
	}
	nested, members := s.nested(), make([]byte, 0, len(raw)+2)
	given.ForEach(func(name, v gjson.Result) bool {
		switch {
		case !name.Exists():
		case name.Str == lineageMember:
			err = setText(&a.lineage, name.Str, v)
		case name.Str == keyMember && s.keyed:
			err = setText(&a.key, name.Str, v)
		case !nested:
			members = append(append(append(append(members, ','), name.Raw...), ':'), v.Raw...)
		case name.Str == inputMember && a.input == nil:
			a.input = []byte(v.Raw)
		default:
			err = nestedInput("the argument %.40q is out of place", name.Str)
		}
		return err == nil
	})
	switch {
	case err == nil && nested && a.input == nil:
		err = nestedInput("the argument %q is missing", inputMember)
	case !nested && len(members) > 0:
		members = append(members, '}')
		members[0], a.input = '{', members
	}
	return a, err
}

func nestedInput(format, name string) error {
	return diag.New(codeArguments, format, name).WithHint(`this tool takes all of its own input under "input"`)
}

// setText takes null and "" for absent, as models write them for what is optional.
func setText(into *string, name string, v gjson.Result) error {
	switch {
	case *into != "":
		return diag.New(codeArguments, "%s is given twice", name)
	case v.Type == gjson.String:
		*into = value.Unquote(v.Raw)
	case v.Type != gjson.Null:
		return diag.New(codeArguments, "%s must be a string", name)
	}
	return nil
}
