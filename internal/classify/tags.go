package classify

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/diag"
)

const tagName = "tarski"

type found struct {
	fields Fields
	// open is true if the type has an interface in it, so that a value may have more fields.
	open bool
	err  error
}

// known maps a reflect.Type to what was found in it.
var known sync.Map

func lookUp(t reflect.Type) *found {
	if f, ok := known.Load(t); ok {
		return f.(*found)
	}
	var w walk
	fields := w.fields(t)
	f := &found{fields, w.open, w.err}
	known.Store(t, f)
	return f
}

// OfType returns the fields that a type's tags classify, as encoding/json lays it out.
func OfType(t reflect.Type) (Fields, error) {
	f := lookUp(t)
	return f.fields, f.err
}

// IsOpen reports whether a value of a type may have classified fields that OfType cannot see.
func IsOpen(t reflect.Type) bool { return lookUp(t).open }

// OfValue is OfType for the type that v has, and for those of the values in its interfaces.
func OfValue(v any) (Fields, error) {
	var w walk
	fields := w.value(reflect.ValueOf(v), maxValueDepth)
	return fields, w.err
}

// maxValueDepth is past what encoding/json reads back.
const maxValueDepth = 30_000

func (w *walk) value(v reflect.Value, depth int) Fields {
	if !v.IsValid() || depth == 0 || v.Kind() == reflect.String {
		return nil
	}
	known := lookUp(v.Type())
	if w.err = cmp.Or(w.err, known.err); !known.open {
		return known.fields
	}
	var more Fields
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		more = w.value(v.Elem(), depth-1)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			more = more.With(w.value(v.Index(i), depth-1).Under(Any))
		}
	case reflect.Map:
		for member := v.MapRange(); member.Next(); {
			if fields := w.value(member.Value(), depth-1); fields != nil && member.Key().Kind() == reflect.String {
				more = more.With(fields.Under(member.Key().String()))
			} else {
				more = more.With(fields.Under(Any))
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); encoded(f) {
				more = more.With(placed(f, w.value(v.Field(i), depth-1)))
			}
		}
	}
	return known.fields.With(laidOut(v.Type(), more))
}

type walk struct {
	// within has the types that are being walked, and flat is true while only their classes matter.
	within []reflect.Type
	flat   bool
	open   bool
	err    error
}

func (w *walk) fields(t reflect.Type) Fields {
	if slices.Contains(w.within, t) {
		if w.flat {
			return nil
		}
		// No list of paths can follow a type into itself, so from here all of it is classified.
		inner := walk{flat: true}
		return whole(inner.fields(t))
	}
	w.within = append(w.within, t)
	defer func() { w.within = w.within[:len(w.within)-1] }()
	var fields Fields
	switch t.Kind() {
	case reflect.Interface:
		w.open = true
	case reflect.Pointer:
		return w.fields(t.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		fields = w.fields(t.Elem()).Under(Any)
	case reflect.Struct:
		for f := range t.Fields() {
			fields = fields.With(w.member(t, f))
		}
	}
	return laidOut(t, fields)
}

// laidOut classifies all of a type that encodes itself, since its fields may end up anywhere.
func laidOut(t reflect.Type, fields Fields) Fields {
	if fields == nil {
		return nil
	}
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return whole(fields)
	}
	return fields
}

// whole classifies a document as strictly as any of its fields.
func whole(fields Fields) Fields {
	if slices.ContainsFunc(fields, func(f Field) bool { return f.Class == Secret }) {
		return Whole(Secret)
	}
	return Whole(fields.Class())
}

func (w *walk) member(owner reflect.Type, f reflect.StructField) Fields {
	tag, tagged := f.Tag.Lookup(tagName)
	class := slices.Index(Names[:], tag)
	if tagged && class <= 0 {
		w.err = diag.New("classification.tag.invalid", "%s.%s has the tag %s:%q", owner, f.Name, tagName, tag).
			WithHint(`a field is "secret", "sensitive" or "internal"`).Suggest(tag, Names[1:])
		return nil
	}
	if !tagged && !encoded(f) {
		return nil
	}
	return placed(f, Whole(Class(class)).With(w.fields(f.Type)))
}

func encoded(f reflect.StructField) bool {
	return f.Tag.Get("json") != "-" && (f.IsExported() || f.Anonymous)
}

// placed moves the fields of a struct's member to where the member is.
func placed(f reflect.StructField, fields Fields) Fields {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if t := f.Type; f.Anonymous && name == "" && (t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct) {
		return fields
	}
	return fields.Under(cmp.Or(name, f.Name))
}
