// Package explain owns the answers to why a fact holds and why it does not. It searches for them on
// demand in an evaluated database, which it only reads. It knows nothing of effects or storage.
package explain

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// Pattern stands for the rows of a relation that have Values in Columns, which are in order.
type Pattern struct {
	Relation *check.Relation
	Columns  []int
	Values   value.Row
}

// Exactly returns the pattern that only row matches.
func Exactly(r *check.Relation, row value.Row) Pattern {
	p := Pattern{Relation: r, Values: row, Columns: make([]int, len(row))}
	for i := range row {
		p.Columns[i] = i
	}
	return p
}

// Rows returns the rows that match, in no particular order.
func (p Pattern) Rows(db *engine.DB) iter.Seq[value.Row] {
	return db.Match(p.Relation, p.Columns, p.Values)
}

// String spells the pattern as a rule would, with long text cut short.
func (p Pattern) String() string {
	args := make([]string, len(p.Relation.Columns))
	for i := range args {
		args[i] = "_"
	}
	for i, column := range p.Columns {
		args[column] = spell(p.Values[i])
	}
	return p.Relation.Name + "(" + strings.Join(args, ", ") + ")"
}

// ParseFact reads a pattern such as refund_issued("o-1", _). A bare relation name matches every
// row. Shells eat quotes, so text may also be in single quotes or in none.
func ParseFact(program *check.Program, text string) (Pattern, error) {
	name, rest, bracketed := strings.Cut(strings.TrimSuffix(strings.TrimSpace(text), "."), "(")
	name = strings.TrimSpace(name)
	p := Pattern{Relation: program.Relation(name)}
	if p.Relation == nil {
		p.Relation = program.Relation(check.InvariantPrefix + name)
	}
	if p.Relation == nil {
		return p, diag.New("rules.relation.unknown", "no relation %.100q", name).WithClass(diag.NotFound).Suggest(name, program.Names())
	}
	if !bracketed {
		return p, nil
	}
	rest, closed := strings.CutSuffix(strings.TrimSpace(rest), ")")
	if !closed {
		return p, diag.New("rules.syntax", "the fact has no closing bracket").WithHint("it is %s", p.Relation.Signature())
	}
	args := splitArguments(rest)
	if len(args) != len(p.Relation.Columns) {
		return p, diag.New("rules.relation.arity", "%d values do not fit %s", len(args), p.Relation.Signature()).
			WithHint("write _ for any value, and put text that has a comma in double quotes")
	}
	for i, arg := range args {
		if arg == "_" {
			continue
		}
		column := p.Relation.Columns[i]
		v, ok := readValue(arg, column.Type)
		if !ok {
			return p, diag.New("rules.type.mismatch", "column %q of %s is %s, and %.100q cannot be read as that", column.Name, name, column.Type, arg)
		}
		p.Columns, p.Values = append(p.Columns, i), append(p.Values, v)
	}
	return p, nil
}

func splitArguments(s string) []string {
	var args []string
	for more := strings.TrimSpace(s) != ""; more; {
		s = strings.TrimSpace(s)
		quoted, _ := strconv.QuotedPrefix(s)
		if strings.HasPrefix(s, "'") {
			quoted = s[:strings.IndexByte(s[1:], '\'')+2]
		}
		var tail string
		tail, s, more = strings.Cut(s[len(quoted):], ",")
		args = append(args, strings.TrimSpace(quoted+tail))
	}
	return args
}

func readValue(s string, t value.Type) (value.Value, bool) {
	switch {
	case strings.HasPrefix(s, `"`):
		var err error
		if s, err = strconv.Unquote(s); err != nil {
			return value.Value{}, false
		}
	case len(s) > 1 && s[0] == '\'' && s[len(s)-1] == '\'':
		s = s[1 : len(s)-1]
	}
	switch t {
	case value.TypeInt:
		n, err := strconv.ParseInt(strings.ReplaceAll(s, "_", ""), 10, 64)
		return value.Int(n), err == nil
	case value.TypeFloat:
		f, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
		return value.Float(f), err == nil && !math.IsInf(f, 0) && !math.IsNaN(f)
	case value.TypeBool:
		b, err := strconv.ParseBool(s)
		return value.Bool(b), err == nil
	}
	return value.Text(s), true
}
