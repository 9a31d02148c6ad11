package api

import (
	"encoding/json"

	"github.com/tarski/tarski/internal/value"
)

// Marshal returns v as one line of JSON in valid UTF-8. Raw JSON within it loses nothing.
func Marshal(v any) ([]byte, error) {
	line, err := value.Encode(v)
	return value.Portable(append(line, '\n')), err
}

// Text is a string that keeps the bytes and lone surrogates that encoding/json would replace.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) { return value.Text(string(t)).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(raw []byte) error {
	if raw[0] != '"' {
		return json.Unmarshal(raw, (*string)(t))
	}
	*t = Text(value.Unquote(string(raw)))
	return nil
}

// array keeps an empty list from being written as null.
func array[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
