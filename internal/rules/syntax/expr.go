package syntax

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// precedence has the binary operators, the loosest first.
var precedence = [][]string{{"+", "-"}, {"*", "/", "%"}}

func atComparison(t token) bool {
	_, ok := scalar.ParseComparison(t.means)
	return t.kind == sign && ok || t.is("=")
}

func (p *parser) expr() *Expr { return p.binary(0) }

func (p *parser) binary(level int) *Expr {
	if level == len(precedence) {
		return p.operand()
	}
	start := p.peek(0)
	e := p.binary(level + 1)
	for slices.ContainsFunc(precedence[level], p.peek(0).is) {
		op := p.next().means
		args := []*Expr{e, p.binary(level + 1)}
		e = &Expr{Span: p.since(start), Kind: Operator, Name: op, Args: args}
	}
	return e
}

func (p *parser) operand() *Expr {
	p.count(&p.nesting, MaxNesting, "levels of nesting")
	defer func() { p.nesting-- }()
	start := p.peek(0)
	switch {
	case start.kind == quoted:
		return &Expr{Span: p.next().Span, Value: value.Text(start.means)}
	case start.kind == number:
		return p.number(start, "")
	case p.accept("true"), p.accept("false"):
		return &Expr{Span: start.Span, Value: value.Bool(start.is("true"))}
	case p.accept("_"):
		return &Expr{Span: start.Span, Kind: Wildcard}
	case p.accept("-"):
		if p.peek(0).kind == number {
			return p.number(start, "-")
		}
		args := []*Expr{p.operand()}
		return &Expr{Span: p.since(start), Kind: Operator, Name: "-", Args: args}
	case p.accept("("):
		e := p.expr()
		p.expect(")", "brackets hold one value; give a group of conditions a relation of its own")
		e.Span = p.since(start)
		return e
	case p.atAggregate():
		return p.aggregate()
	}
	return p.named(p.name("a value"))
}

// named reads the arguments that follow a name, if there are any.
func (p *parser) named(name token) *Expr {
	e := &Expr{Kind: Name, Name: name.means}
	if p.accept("(") {
		e.Kind = Call
		p.list(func() {
			e.Args = append(e.Args, p.expr())
			if t := p.peek(0); t.is(":") || t.is("=") {
				p.unexpected(`"," or ")"`, "columns go by position; write _ for one that does not matter")
			}
		})
	}
	e.Span = p.since(name)
	return e
}

func (p *parser) number(start token, minus string) *Expr {
	written := p.next().Text
	digits := minus + strings.ReplaceAll(written, "_", "")
	e := &Expr{Span: p.since(start)}
	n, err := strconv.ParseInt(digits, 10, 64)
	e.Value = value.Int(n)
	if strings.ContainsAny(digits, ".eE") && !strings.ContainsAny(digits, "xX") {
		var f float64
		if f, err = strconv.ParseFloat(digits, 64); err == nil {
			e.Value = value.Float(f)
		}
	}
	if errors.Is(err, strconv.ErrRange) {
		p.errorf(e.Span, "%.60s does not fit in 64 bits", e.Text)
	} else if err != nil {
		problem := p.errorf(e.Span, "%.60s is not a number", e.Text)
		if d, err := value.ParseDuration(written); err == nil {
			problem.WithHint("times are in milliseconds: write %d", d.Milliseconds())
		}
	}
	return e
}

func isAggregator(t token) bool {
	_, ok := scalar.ParseAggregator(t.means)
	return t.kind == word && ok
}

// atAggregate tells an aggregate from a variable, which may well be called count or max. It also
// takes what only looks like one, such as `avg x : {`, so that the checker can name the real ones.
func (p *parser) atAggregate() bool {
	name, next := p.peek(0), p.peek(1)
	switch {
	case name.kind != word || p.inOperand:
		return false
	case next.is("{"), next.is(":") && p.peek(2).is("{"):
		return true
	case next.kind == word && p.peek(2).is(":"):
		return true
	case !isAggregator(name):
		return false
	case next.is("(") || next.is("-"):
		return p.colonFollows()
	}
	return next.kind == number || next.kind == quoted || next.kind == word && !next.first
}

// colonFollows reports whether the expression after the next token ends in an aggregate's colon.
func (p *parser) colonFollows() bool {
	const reach = 256
	depth := 0
	for n := 1; n < reach && depth >= 0; n++ {
		switch t := p.peek(n); {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(":"):
			return depth == 0
		case t.is("."), t.kind == endOfFile, atComparison(t), depth == 0 && (t.is(",") || isAggregator(t)):
			return false
		}
	}
	return false
}

func (p *parser) aggregate() *Expr {
	const form = "an aggregate is written: sum x : { body(x) }"
	p.count(&p.aggregates, MaxAggregateNesting, "aggregates inside each other")
	name := p.next()
	e := &Expr{Kind: Aggregate, Name: name.means}
	if t := p.peek(0); !t.is(":") && !t.is("{") {
		p.inOperand = true
		e.Args = []*Expr{p.expr()}
		p.inOperand = false
	}
	p.expect(":", form)
	p.expect("{", form)
	e.Body = p.body()
	if !p.accept("}") {
		p.unexpected(`"," or "}"`, "")
	}
	p.aggregates--
	e.Span = p.since(name)
	return e
}
