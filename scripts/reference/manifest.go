package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tarski/tarski/internal/app/keys"
)

// keyPage shows each key once, however many tables take it.
type keyPage struct {
	*page
	// shownIn has the heading that each key was first shown under.
	shownIn map[*jsonschema.Schema]string
}

func manifestPage() string {
	p := keyPage{newPage("Manifest keys", "Every key of `tarski.toml`. [The manifest](../manifest.md) explains them, and leads to each topic's page. "+
		"A duration is text such as `\"250ms\"`, `\"30s\"`, `\"2h\"` or `\"7d\"`; a size is `\"64KiB\"` or a number of bytes; a rate is `\"100/s\"`, `\"1000/m\"` or `\"5/10s\"`. "+
		"Where a list of text is wanted, one text will do.\n\n"+
		"A `plugin.toml` takes "+quoted(keys.Plugin().PropertyOrder...)+", the last with only `intents`."), map[*jsonschema.Schema]string{}}
	p.keys("Top level", "", keys.App())
	return p.String()
}

func (p keyPage) keys(heading, place string, table *jsonschema.Schema) {
	var rows [][]string
	var own, elsewhere []string
	shared := map[string][]string{}
	for _, name := range table.PropertyOrder {
		key := table.Properties[name]
		if first, shown := p.shownIn[key]; shown {
			if shared[first] = append(shared[first], name); len(shared[first]) == 1 {
				elsewhere = append(elsewhere, first)
			}
			continue
		}
		p.shownIn[key], own = heading, append(own, name)
		typ, fallback := typeOf(key), quoted(string(key.Default))
		if title, _, inner := tableOf(place+name, key); inner != nil {
			typ = link(title)
		}
		if slices.Contains(table.Required, name) {
			fallback = "required"
		}
		rows = append(rows, []string{quoted(name), typ, fallback, key.Description})
	}
	p.paragraph("## %s", heading)
	p.table([]string{"key", "type", "default", "meaning"}, rows)
	for _, first := range elsewhere {
		p.paragraph("As in %s: %s.", link(first), quoted(shared[first]...))
	}
	for _, name := range own {
		if title, path, inner := tableOf(place+name, table.Properties[name]); inner != nil {
			p.keys(title, path+".", inner)
		}
	}
}

// tableOf returns the table of fixed keys that a key leads to, or nil.
func tableOf(place string, key *jsonschema.Schema) (heading, path string, table *jsonschema.Schema) {
	switch {
	case key.Properties != nil:
		return "`[" + place + "]`", place, key
	case key.Items != nil && key.Items.Properties != nil:
		return "`[[" + place + "]]`", place, key.Items
	case key.AdditionalProperties != nil:
		return tableOf(place+".NAME", key.AdditionalProperties)
	}
	return "", "", nil
}

var typeWords = map[string]string{"string": "text", "integer": "int", "number": "number", "boolean": "bool", "array": "list", "object": "table"}

func typeOf(key *jsonschema.Schema) string {
	var words []string
	for _, option := range key.Enum {
		words = append(words, fmt.Sprintf("%q", option))
	}
	if words != nil {
		return quoted(words...)
	}
	for _, typ := range append(slices.Clone(key.Types), key.Type) {
		if word := typeWords[typ]; word != "" && (word != "text" || !slices.Contains(words, "list")) {
			words = append(words, word)
		}
	}
	return cmp.Or(key.Title, strings.Join(words, " or "), "any")
}

func link(heading string) string { return "[" + heading + "](#" + anchor(heading) + ")" }

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchor is what GitHub makes of a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(strings.ToLower(notInAnchor.ReplaceAllString(heading, "")), " ", "-")
}
