// Package check owns the meaning of rules: it resolves names, checks types, safety and
// stratification, and yields the Program that is evaluated and explained.
// It knows nothing of effects or storage; the host tells it which relations are built in.
package check

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// Builtin is a relation that exists without a declaration.
type Builtin struct {
	Name    string
	Columns []value.Column
	// Derivable lets rules derive it. Otherwise it is an input that only the host fills.
	Derivable bool
}

// Host is what the surrounding program adds to the language.
type Host struct {
	Builtins []Builtin
	// Reserved has prefixes, such as "effect.", under which nothing may be declared, and only
	// Derivable builtins derived.
	Reserved []string
}

// Program is a checked set of rules. It never changes, so any number of goroutines may share it.
// One that came with errors can be inspected, but not evaluated.
type Program struct {
	// Relations has the builtins, then the declared relations, then one for each invariant.
	Relations []*Relation
	// Rules has every rule, constant fact and invariant body.
	Rules      []*Rule
	Invariants []*Invariant
	// Strata has every derived relation once. A stratum reads only inputs, earlier strata and itself.
	Strata []*Stratum
	// Warnings are what has a meaning, and probably not the intended one.
	Warnings diag.List

	byName map[string]*Relation
}

// Relation returns the relation with that name, or nil.
func (p *Program) Relation(name string) *Relation { return p.byName[name] }

// Names returns the name of every relation.
func (p *Program) Names() []string {
	names := make([]string, len(p.Relations))
	for i, r := range p.Relations {
		names[i] = r.Name
	}
	return names
}

// Relation is a named set of rows. Its span is the name in its declaration, and empty for a builtin.
type Relation struct {
	syntax.Span
	// ID is the index in Program.Relations.
	ID      int
	Name    string
	Columns []value.Column
	Builtin bool
	// Derived is true if it has a rule or a constant fact. Any other relation is an input.
	Derived bool
	// Read is true if some body mentions it.
	Read  bool
	Rules []*Rule
	// Stratum is nil for an input.
	Stratum *Stratum
}

// Signature spells the relation as a declaration does: name(column: type, ...).
func (r *Relation) Signature() string {
	return r.Name + "(" + value.SpellColumns(r.Columns) + ")"
}

// Stratum is a set of relations that depend on each other, or one relation that is in no cycle.
// Its rules never read its own relations under not or inside an aggregate.
type Stratum struct {
	// ID is the index in Program.Strata.
	ID        int
	Relations []*Relation
	// Recursive is true if one of its rules reads one of its relations.
	Recursive bool
}

// Invariant is a body that should never match. Its span is the whole statement.
type Invariant struct {
	syntax.Span
	Name string
	// Relation is derived, is named "invariant.NAME", and has a row for each violation. Its
	// columns are the invariant's variables.
	Relation *Relation
}
