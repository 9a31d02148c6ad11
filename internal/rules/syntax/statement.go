package syntax

import (
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

func (p *parser) statement() {
	start := p.peek(0)
	switch p.keyword() {
	case "relation":
		p.declaration()
	case "rule":
		p.rule(start)
	default:
		p.invariant(start)
	}
}

// keyword consumes the word that opens a statement. If that is missing or misspelt, it reports so
// and returns the one that was meant.
func (p *parser) keyword() string {
	t, after := p.peek(0), p.peek(1)
	if t.kind == word && isKeyword(t.means) {
		return p.next().means
	}
	meant, slip := diag.Nearest(t.Text, keywords)
	switch {
	case t.kind == word && after.kind == word && slip:
		p.errorf(p.next().Span, "no statement starts with %s", t.describe()).WithHint("did you mean %q?", meant)
		return meant
	case t.kind == word && (after.is("(") || after.is(":-")):
		if meant = "rule"; p.peek(3).is(":") {
			meant = "relation"
		}
		e := p.errorf(t.Span, "a statement starts with relation, rule or invariant").WithHint("write %q before this", meant)
		if meant == "rule" && p.last.is(".") && t.Pos.Col > 1 {
			e.WithHint("if this belongs to the rule before it, that needs a comma in place of its full stop")
		}
		return meant
	case t.kind != junk:
		p.errorf(t.Span, "expected relation, rule or invariant, found %s", t.describe())
	}
	p.next()
	panic(abandon{})
}

func (p *parser) name(what string) token {
	if t := p.peek(0); t.kind != word || t.is("_") || isReserved(t.means) || p.atBoundary() {
		p.unexpected(what, "")
	} else if len(t.Text) > MaxName {
		Report(&p.errs, t.Errorf("rules.limit", "a name is longer than %d bytes", MaxName))
		panic(abandon{})
	}
	return p.next()
}

func isReserved(s string) bool { return s == "not" || s == "true" || s == "false" }

// list reads comma-separated items up to a closing bracket. A last comma is allowed.
func (p *parser) list(item func()) {
	for !p.accept(")") {
		item()
		if !p.peek(0).is(")") && !p.accept(",") {
			p.unexpected(`"," or ")"`, "")
		}
	}
}

func (p *parser) declaration() {
	name := p.name("the name of a relation")
	d := &Decl{Span: name.Span, Name: name.means}
	p.file.Broken = append(p.file.Broken, d.Name)
	typed, columns := true, 0
	if p.accept("(") {
		p.list(func() {
			p.count(&columns, MaxColumns, "columns")
			column := p.name("the name of a column")
			p.expect(":", "a column is written name: type, as in order: text")
			t, known := p.columnType()
			typed = typed && known
			d.Columns = append(d.Columns, value.Column{Name: column.means, Type: t})
			d.ColumnSpans = append(d.ColumnSpans, column.Span)
		})
	}
	_ = p.accept(".") || p.accept(";")
	if typed {
		p.file.Broken = p.file.Broken[:len(p.file.Broken)-1]
		p.file.Relations = append(p.file.Relations, d)
	}
}

var foreignTypes = map[string]string{
	"string": "text", "str": "text", "symbol": "text", "varchar": "text", "bytes": "text",
	"integer": "int", "int64": "int", "bigint": "int", "number": "int", "time": "int", "timestamp": "int",
	"float64": "float", "double": "float", "real": "float", "boolean": "bool",
}

func (p *parser) columnType() (value.Type, bool) {
	name := p.name("a type")
	var names []string
	for t := value.TypeText; t <= value.TypeBool; t++ {
		if names = append(names, t.String()); t.String() == name.means {
			return t, true
		}
	}
	e := Report(&p.errs, name.Errorf("rules.type.unknown", "no type %s; the types are text, int, float and bool", name.describe()))
	if ours, ok := foreignTypes[strings.ToLower(name.means)]; ok {
		e.WithHint("did you mean %q?", ours)
	} else {
		e.Suggest(name.means, names)
	}
	return 0, false
}

func (p *parser) head(what string) *Expr { return p.named(p.name(what)) }

func (p *parser) rule(start token) {
	r := &Rule{Head: p.head("the relation that the rule derives")}
	t := p.peek(0)
	switch {
	case p.accept(":-"):
		r.Body = p.body()
	case t.is(":"), t.is("="), t.is("<"), t.is("<="), t.is("if"), t.is("when"), t.is("where"):
		p.unexpected(`":-"`, "a rule is written: rule head(x) :- body(x).")
	case t.is(","):
		p.unexpected(`":-" or "."`, "a rule has one head")
	}
	p.fullStop()
	r.Span = p.since(start)
	p.file.Rules = append(p.file.Rules, r)
}

func (p *parser) invariant(start token) {
	v := &Invariant{Head: p.head("the name of the invariant")}
	p.expect("never", "an invariant is written: invariant name(x) never body(x).")
	v.Body = p.body()
	p.fullStop()
	v.Span = p.since(start)
	p.file.Invariants = append(p.file.Invariants, v)
}

func (p *parser) fullStop() {
	switch {
	case p.accept("."), p.accept(";"), p.last.is(";"):
	case p.atBoundary():
		p.errorf(p.afterLast(), "the statement has no full stop").WithHint(`end it with "."`)
	default:
		p.unexpected(`"," or "."`, "")
	}
}

func (p *parser) body() []*Condition {
	var body []*Condition
	for {
		body = append(body, p.condition())
		switch t := p.peek(0); {
		case p.accept(","):
		case p.accept(";"):
			if p.atBoundary() {
				return body
			}
		case t.is("and"), t.is("AND"):
			p.errorf(p.next().Span, "rules have no %q", t.Text).WithHint("separate conditions with a comma")
		case t.is("or"), t.is("OR"):
			p.errorf(p.next().Span, "rules have no %q", t.Text).WithHint(orHint)
		case t.kind == word && t.first && !p.atBoundary():
			p.errorf(p.afterLast(), "a comma is missing between two conditions").WithHint(`add ","`)
		default:
			return body
		}
	}
}

func (p *parser) condition() *Condition {
	p.count(&p.conditions, MaxConditions, "conditions in one statement")
	start := p.peek(0)
	if start.is(".") || start.is("}") || p.atBoundary() {
		p.unexpected("a condition", "")
	}
	if start.is("NOT") && p.peek(1).kind == word {
		p.errorf(start.Span, "keywords are in lower case").WithHint("write not")
		p.ahead[0].means = "not"
	}
	c := &Condition{Negated: p.accept("not")}
	c.Left = p.expr()
	if atComparison(p.peek(0)) {
		c.Op = p.next().means
		c.Right = p.expr()
	}
	switch t := p.peek(0); {
	case atComparison(t):
		p.unexpected(`"," or "."`, "a condition has one comparison: write a < b, b < c")
	case t.is("is"):
		p.unexpected(`"," or "."`, "write = to give a variable a value")
	case t.is("in"), t.is("IN"):
		p.unexpected(`"," or "."`, "put the values in a relation of constant facts, and match that")
	}
	c.Span = p.since(start)
	return c
}
