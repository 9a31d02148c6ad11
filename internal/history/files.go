package history

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/value"
)

// Files is a JSON object of paths and base64 contents. A path is part of a program's digest
// and need not be UTF-8, so it is kept as it is.
type Files app.Files

// MarshalJSON implements json.Marshaler.
func (f Files) MarshalJSON() ([]byte, error) {
	b := []byte{'{'}
	for i, path := range slices.Sorted(maps.Keys(f)) {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(base64.StdEncoding.AppendEncode(append(value.AppendQuoted(b, path), `:"`...), f[path]), '"')
	}
	return append(b, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Files) UnmarshalJSON(text []byte) (err error) {
	object := gjson.ParseBytes(text)
	if !object.IsObject() {
		return errors.New("a program's files are an object")
	}
	*f = Files{}
	for path, content := range object.ForEach {
		if (*f)[value.Unquote(path.Raw)], err = base64.StdEncoding.DecodeString(content.Str); err != nil {
			break
		}
	}
	return err
}
