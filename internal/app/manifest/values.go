package manifest

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarski/tarski/internal/value"
)

// Any returns the value as TOML decodes it, or nil.
func (k *Key) Any() any { return k.value }

func as[T any](k *Key, want string) (T, bool) {
	v, ok := k.value.(T)
	if !ok && k.Set() && !k.failed {
		k.wrongType(want)
	}
	return v, ok
}

func (k *Key) wrongType(want string) {
	got := "a date or time"
	switch v := k.value.(type) {
	case string:
		got = "the text " + strconv.Quote(v)
	case int64, float64:
		got = "a number"
	case bool:
		got = strconv.FormatBool(v)
	case []any:
		got = "an array"
	case map[string]any:
		got = "a table"
	}
	k.Errorf("manifest.value.type", "expected %s, found %s", want, got)
}

// Text returns a string, or "".
func (k *Key) Text() string {
	s, _ := as[string](k, "text in quotes")
	return s
}

// Word returns a string that may not be blank, or the fallback.
func (k *Key) Word(fallback string) string {
	s, ok := as[string](k, "text in quotes")
	switch {
	case !ok:
		return fallback
	case strings.TrimSpace(s) == "":
		if !k.failed {
			k.Invalid("this may not be empty")
		}
		return fallback
	}
	return s
}

// Words returns an array of strings that may not be blank.
func (k *Key) Words() []string {
	var words []string
	for _, item := range k.Items() {
		if word := item.Word(""); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// Choice returns one of the options, in whichever case it was written. The first is the fallback.
func (k *Key) Choice(options ...string) string {
	s := strings.ToLower(k.Word(options[0]))
	if !slices.Contains(options, s) {
		k.Invalid("%q is not one of %s", k.value, strings.Join(options, ", ")).Suggest(s, options)
		return options[0]
	}
	return s
}

// Bool returns a boolean, or the fallback.
func (k *Key) Bool(fallback bool) bool {
	if b, ok := as[bool](k, "true or false"); ok {
		return b
	}
	return fallback
}

// OptionalBool returns a boolean, or nil if the key is not set.
func (k *Key) OptionalBool() *bool {
	if !k.Set() {
		return nil
	}
	return new(k.Bool(false))
}

// Count returns a whole number of at least 1, or the fallback.
func (k *Key) Count(fallback int) int {
	n, ok := as[int64](k, "a whole number")
	switch {
	case !ok:
		return fallback
	case n < 1 || n > math.MaxInt32:
		k.Invalid("%d is not between 1 and %d", n, math.MaxInt32)
		return fallback
	}
	return int(n)
}

// Parsed returns what parse makes of a string, or the fallback. The example shows the form.
func Parsed[T any](k *Key, fallback T, example string, parse func(string) (T, error)) T {
	s, ok := as[string](k, "text such as "+strconv.Quote(example))
	if !ok {
		return fallback
	}
	v, err := parse(s)
	if err != nil {
		k.Invalid("%w", err)
		return fallback
	}
	return v
}

// Duration returns a length of time of at least a millisecond, or the fallback.
func (k *Key) Duration(fallback time.Duration) time.Duration {
	d := Parsed(k, fallback, "30s", value.ParseDuration)
	if k.Set() && !k.failed && d < time.Millisecond {
		k.Invalid("this must be at least 1ms")
		return fallback
	}
	return d
}

// Size returns a number of bytes, written as 65536 or "64KiB", or the fallback.
func (k *Key) Size(fallback int) int {
	if _, number := k.value.(int64); number || !k.Set() {
		return k.Count(fallback)
	}
	s, ok := as[string](k, `a size such as "64KiB"`)
	if !ok {
		return fallback
	}
	n, err := humanize.ParseBytes(s)
	if err != nil || n < 1 || n > math.MaxInt32 || strings.Contains(s, ",") {
		k.Invalid("%q is not a size such as 64KiB, above zero and below 2GiB", s)
		return fallback
	}
	return int(n)
}

// Scalar returns text, a number or a boolean as a rule value.
func (k *Key) Scalar() (value.Value, bool) {
	switch v := k.value.(type) {
	case string:
		return value.Text(v), true
	case int64:
		return value.Int(v), true
	case bool:
		return value.Bool(v), true
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			k.Invalid("a number must be finite")
			return value.Value{}, false
		}
		return value.Float(v), true
	}
	k.wrongType("text, a number, true or false")
	return value.Value{}, false
}

// Path returns the path within the app of a file that the key names from its own file's folder,
// or "". The path may not leave that folder.
func (k *Key) Path() string {
	name := k.Word("")
	if name == "" {
		return ""
	}
	if name = path.Clean(strings.ReplaceAll(name, `\`, "/")); !fs.ValidPath(name) || name == "." || strings.Contains(name, ":") {
		k.Errorf("app.path.outside", "%q is not inside the folder that holds %s", k.value, k.file.source.Name)
		return ""
	}
	return path.Join(path.Dir(k.file.source.Name), name)
}

// Table returns a table as TOML decodes it, or nil. Any names may be in it.
func (k *Key) Table() map[string]any {
	table, _ := as[map[string]any](k, "a table")
	return table
}
