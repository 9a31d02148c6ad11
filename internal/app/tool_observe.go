package app

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

func (l *loader) readObserveTool(entry *manifest.Key, t *Tool) {
	t.pin(entry, "records an observation")
	t.Observe = l.own(entry.Get("observe"), "tool")
	t.OutputSchema = effect.Shape{{Name: "head", Type: "integer"}}.Schema()
	a, file := l.App, entry.Get("schema")
	schema := l.readSchema(file)
	if schema != nil {
		t.InputSchema = json.RawMessage(l.Files.source(file.Path()).Text)
	}
	if key := entry.Get("approves"); key.Set() {
		if t.Approves = l.namedRelation(key); schema != nil {
			file.Invalid("a tool that approves takes a row, a head and a reason, and so has no schema of its own")
		} else if t.Approves != nil {
			t.InputSchema = approvalShape(t.Approves).Schema()
		}
	}
	t.local(effect.Safety{Repeatable: true}, func(in effect.Input) error {
		if schema != nil {
			if err := schema.Validate(in.JSON); err != nil {
				return diag.New(effect.CodeInput, "%s", diag.From(err).Message)
			}
		}
		payload, _, err := t.Observed(in.JSON)
		if err != nil {
			return err
		}
		_, err = a.Map(Observation{Kind: t.Observe, Payload: payload, Head: 1, Time: in.Time, ID: in.Effect, Actor: Observer(in.Actor), Lineage: in.Lineage, Tenant: in.Tenant})
		return err
	})
}

// Observer returns the actor of what an observe tool records. A workflow or an intent is no principal.
func Observer(caller string) string { return cmp.Or(caller, "runtime") }

// describeObserved gives each observe tool that has no schema the one that its mappers imply.
func (l *loader) describeObserved(root *manifest.Key) {
	for _, entry := range root.Get("tools").Entries() {
		t := l.Tools[entry.Name]
		if t.Observe == "" {
			continue
		}
		l.expectMapper(entry.Get("observe"), "tool.kind.unmapped")
		if t.InputSchema != nil {
			continue
		}
		implied := &objectSchema{Type: "object"}
		for _, file := range l.manifests {
			for _, m := range file.Root.Get("mappers").Items() {
				if m.Find("kind").Any() == t.Observe {
					l.imply(implied, m)
				}
			}
		}
		t.InputSchema, _ = json.Marshal(implied) // it has only strings
	}
}

// objectSchema is as much of JSON Schema as dotted paths can fill in.
type objectSchema struct {
	Type       string                   `json:"type,omitempty"`
	Properties map[string]*objectSchema `json:"properties,omitempty"`
	Required   []string                 `json:"required,omitempty"`
}

var plainPath = regexp.MustCompile(`^[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*$`)

func (l *loader) imply(root *objectSchema, m *manifest.Key) {
	keys, _ := m.Any().(map[string]any)
	name, _ := keys["relation"].(string)
	columns, _ := keys["columns"].(map[string]any)
	defaults, _ := keys["defaults"].(map[string]any)
	relation := l.Program.Relation(name)
	if relation == nil || keys["each"] != nil {
		return
	}
	for _, c := range relation.Columns {
		path, _ := columns[c.Name].(string)
		if !plainPath.MatchString(path) {
			continue
		}
		at := root
		for step := range strings.SplitSeq(path, ".") {
			at = at.member(step, keys["where"] == nil && defaults[c.Name] == nil)
		}
		if at.Properties == nil {
			at.Type = effect.SchemaTypes[c.Type]
		}
	}
}

func (s *objectSchema) member(name string, required bool) *objectSchema {
	if s.Type = "object"; s.Properties == nil {
		s.Properties = map[string]*objectSchema{}
	}
	if s.Properties[name] == nil {
		s.Properties[name] = &objectSchema{}
	}
	if required && !slices.Contains(s.Required, name) {
		s.Required = append(s.Required, name)
	}
	return s.Properties[name]
}
