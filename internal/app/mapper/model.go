package mapper

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// gateModel keeps what a model wrote within proposals, and proposals to whole, valid answers.
// Choosing receipts by the output lets it through as surely as copying it, and a script may do either.
func (r *reader) gateModel(m *mapper, entry *manifest.Key) {
	written, isModel := r.Models[m.kind]
	if m.model = isModel; !isModel {
		return
	}
	for i, c := range m.where {
		if c.element != nil && c.path != nil && len(c.path.steps) > 0 && !slices.Contains(written, c.path.steps[0]) && notInModelReceipt(c.path) != "" {
			m.where[i].path = nil // only the elements can have it
		}
	}
	var reads string
	if entry.Get("script").Set() {
		reads = "a script"
	}
	for _, p := range m.paths() {
		if len(p.steps) == 0 && p.origin == inPayload {
			reads = "the whole receipt"
		} else if p.origin == inPayload && slices.Contains(written, p.steps[0]) {
			reads = p.text
		} else if hint := notInModelReceipt(p); hint != "" {
			file := diag.Source{Name: p.pos.File, Text: string(r.Files[p.pos.File])}
			e := file.Errorf(p.pos.Line, p.pos.Col, "mapper.path.invalid", "no receipt of the kind %q has %q", m.kind, p.text)
			r.problems = append(r.problems, e.WithHint("%s", hint))
		}
	}
	proposes := false
	for _, t := range m.targets {
		if r.Proposes(t.relation) {
			proposes = true
		} else if reads != "" {
			entry.Errorf("rules.proposal.ungated", "a model's output reaches %s through %s, and may be mapped only into proposal.*", t.relation.Name, reads).
				WithHint("map it into a proposal.* relation, and derive the rest with rules")
		}
	}
	if proposes {
		m.where = slices.Insert(m.where, 0, m.onlyDone(entry))
	}
}

func (m *mapper) onlyDone(entry *manifest.Key) condition {
	return condition{path: m.readPath(entry, "outcome", inPayload), oneOf: []value.Value{value.Text(string(effect.Done))}}
}

// paths returns all that a mapper reads without a script.
func (m *mapper) paths() []*path {
	paths := []*path{m.each}
	for _, c := range m.where {
		paths = append(paths, c.path)
	}
	for _, c := range m.columns {
		paths = append(paths, c.path)
	}
	return slices.DeleteFunc(paths, func(p *path) bool { return p == nil })
}

// notInModelReceipt returns a hint if a path that holds nothing of the model's leads nowhere.
// The first to notice would otherwise be a call that has been paid for.
func notInModelReceipt(p *path) string {
	const which = "a binding with a schema gives output, and one without gives text"
	switch {
	case p.origin == inResponse || p.origin == wholeBody:
		return "the body is not kept: " + which
	case p.origin != inPayload:
	case p.steps[0] == llm.OutputMember || p.steps[0] == llm.TextMember:
		return which
	case p.steps[0] == "usage" && len(p.steps) > 1 && !slices.Contains(llm.UsageMembers, p.steps[1]):
		return "usage has: " + strings.Join(llm.UsageMembers, ", ")
	}
	return ""
}
