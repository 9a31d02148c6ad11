// Package schema owns JSON Schema: loading one from an app's files, and checking a document against
// it with exact numbers. It reads no disk and no network, whatever a schema refers to.
package schema

import (
	"errors"
	"fmt"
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
			WithHint("schemas are .json files under schemas/").Suggest(name, slices.Collect(maps.Keys(files)))
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.AssertFormat()
	c.UseLoader(loader(files))
	compiled, err := c.Compile(root + (&url.URL{Path: name}).EscapedPath())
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

type loader map[string][]byte

func (files loader) Load(address string) (any, error) {
	escaped, local := strings.CutPrefix(address, root)
	name, err := url.PathUnescape(escaped)
	text, found := files[name]
	if !local || err != nil || !found {
		return nil, errors.New("a schema refers to this, and it is not among the files that the schema may use")
	}
	return decode(text)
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
