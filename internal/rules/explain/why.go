package explain

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// Proof is one reason that a fact holds: a graph with no cycles, in which each fact appears once.
type Proof struct {
	// Nodes has the root first.
	Nodes []Node `json:"nodes"`
}

// Kind says what a Node claims.
type Kind string

// The kinds of node.
const (
	// Stored is a row of an input relation.
	Stored Kind = "stored"
	// Derived is a row that a rule derives. Its children are that rule's conditions.
	Derived Kind = "derived"
	// Absent is a not: no row matches.
	Absent Kind = "absent"
	// Aggregate has its matches as children.
	Aggregate Kind = "aggregate"
	// Member is one match of an aggregate whose body has several conditions, which are its children.
	Member Kind = "member"
	// Condition is a comparison or a binding.
	Condition Kind = "condition"
	// Passed is a test of the time.
	Passed Kind = "passed"
)

// Node is one step of a Proof.
type Node struct {
	Kind Kind `json:"kind"`
	// Text is the fact or condition with its values filled in. Long text is cut short.
	Text     string `json:"text"`
	Relation string `json:"relation,omitempty"`
	// Row is set for a stored or derived fact. Values is that row as an object, by column name.
	Row    value.Row       `json:"-"`
	Values json.RawMessage `json:"row,omitempty"`
	// Rule is set for a derived fact.
	Rule *Source `json:"rule,omitempty"`
	// Condition is set for what is not a fact or a member.
	Condition *Source `json:"condition,omitempty"`
	// Children are indexes in Proof.Nodes.
	Children []int `json:"children,omitempty"`
	// Omitted counts the matches of an aggregate that are not among its children.
	Omitted int `json:"omitted,omitempty"`
	// Note is for the caller to fill, with where a stored row came from. String shows it.
	Note string `json:"note,omitempty"`
}

// Source is a rule or a condition as it was written.
type Source struct {
	Pos  diag.Pos `json:"position"`
	Text string   `json:"text"`
}

func sourceOf(l check.Literal) *Source { return &Source{l.Source().Pos, l.Source().Text} }

// MaxNodes bounds the size of a proof.
const MaxNodes = 1_000_000

type prover struct {
	ranker
	nodes      []Node
	facts      map[fact]int
	aggregates map[group]int
	relations  map[string]*check.Relation
}

// Why returns a proof of a row. The database must be settled.
func Why(db *engine.DB, r *check.Relation, row value.Row) (*Proof, error) {
	if !db.Contains(r, row) {
		return nil, diag.New("rules.fact.absent", "%s does not hold", Exactly(r, row)).WithClass(diag.NotFound).WithHint("ask why-not")
	}
	p := &prover{
		ranker: ranker{deriver: newDeriver(db), goals: map[fact]*goal{}},
		facts:  map[fact]int{}, aggregates: map[group]int{}, relations: map[string]*check.Relation{},
	}
	p.fact(r, row)
	// The nodes are their own work list, so a long chain needs no deep stack.
	for i := 0; i < len(p.nodes); i++ { //nolint:intrange // the list grows
		if p.nodes[i].Kind != Derived {
			continue
		}
		justified := p.justify(i)
		if p.overLimit() {
			return nil, diag.New("rules.explain.limit", "the proof of %s takes more than %d steps or %d nodes", p.nodes[0].Text, MaxSteps, MaxNodes).
				WithClass(diag.TooLarge).WithHint("ask about a fact that it rests on")
		}
		if !justified {
			return nil, fmt.Errorf("no rule derives %s: the database has changes that are not settled", p.nodes[i].Text)
		}
	}
	return &Proof{Nodes: p.nodes}, nil
}

func (p *prover) overLimit() bool { return p.exhausted() || len(p.nodes) > MaxNodes }

func (p *prover) add(n Node) int {
	p.nodes = append(p.nodes, n)
	return len(p.nodes) - 1
}

func (p *prover) fact(r *check.Relation, row value.Row) int {
	f := p.factOf(r, row)
	if i, ok := p.facts[f]; ok {
		return i
	}
	n := Node{
		Kind: Stored, Text: Exactly(r, row).String(), Relation: r.Name, Row: slices.Clone(row),
		Values: value.Portable(value.AppendObject(nil, value.ColumnNames(r.Columns), row)),
	}
	if r.Derived {
		n.Kind = Derived
	}
	p.facts[f] = p.add(n)
	p.relations[r.Name] = r
	return p.facts[f]
}

// justify gives a derived node its rule and its children.
func (p *prover) justify(node int) bool {
	r, row := p.relations[p.nodes[node].Relation], p.nodes[node].Row
	rank := 0
	if r.Stratum.Recursive {
		rank = p.rank(p.factOf(r, row))
	}
	var chosen *match
	p.derivations(r, row, func(rule *check.Rule, m *match) bool {
		if slices.ContainsFunc(p.premises(rule, m), func(g *goal) bool { return g.rank == 0 || g.rank >= rank }) {
			return true
		}
		chosen, p.nodes[node].Rule = m.snapshot(), &Source{rule.Pos, rule.Text}
		return false
	})
	if chosen != nil {
		children := p.conditions(chosen)
		p.nodes[node].Children = children
	}
	return chosen != nil
}

// conditions returns a node for each literal of a match, but for the arithmetic that nobody wrote.
func (p *prover) conditions(m *match) []int {
	var nodes []int
	for i, l := range m.body {
		if a := asJoin(l); a != nil {
			nodes = append(nodes, p.fact(a.Relation, m.rows[i]))
			continue
		}
		if l.IsImplied() {
			continue
		}
		n := Node{Kind: Condition, Text: m.spellLiteral(l), Condition: sourceOf(l)}
		switch l := l.(type) {
		case *check.Atom:
			n.Kind, n.Relation = Absent, l.Relation.Name
		case *check.Passed:
			n.Kind = Passed
		case *check.Aggregate:
			nodes = append(nodes, p.aggregate(n, m, l))
			continue
		}
		nodes = append(nodes, p.add(n))
	}
	return nodes
}

func (p *prover) aggregate(n Node, m *match, a *check.Aggregate) int {
	if i, ok := p.aggregates[m.group(a)]; ok {
		return i
	}
	members, all := m.members(a)
	n.Kind, n.Omitted = Aggregate, all-len(members)
	for i, member := range members {
		if p.overLimit() {
			break
		}
		children := p.conditions(member)
		if len(a.Body) > 1 {
			children = []int{p.add(Node{Kind: Member, Text: fmt.Sprintf("match %d gives %s", i+1, spell(a.Of.Eval(member.vars))), Children: children})}
		}
		n.Children = append(n.Children, children...)
	}
	p.aggregates[m.group(a)] = p.add(n)
	return p.aggregates[m.group(a)]
}
