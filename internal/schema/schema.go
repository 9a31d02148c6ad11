// Package schema owns JSON Schema: loading one from an app's files, and checking a document against
// it with exact numbers. It reads no disk and no network, whatever a schema refers to.
package schema

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/tarski/tarski/internal/diag"
)

// root is where an app's files seem to be, so that a relative $ref finds its neighbour.
const root = "app:///"

// maxReported is how many of a document's faults one error lists.
const maxReported = 3

// Schema is a compiled schema. Any number of goroutines may share it.
type Schema struct{ compiled *jsonschema.Schema }

// Compile loads the schema with this slash path. A $ref may lead to another of the files, and nowhere
// else. The draft is 2020-12 unless $schema says otherwise, and formats are enforced.
// The error is a *diag.Error with no place; its message names the file.
func Compile(name string, files map[string][]byte) (*Schema, error) {
	name = path.Clean(name)
	if _, found := files[name]; !found {
		return nil, diag.New("schema.file.missing", "the app has no file %q", name).
			WithHint("this is the path of a JSON file in the app's folder").Suggest(name, slices.Collect(maps.Keys(files)))
	}
	compiled, err := loader(func(name string) ([]byte, bool) {
		text, found := files[name]
		return text, found
	}).compile(name)
	if err == nil {
		return &Schema{compiled}, nil
	}
	why := err.Error()
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		why = invalid.URL + " is not a JSON Schema: " + describe(invalid.Err)
	} else if unread, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		why = fmt.Sprintf("%s: %v", unread.URL, unread.Err)
	} else {
		why = name + ": " + why
	}
	return nil, diag.New("schema.invalid", "%s", strings.NewReplacer(root, "", "# ", " ").Replace(why))
}

// Gather returns a schema's file and those that it refers to, however indirectly. read returns nil
// for a file that cannot be had. What is wrong with them is for Compile to report.
func Gather(name string, read func(name string) []byte) map[string][]byte {
	files := map[string][]byte{}
	_, _ = loader(func(name string) ([]byte, bool) {
		if text := read(name); text != nil {
			files[name] = text
		}
		return files[name], files[name] != nil
	}).compile(name)
	return files
}

type loader func(name string) (text []byte, found bool)

func (read loader) compile(name string) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.AssertFormat()
	c.UseLoader(read)
	return c.Compile(root + (&url.URL{Path: name}).EscapedPath())
}

func (read loader) Load(address string) (any, error) {
	escaped, local := strings.CutPrefix(address, root)
	name, err := url.PathUnescape(escaped)
	if local && err == nil && fs.ValidPath(name) {
		if text, found := read(name); found {
			return decode(text)
		}
	}
	return nil, errors.New("a schema refers to this, and it is not among the files that the schema may use")
}

// Validate fails, with a *diag.Error that names the path of each fault, unless json is one JSON
// value that fits the schema.
func (s *Schema) Validate(json []byte) error {
	document, err := decode(json)
	if err != nil {
		return diag.New("schema.mismatch", "%w", err)
	}
	if err := s.compiled.Validate(document); err != nil {
		return diag.New("schema.mismatch", "%s", describe(err))
	}
	return nil
}

// describe lists the first faults in a fixed order: the validator's own follows a map's.
func describe(err error) string {
	var faults []string
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		if len(e.Causes) == 0 {
			if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
				slices.Sort(extra.Properties)
			}
			faults = append(faults, fmt.Sprintf("%.300s", strings.Replace(e.Error(), "at '':", "at the top:", 1)))
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	failed, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	collect(failed)
	slices.Sort(faults)
	if faults = slices.Compact(faults); len(faults) > maxReported {
		faults = append(faults[:maxReported], fmt.Sprintf("and %d more", len(faults)-maxReported))
	}
	return strings.Join(faults, "; ")
}
