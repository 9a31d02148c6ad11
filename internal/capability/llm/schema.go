package llm

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/schema"
	"github.com/tarski/tarski/internal/value"
)

// answerSchema is a schema as it was written: its own file, and those that it refers to.
type answerSchema struct {
	Root  string         `json:"root"`
	Files map[string]raw `json:"files"`
}

func readSchema(root string, files map[string][]byte) (*answerSchema, error) {
	if _, err := schema.Compile(root, files); err != nil {
		return nil, err
	}
	s := &answerSchema{Root: root, Files: map[string]raw{}}
	for name, text := range schema.Gather(root, func(name string) []byte { return files[name] }) {
		s.Files[name] = raw(gjson.GetBytes(text, "@ugly").Raw)
	}
	return s, nil
}

// check compiles afresh: that takes a small part of a call's time, and a request outlives the app that froze it.
func (s *answerSchema) check(answer string) error {
	files := map[string][]byte{}
	for name, text := range s.Files {
		files[name] = text
	}
	compiled, err := schema.Compile(s.Root, files)
	if err != nil {
		return err
	}
	return compiled.Validate([]byte(answer))
}

// guide is the schema as words of the system prompt, for a provider that cannot take it otherwise.
func (s *answerSchema) guide() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Answer with one JSON value and nothing else. It must fit this JSON Schema, %s:\n%s", s.Root, s.Files[s.Root])
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if name != s.Root {
			fmt.Fprintf(&b, "\nIt refers to %s:\n%s", name, s.Files[name])
		}
	}
	return b.String()
}

// unfence returns what is inside a Markdown code block, if the text is just that. A model that is
// only guided often writes one.
func unfence(text string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if inside, closed := strings.CutSuffix(rest, "```"); closed && strings.TrimSuffix(strings.TrimSpace(first), "json") == "```" {
		return inside
	}
	return text
}

// place is a file and a JSON Pointer into it.
type place struct{ file, pointer string }

// bundle is a schema as one document, in which every $ref leads to the top or to a member of $defs.
type bundle struct {
	files map[string]raw
	text  string
	// recursive is true if a part refers to itself, however indirectly. lost is true if a reference
	// needs more than a path and a pointer, so that text cannot be used.
	recursive, lost bool

	refs map[place]string
	open map[place]bool
	defs []string
}

func (s *answerSchema) bundle() *bundle {
	top := place{file: s.Root}
	b := &bundle{files: s.Files, refs: map[place]string{top: "#"}, open: map[place]bool{top: true}}
	members := b.members(b.at(top), s.Root)
	if len(b.defs) > 0 {
		members = append(members, member("$defs", "{"+strings.Join(b.defs, ",")+"}"))
	}
	b.text = "{" + strings.Join(members, ",") + "}"
	return b
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (b *bundle) at(p place) gjson.Result {
	v := gjson.ParseBytes(b.files[p.file])
	for _, step := range strings.Split(p.pointer, "/")[1:] {
		v = v.Get(gjson.Escape(pointerEscapes.Replace(step)))
	}
	b.lost = b.lost || !v.IsObject()
	return v
}

// members copies those of a schema, in order, with their references rewritten.
func (b *bundle) members(n gjson.Result, file string) (members []string) {
	for key, v := range n.ForEach {
		text := v.Raw
		switch key.Str {
		case "$defs", "definitions", "$schema":
			continue
		case "$id":
			b.lost = b.lost || n.Raw != string(b.files[file]) // a nested one moves the base of references
			continue
		case "$dynamicRef", "$recursiveRef":
			b.lost = true
		case "$ref":
			text = string(value.AppendQuoted(nil, b.refer(v.Str, file)))
		case "const", "enum", "default", "examples": // data, whatever its keys
		case "properties", "patternProperties", "dependentSchemas", "dependencies":
			var named []string
			for name, child := range v.ForEach {
				named = append(named, member(name.Str, b.copy(child, file)))
			}
			text = "{" + strings.Join(named, ",") + "}"
		default:
			text = b.copy(v, file)
		}
		members = append(members, member(key.Str, text))
	}
	return members
}

func (b *bundle) copy(v gjson.Result, file string) string {
	switch {
	case v.IsObject():
		return "{" + strings.Join(b.members(v, file), ",") + "}"
	case v.IsArray():
		var items []string
		for _, item := range v.ForEach {
			items = append(items, b.copy(item, file))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return v.Raw
}

// refer returns what a reference in a file becomes, and defines its target the first time.
func (b *bundle) refer(ref, file string) string {
	u, err := url.Parse(ref)
	if err != nil || u.IsAbs() || path.IsAbs(u.Path) || u.Fragment != "" && u.Fragment[0] != '/' {
		b.lost = true
		return ref
	}
	target := place{file, u.Fragment}
	if u.Path != "" {
		target.file = path.Join(path.Dir(file), u.Path)
	}
	if b.refs[target] == "" {
		name := fmt.Sprint("part", len(b.refs))
		b.refs[target], b.open[target] = "#/$defs/"+name, true
		definition := b.copy(b.at(target), target.file)
		b.defs, b.open[target] = append(b.defs, member(name, definition)), false
	}
	b.recursive = b.recursive || b.open[target]
	return b.refs[target]
}
