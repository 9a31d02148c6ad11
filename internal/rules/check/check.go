package check

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// InvariantPrefix goes before an invariant's name in the name of its relation.
const InvariantPrefix = "invariant."

type checker struct {
	host    Host
	program *Program
	// broken has the names whose declarations were refused. Their uses are not reported again.
	broken map[string]bool
	// uses has, for each derived relation, what its rules read.
	uses map[*Relation][]use
	errs diag.List
}

// Check turns the files of one app into a Program. With errors it still returns the Program, with
// every relation and rule head that it could resolve and what each rule reads.
func Check(files []*syntax.File, host Host) (*Program, diag.List) {
	c := &checker{
		host:    host,
		program: &Program{byName: map[string]*Relation{}},
		broken:  map[string]bool{},
		uses:    map[*Relation][]use{},
	}
	for _, b := range host.Builtins {
		if c.program.Relation(b.Name) == nil {
			c.add(&Relation{Name: b.Name, Columns: b.Columns, Builtin: true})
		}
	}
	for _, f := range files {
		for _, name := range f.Broken {
			c.broken[name] = true
		}
		for _, d := range f.Relations {
			c.declare(d)
		}
	}
	for _, f := range files {
		for _, r := range f.Rules {
			c.rule(r)
		}
	}
	for _, f := range files {
		for _, v := range f.Invariants {
			c.invariant(v)
		}
	}
	c.stratify()
	return c.program, c.errs
}

func (c *checker) errorf(at syntax.Span, code, format string, args ...any) syntax.Reported {
	return syntax.Report(&c.errs, at.Errorf(code, format, args...))
}

func (c *checker) add(r *Relation) {
	r.ID = len(c.program.Relations)
	c.program.Relations = append(c.program.Relations, r)
	c.program.byName[r.Name] = r
}

// reserved reports whether the name is the host's or the language's own.
func (c *checker) reserved(name string) bool {
	r := c.program.Relation(name)
	return r != nil && r.Builtin || name == "passed" || strings.HasPrefix(name, InvariantPrefix) ||
		slices.ContainsFunc(c.host.Reserved, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (c *checker) derivable(name string) bool {
	return !c.reserved(name) || slices.ContainsFunc(c.host.Builtins, func(b Builtin) bool { return b.Name == name && b.Derivable })
}

func (c *checker) declare(d *syntax.Decl) {
	for i, column := range d.Columns {
		if slices.ContainsFunc(d.Columns[:i], func(earlier value.Column) bool { return earlier.Name == column.Name }) {
			c.errorf(d.ColumnSpans[i], "rules.column.duplicate", "%s has two columns called %q", d.Name, column.Name)
		}
	}
	earlier := c.program.Relation(d.Name)
	switch {
	case earlier == nil && c.reserved(d.Name):
		c.broken[d.Name] = true
		c.errorf(d.Span, "rules.relation.reserved", "the name %q is reserved", d.Name).WithHint("choose another name")
	case earlier == nil:
		c.add(&Relation{Span: d.Span, Name: d.Name, Columns: d.Columns})
	case !earlier.Builtin:
		c.errorf(d.Span, "rules.relation.duplicate", "%q is declared twice", d.Name).WithHint("the first is at %s", earlier.Pos)
	case !c.derivable(d.Name) || !slices.EqualFunc(d.Columns, earlier.Columns, func(a, b value.Column) bool { return a.Type == b.Type }):
		c.errorf(d.Span, "rules.relation.reserved", "%s is built in", earlier.Signature()).WithHint("remove this declaration")
	}
}

// resolve returns the relation that a match names, or nil after an error.
func (c *checker) resolve(match *syntax.Expr) *Relation {
	r := c.program.Relation(match.Name)
	switch {
	case r != nil && strings.HasPrefix(r.Name, InvariantPrefix):
		c.errorf(match.Span, "rules.relation.reserved", "rules cannot read an invariant").WithHint("give its body a relation of its own, and read that")
		return nil
	case r == nil && !c.broken[match.Name] && len(c.errs) <= syntax.MaxErrors:
		e := c.errorf(match.Span, "rules.relation.unknown", "no relation %q", match.Name)
		if !c.reserved(match.Name) {
			e.WithHint("declare it: relation %s(column: type, ...)", match.Name)
		}
		e.Suggest(match.Name, append(c.program.Names(), "passed"))
	}
	return r
}

// fits reports whether a match has a value for each column.
func (c *checker) fits(match *syntax.Expr, r *Relation) bool {
	if r != nil && len(match.Args) != len(r.Columns) {
		c.errorf(match.Span, "rules.relation.arity", "%s has %s, not %d", r.Name, plural(len(r.Columns), "column"), len(match.Args)).
			WithHint("it is %s", r.Signature())
		return false
	}
	return r != nil
}

func (c *checker) rule(r *syntax.Rule) {
	var head *Relation
	if c.derivable(r.Head.Name) {
		head = c.resolve(r.Head)
	} else if !c.broken[r.Head.Name] {
		c.errorf(r.Head.Span, "rules.relation.reserved", "%q is read-only, so no rule can derive it", r.Head.Name)
	}
	s := c.openRule(r.Span, r.Head, r.Body)
	s.finish(head, s.terms(r.Head, head, inHead))
}

func (c *checker) invariant(v *syntax.Invariant) {
	r := &Relation{Span: v.Head.Span, Name: InvariantPrefix + v.Head.Name}
	s := c.openRule(v.Span, v.Head, v.Body)
	var args []Term
	for i, arg := range v.Head.Args {
		if arg.Kind != syntax.Name {
			c.errorf(arg.Span, "rules.invariant.variable", "an invariant lists only variables").WithHint("they name the intent columns that it covers")
		} else if slices.ContainsFunc(v.Head.Args[:i], func(earlier *syntax.Expr) bool { return earlier.Name == arg.Name }) {
			c.errorf(arg.Span, "rules.column.duplicate", "%s lists %q twice", v.Head.Name, arg.Name)
		} else if i == syntax.MaxColumns {
			c.errorf(arg.Span, "rules.limit", "more than %d variables", syntax.MaxColumns)
		} else if e := s.expr(arg, inHead); e != nil {
			r.Columns = append(r.Columns, value.Column{Name: arg.Name, Type: e.Type})
			args = append(args, e.Term)
		}
	}
	if earlier := c.program.Relation(r.Name); earlier != nil {
		c.errorf(r.Span, "rules.invariant.duplicate", "two invariants are called %q", v.Head.Name).WithHint("the first is at %s", earlier.Pos)
		s.finish(nil, nil)
		return
	}
	c.add(r)
	c.program.Invariants = append(c.program.Invariants, &Invariant{Span: v.Span, Name: v.Head.Name, Relation: r})
	s.finish(r, args)
}
