package schema

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
)

// OfInput returns the schema of JSON that is to be decoded into a type, or nil if that may be anything.
// A field is required unless it is omitempty or omitzero, and its jsonschema tag describes it.
func OfInput(t reflect.Type) json.RawMessage { return inference{input: true}.root(t) }

// OfOutput returns a schema that every encoding of a type meets, or nil if that may be anything.
func OfOutput(t reflect.Type) json.RawMessage { return inference{}.root(t) }

// inferred is a schema. The zero value allows anything.
type inferred struct {
	// Type is a name or a list of them.
	Type        any                  `json:"type,omitempty"`
	Description string               `json:"description,omitempty"`
	Items       *inferred            `json:"items,omitempty"`
	Properties  map[string]*inferred `json:"properties,omitempty"`
	Required    []string             `json:"required,omitempty"`
	// Others is a schema or false.
	Others any `json:"additionalProperties,omitempty"`
}

// inference follows encoding/json, and says nothing where it cannot be sure. Clients throw away a
// result that its schema refuses, and the libraries for this misjudge bytes, nil maps and marshalers.
type inference struct {
	input bool
	// within has the types that enclose this one, to end recursion.
	within []reflect.Type
}

func (in inference) root(t reflect.Type) json.RawMessage {
	s := in.of(t)
	if s.Type == nil {
		return nil
	}
	text, _ := json.Marshal(s) // it is a finite tree of text
	return text
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func (in inference) of(t reflect.Type) *inferred {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return &inferred{Type: "string", Description: "A time, as in RFC 3339."}
	case t == reflect.TypeFor[json.Number]():
		return &inferred{Type: "number"}
	case slices.Contains(in.within, t), implements[json.Marshaler](t), implements[json.Unmarshaler](t):
		return &inferred{}
	case in.input && implements[encoding.TextUnmarshaler](t), !in.input && t.Kind() != reflect.Pointer && t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &inferred{Type: "string"}
	case !in.input && implements[encoding.TextMarshaler](t):
		return &inferred{} // text only where it can be addressed
	}
	in.within = append(slices.Clip(in.within), t)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return &inferred{Type: "boolean"}
	case t.Kind() == reflect.String:
		return &inferred{Type: "string"}
	case zero.CanInt(), zero.CanUint():
		return &inferred{Type: "integer"}
	case zero.CanFloat():
		return &inferred{Type: "number"}
	case t.Kind() == reflect.Pointer:
		return in.orNull(in.of(t.Elem()))
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		if in.of(t.Elem()).Type != "integer" {
			return &inferred{}
		}
		return in.orNull(&inferred{Type: "string", Description: "Bytes, in base64."})
	case t.Kind() == reflect.Slice:
		return in.orNull(&inferred{Type: "array", Items: in.of(t.Elem())})
	case t.Kind() == reflect.Array:
		return &inferred{Type: "array", Items: in.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return in.orNull(&inferred{Type: "object", Others: in.of(t.Elem())})
	case t.Kind() == reflect.Struct:
		s := &inferred{Type: "object", Properties: map[string]*inferred{}}
		if in.addFields(s, t, true); in.input {
			s.Others = false
		}
		return s
	}
	return &inferred{}
}

// orNull leaves an input alone: a caller need never write null.
func (in inference) orNull(s *inferred) *inferred {
	if name, one := s.Type.(string); one && !in.input {
		s.Type = []string{name, "null"}
	}
	return s
}

// addFields is told whether the struct is always there, as one behind an embedded pointer is not.
func (in inference) addFields(s *inferred, t reflect.Type, present bool) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		name, options, target := tag[0], tag[1:], field.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		embedded := field.Anonymous && target.Kind() == reflect.Struct
		switch {
		case name == "-" && len(options) == 0, !field.IsExported() && !embedded:
			continue
		case embedded && name == "":
			if !slices.Contains(in.within, target) {
				inference{in.input, append(slices.Clip(in.within), target)}.addFields(s, target, present && target == field.Type)
			}
			continue
		case name == "":
			name = field.Name
		}
		if s.Properties[name] != nil {
			// One of two fields with a name is encoded, or neither.
			s.Properties[name], s.Required = &inferred{}, slices.DeleteFunc(s.Required, func(other string) bool { return other == name })
			continue
		}
		property := in.of(field.Type)
		if slices.Contains(options, "string") {
			property = &inferred{Description: "A value in a string."}
		}
		if description := field.Tag.Get("jsonschema"); description != "" {
			property.Description = description
		}
		s.Properties[name] = property
		optional := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero") || in.input && target != field.Type
		if present && !optional {
			s.Required = append(s.Required, name)
		}
	}
}
