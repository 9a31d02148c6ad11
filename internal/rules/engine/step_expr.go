package engine

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// rescue returns the chain that carries on after a step has erred.
type rescue func() step

func (r rescue) run(m *machine, rank uint64, errors ...diag.Error) {
	met := len(m.errors)
	m.errors = append(m.errors, errors...)
	r().run(m, rank)
	m.errors = m.errors[:met]
}

// inputs is the variables of an expression.
type inputs struct {
	vars  []int
	types []value.Type
}

func (in *inputs) load(m *machine) []value.Value {
	for _, v := range in.vars {
		m.values[v] = m.texts.value(in.types[v], m.registers[v])
	}
	return m.values
}

// termStep compares variables and constants.
type termStep struct {
	op          scalar.Comparison
	typ         value.Type
	left, right int
	next        step
}

func (s *termStep) run(m *machine, rank uint64) {
	left, right := m.registers[s.left], m.registers[s.right]
	holds := (left == right) == (s.op == scalar.Equal)
	if s.op != scalar.Equal && s.op != scalar.NotEqual {
		holds = s.op.Holds(m.texts.value(s.typ, left), m.texts.value(s.typ, right))
	}
	if holds {
		s.next.run(m, rank)
	}
}

type compareStep struct {
	compare *check.Compare
	inputs  inputs
	rescue  rescue
	next    step
}

func (s *compareStep) run(m *machine, rank uint64) {
	values := s.inputs.load(m)
	var right value.Value
	left, err := s.compare.Left.Eval(values)
	if err == nil {
		right, err = s.compare.Right.Eval(values)
	}
	if err != nil {
		s.rescue.run(m, rank, *diag.From(err))
	} else if s.compare.Op.Holds(left, right) {
		s.next.run(m, rank)
	}
}

// assignment is the part of a step that gives a variable its value.
type assignment struct {
	register int
	isText   bool
	// given is true if the variable has a value already, which is then only confirmed.
	given  bool
	rescue rescue
	next   step
}

func (a *assignment) assignCell(m *machine, rank, cell uint64) {
	if !a.given || m.registers[a.register] == cell {
		m.registers[a.register] = cell
		a.next.run(m, rank)
	}
}

// assign keeps a new text only for as long as the rest of the chain runs, unless a row takes it.
func (a *assignment) assign(m *machine, rank uint64, v value.Value) {
	cell := m.texts.intern(v)
	if a.isText {
		m.texts.retain(cell)
	}
	a.assignCell(m, rank, cell)
	if a.isText {
		m.texts.release(cell)
	}
}

type bindStep struct {
	assignment
	inputs inputs
	expr   *check.Expr
}

func (s *bindStep) run(m *machine, rank uint64) {
	if v, err := s.expr.Eval(s.inputs.load(m)); err != nil {
		s.rescue.run(m, rank, *diag.From(err))
	} else {
		s.assign(m, rank, v)
	}
}
