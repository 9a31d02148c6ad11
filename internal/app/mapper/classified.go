package mapper

import (
	"slices"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/rules/check"
)

// readClassified reads the paths under secret, sensitive and internal, once the columns have been read.
func (r *reader) readClassified(m *mapper, entry *manifest.Key) {
	from := inPayload
	if m.each != nil {
		from = inElement
	}
	for class := classify.Internal; class <= classify.Secret; class++ {
		for _, key := range entry.Get(classify.Names[class]).Items() {
			for _, p := range m.classifiedPaths(key, from) {
				switch {
				case p.origin == inVariable:
					key.Errorf("mapper.path.invalid", "%s is no part of the payload, and cannot be classified", p.text)
				case m.receipt && class == classify.Secret:
					key.Errorf("manifest.key.conflict", "a receipt is never refused, so none of it can be secret").WithHint("make it sensitive")
				default:
					m.fields, r.set.classifies = m.fields.With(classify.Fields{{Path: m.rooted(p), Class: class}}), true
				}
			}
		}
	}
}

// classifiedPaths takes a column's name to mean its path as well: that slip must not leave the column open.
func (m *mapper) classifiedPaths(key *manifest.Key, from origin) (paths []*path) {
	text := key.Word("")
	if i := slices.IndexFunc(m.columns, func(c column) bool { return c.Name == text && c.path != nil }); i >= 0 {
		if paths = append(paths, m.columns[i].path); m.receipt {
			return paths
		}
	}
	if text != "" {
		if p := m.readPath(key, text, from); p != nil {
			paths = append(paths, p)
		}
	}
	return paths
}

// rooted returns a path's steps from the payload.
func (m *mapper) rooted(p *path) []string {
	if p.origin == inElement && m.each != nil {
		return slices.Concat(m.each.steps, []string{classify.Any}, p.steps)
	}
	return p.steps
}

// Classifies reports whether any mapper classifies anything.
func (s *Set) Classifies() bool { return s.classifies }

// Fields returns what mappers classify in a kind, whether or not their where holds. intent is set for receipts.
func (s *Set) Fields(kind, intent string) (fields classify.Fields) {
	for _, m := range s.byKind[kind] {
		if m.intent == "" || m.intent == intent {
			fields = fields.With(m.fields)
		}
	}
	return fields
}

// Inflow is what is classified in the observations of one classified lineage.
type Inflow struct {
	// Fields is by kind.
	Fields map[string]classify.Fields
	// Echoes reports whether a kind that is no receipt's may repeat what was sent.
	Echoes func(kind string) bool
	// Identity reports whether a column is classified in the intent, or in any intent for "".
	Identity func(intent, column string) bool
}

// Spread tells mark of each column that a classified value may be mapped into.
func (s *Set) Spread(in Inflow, mark func(r *check.Relation, column int)) {
	for kind, mappers := range s.byKind {
		fields := in.Fields[kind]
		for _, m := range mappers {
			echoes := m.receipt || in.Echoes(kind)
			for _, t := range m.targets {
				for i := range t.relation.Columns {
					var p *path
					if m.script == nil {
						if p = m.columns[i].path; p == nil || p.origin == inVariable {
							continue
						}
					}
					if echoes && m.mayEcho(p, in) || !echoes && fields.Touches(m.rootedOrWhole(p)) {
						mark(t.relation, i)
					}
				}
			}
		}
	}
}

// rootedOrWhole takes nil for a script, which reads all of the payload.
func (m *mapper) rootedOrWhole(p *path) []string {
	if p == nil {
		return nil
	}
	return m.rooted(p)
}

// mayEcho is true of all that a provider or an operator wrote: either may repeat anything that was ever sent.
func (m *mapper) mayEcho(p *path, in Inflow) bool {
	switch {
	case p == nil || p.origin != inPayload || len(p.steps) == 0:
		return true
	case p.steps[0] == "identity":
		return len(p.steps) == 1 || in.Identity(m.intent, p.steps[1])
	}
	return !slices.Contains(receiptMembers, p.steps[0]) && !m.isAt(p, "response", "status")
}
