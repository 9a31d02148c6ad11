// Package keys describes the manifests' keys as JSON Schemas, for editors and for the reference. The
// loader never reads them, and checks much more; a test in internal/app keeps the two in step.
package keys

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// JSON returns a schema as the text of a file.
func JSON(s *jsonschema.Schema) []byte {
	root := *s
	root.Schema = "http://json-schema.org/draft-07/schema#" // the newest that all TOML editors read
	text, _ := json.MarshalIndent(&root, "", "  ")          // it is made of constants
	return append(text, '\n')
}

type key struct {
	name     string
	schema   *jsonschema.Schema
	required bool
}

// of makes a key. Each maker of a type returns a new schema, so that this can fill it in.
func of(name string, typ *jsonschema.Schema, meaning string) key {
	typ.Description = meaning
	return key{name: name, schema: typ}
}

func (k key) needed() key {
	k.required = true
	return k
}

// or gives the value that a key has when it is left out.
func (k key) or(fallback any) key {
	k.schema.Default, _ = json.Marshal(fallback) // it is text, a number or a boolean
	return k
}

// table takes these keys and no others.
func table(members ...key) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, k := range members {
		s.Properties[k.name], s.PropertyOrder = k.schema, append(s.PropertyOrder, k.name)
		if k.required {
			s.Required = append(s.Required, k.name)
		}
	}
	return s
}

// named is a table whose keys the user chooses. With nil, their values are free too.
func named(each *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", AdditionalProperties: each}
}

func anything() *jsonschema.Schema { return &jsonschema.Schema{} }
func text() *jsonschema.Schema     { return &jsonschema.Schema{Type: "string"} }
func boolean() *jsonschema.Schema  { return &jsonschema.Schema{Type: "boolean"} }
func count() *jsonschema.Schema    { return &jsonschema.Schema{Type: "integer", Minimum: new(1.0)} }
func duration() *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Title: "duration"} }
func rate() *jsonschema.Schema     { return &jsonschema.Schema{Type: "string", Title: "rate"} }

func size() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "integer"}, Title: "size"}
}

func level(most float64) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "number", Minimum: new(0.0), Maximum: &most}
}

func array(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

// texts is a list of text. A lone text counts as a list of one.
func texts() *jsonschema.Schema { return textsOr("string") }

func textsOr(types ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: append([]string{"array"}, types...), Items: text()}
}

func choice(options ...string) *jsonschema.Schema {
	s := text()
	for _, option := range options {
		s.Enum = append(s.Enum, option)
	}
	return s
}

// usually is a key with a choice, of which the first is the default.
func usually(name, meaning string, options ...string) key {
	return of(name, choice(options...), meaning).or(options[0])
}
