package tarski

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// flatField is a field of a flat struct: one with only text, integers and booleans, and no methods
// for decoding. Most inputs and outputs are flat, and encoding/json takes as long over one as the
// rest of an ambient call does.
type flatField struct {
	index int
	// key is the name as it is written, with its quotes and colon.
	key []byte
}

// flatTypes has the fields of each type that was asked about, or nil if it is not flat.
var flatTypes sync.Map

// readFlat reads a flat struct that is written as json.Marshal writes it, with no escapes. For any
// other type or spelling it is false, and encoding/json must say what the data means.
func readFlat[T any](data []byte) (_ T, ok bool) {
	t := reflect.TypeFor[T]()
	known, ok := flatTypes.Load(t)
	if !ok {
		known, _ = flatTypes.LoadOrStore(t, flatFields(t))
	}
	if fields := known.([]flatField); fields != nil {
		var v T
		if readFields(data, fields, reflect.ValueOf(&v).Elem()) {
			return v, true
		}
	}
	return *new(T), false
}

func flatFields(t reflect.Type) (fields []flatField) {
	if t.Kind() != reflect.Struct || decodesItself(t) {
		return nil
	}
	names := map[string]bool{}
	for i := range t.NumField() {
		f := t.Field(i)
		name, option, _ := strings.Cut(f.Tag.Get("json"), ",")
		name = cmp.Or(name, f.Name)
		plainTag := strings.Trim(name, nameLetters) == "" && (option == "" || option == "omitempty" || option == "omitzero")
		zero := reflect.Zero(f.Type)
		scalar := zero.CanInt() || zero.CanUint() || zero.Kind() == reflect.Bool || zero.Kind() == reflect.String && f.Type != numberType
		if !f.IsExported() || f.Anonymous || names[name] || !plainTag || !scalar || decodesItself(f.Type) {
			return nil
		}
		names[name] = true
		fields = append(fields, flatField{i, []byte(`"` + name + `":`)})
	}
	return fields
}

const nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

var numberType = reflect.TypeFor[json.Number]()

func decodesItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	return false
}

// readFields takes members in the order of the fields, any of which may be left out.
func readFields(data []byte, fields []flatField, into reflect.Value) (ok bool) {
	before := byte('{')
	for _, f := range fields {
		if len(data) == 0 || data[0] != before || !bytes.HasPrefix(data[1:], f.key) {
			continue
		}
		if data, ok = readScalar(data[1+len(f.key):], into.Field(f.index)); !ok {
			return false
		}
		before = ','
	}
	return ok && string(data) == "}"
}

func readScalar(data []byte, into reflect.Value) (rest []byte, ok bool) {
	if into.Kind() == reflect.String {
		data, opened := bytes.CutPrefix(data, []byte(`"`))
		text, rest, closed := bytes.Cut(data, []byte(`"`))
		if !opened || !closed || slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '\\' }) || !utf8.Valid(text) {
			return nil, false
		}
		into.SetString(string(text))
		return rest, true
	}
	end := slices.IndexFunc(data, func(c byte) bool { return c == ',' || c == '}' })
	if end < 0 {
		return nil, false
	}
	// A word is taken only if the field, once set, is written in the same way. That rules out
	// an overflow, a word that did not parse, and spellings that JSON does not allow.
	word, written := data[:end], make([]byte, 0, 20)
	switch {
	case into.CanInt():
		n, _ := strconv.ParseInt(string(word), 10, 64)
		into.SetInt(n)
		written = strconv.AppendInt(written, into.Int(), 10)
	case into.CanUint():
		n, _ := strconv.ParseUint(string(word), 10, 64)
		into.SetUint(n)
		written = strconv.AppendUint(written, into.Uint(), 10)
	default:
		into.SetBool(string(word) == "true")
		written = strconv.AppendBool(written, into.Bool())
	}
	return data[end:], bytes.Equal(word, written)
}
