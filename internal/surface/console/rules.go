package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/surface/console/draw"
)

type rulesPage struct {
	// Focus is the relation whose surroundings are drawn, or nil for all.
	Focus     *check.Relation
	Graph     drawing
	Relations []relationRow
}

type relationRow struct {
	*check.Relation
	Role  string
	Reads []string
}

// relations returns the program's, if the principal may read them.
func (v *visit) relations() ([]*check.Relation, error) {
	_, err := v.Node.Relations(v.ctx())
	return v.Node.App().Program.Relations, err
}

// dependency says that rules for one relation read another.
type dependency struct {
	read, derived *check.Relation
	// class is "negated", "admitted" or empty.
	class string
}

func showRules(v *visit) (any, error) {
	relations, err := v.relations()
	if err != nil {
		return nil, err
	}
	app := v.Node.App()
	dependencies := dependenciesOf(app.Program)
	for _, intent := range app.Intents {
		if intent.Of != nil && intent.Of.Read {
			dependencies = append(dependencies, dependency{intent.Relation, intent.Of, "admitted"})
		}
	}
	relations = slices.DeleteFunc(slices.Clone(relations), func(r *check.Relation) bool { return r.Builtin && !r.Read && !r.Derived })
	var page rulesPage
	drawn := relations
	if name := v.Query("relation"); name != "" {
		if page.Focus = app.Program.Relation(name); page.Focus == nil {
			return nil, diag.New("rules.relation.unknown", "no relation %.100q", name).WithClass(diag.NotFound)
		}
		drawn = around(page.Focus, dependencies)
	}
	page.Graph = drawRules(drawn, page.Focus, dependencies)
	reads := map[*check.Relation][]string{}
	for _, d := range dependencies {
		if d.class != "admitted" {
			reads[d.derived] = append(reads[d.derived], d.read.Name)
		}
	}
	for _, r := range drawn {
		page.Relations = append(page.Relations, relationRow{r, role(r), slices.Compact(slices.Sorted(slices.Values(reads[r])))})
	}
	slices.SortFunc(page.Relations, func(a, b relationRow) int { return cmp.Compare(a.Name, b.Name) })
	return page, nil
}

func dependenciesOf(p *check.Program) (all []dependency) {
	seen := map[dependency]bool{}
	for _, rule := range p.Rules {
		check.Walk(rule.Body, func(l check.Literal) {
			atom, isAtom := l.(*check.Atom)
			if !isAtom {
				return
			}
			d := dependency{read: atom.Relation, derived: rule.Head.Relation}
			if atom.Negated {
				d.class = "negated"
			}
			if !seen[d] {
				seen[d], all = true, append(all, d)
			}
		})
	}
	return all
}

// around returns a relation, what it reads and what reads it.
func around(focus *check.Relation, dependencies []dependency) []*check.Relation {
	near := []*check.Relation{focus}
	for _, d := range dependencies {
		for _, pair := range [][2]*check.Relation{{d.read, d.derived}, {d.derived, d.read}} {
			if pair[0] == focus && !slices.Contains(near, pair[1]) {
				near = append(near, pair[1])
			}
		}
	}
	return near
}

func role(r *check.Relation) string {
	switch prefix, _, dotted := strings.Cut(r.Name, "."); {
	case dotted && slices.Contains([]string{"intent", "control", "decision", "proposal", "invariant"}, prefix):
		return prefix
	case r.Builtin:
		return "runtime"
	case r.Derived:
		return "derived"
	}
	return "input"
}

func drawRules(relations []*check.Relation, focus *check.Relation, dependencies []dependency) drawing {
	var g draw.Graph
	place := map[*check.Relation]int{}
	for i, r := range relations[:min(len(relations), draw.MaxNodes)] {
		n := draw.Node{Text: r.Name, Caption: role(r), Class: role(r), Tip: r.Signature(), Link: link("rules", "relation", r.Name)}
		if r == focus {
			n.Class += " focus"
		}
		place[r], g.Nodes = i, append(g.Nodes, n)
	}
	for _, d := range dependencies {
		from, hasFrom := place[d.read]
		if to, hasTo := place[d.derived]; hasFrom && hasTo && (focus == nil || d.read == focus || d.derived == focus) {
			g.Edges = append(g.Edges, draw.Edge{From: from, To: to, Class: d.class, Back: d.class == "admitted"})
		}
	}
	g.Lay(draw.Down)
	return drawing{g, "Rule graph", len(relations) - len(g.Nodes)}
}
