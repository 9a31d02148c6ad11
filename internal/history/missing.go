package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

// removals has, for each keyed relation, the last record that replaced each row that is now absent.
type removals map[*check.Relation]map[string]removal

type removal struct {
	row  value.Row
	head uint64
	kind string
}

func (g removals) trace(r *record.Record, relation *check.Relation, row value.Row, added bool) {
	switch {
	case relation.Builtin || added && g[relation] == nil:
	case added:
		delete(g[relation], string(row.AppendKey(nil)))
	default:
		if g[relation] == nil {
			g[relation] = map[string]removal{}
		}
		g[relation][string(row.AppendKey(nil))] = removal{row, r.Head, r.Kind}
	}
}

// annotate says what the log knows of each input that a refutation lacks. r may be nil.
// It reports whether it could, which with no removals it cannot for a relation that has had some.
func (g removals) annotate(l *lineage.Lineage, r *explain.Refutation) bool {
	switch {
	case r == nil || r.Holds:
	case !r.Input:
		for _, f := range r.Rules {
			if !g.annotate(l, f.Because) {
				return false
			}
		}
	case strings.HasPrefix(r.Relation, "effect."):
		r.Note = effectState(l, r.Pattern())
	case strings.HasPrefix(r.Relation, "control."):
		r.Note = "no rule derives it"
	case g == nil && l.HasReplaced(r.Pattern().Relation):
		return false
	default:
		r.Note = cmp.Or(g.replaced(r.Pattern()), awaitedReceipts(l, r.Pattern()))
	}
	return true
}

func (g removals) replaced(p explain.Pattern) string {
	var last removal
	for _, r := range g[p.Relation] {
		if slices.Equal(r.row.Pick(p.Columns), p.Values) && (r.head > last.head || r.head == last.head && value.CompareRows(r.row, last.row) < 0) {
			last = r
		}
	}
	if last.head == 0 {
		return ""
	}
	return fmt.Sprintf("%s was stored, and %s at head %d replaced the rows with its key", explain.Exactly(p.Relation, last.row), last.kind, last.head)
}

// effectState explains a missing row of the effect.* family, whose first column is the effect.
func effectState(l *lineage.Lineage, p explain.Pattern) string {
	if len(p.Columns) == 0 || p.Columns[0] != 0 {
		if name, admitted := strings.CutPrefix(p.Relation.Name, "effect.of."); admitted {
			return "no such intent." + name + " has been admitted"
		}
		return "it is true of no effect"
	}
	e, err := l.Effect(p.Values[0].String(), asRecorded)
	if err != nil {
		return "no effect has that id"
	}
	return spellEffect(e)
}

func spellEffect(e lineage.EffectView) string {
	e.Reveal() // the note is masked whole
	return fmt.Sprintf("%s, %s %s, is %s", e.ID, e.Intent, e.Identity, status(e.State, e.Code, ""))
}

// awaitedReceipts names the effects whose receipts could have given a missing row. One that
// succeeded is named only if the row has some of its identity.
func awaitedReceipts(l *lineage.Lineage, p explain.Pattern) string {
	origins := l.Program().Origins(p.Relation)
	if origins == nil {
		return ""
	}
	var effects []string
	all := 0
	for e := range l.Effects(lineage.Filter{}, asRecorded) {
		if slices.ContainsFunc(origins, func(o mapper.Origin) bool { return couldGive(l, e, o, p) }) {
			if all++; all <= maxMatches {
				effects = append(effects, spellEffect(e))
			}
		}
	}
	if all > len(effects) {
		effects = append(effects, fmt.Sprintf("and %d more", all-len(effects)))
	}
	if all == 0 {
		return "receipts fill it, and no effect that could give such a row is outstanding or has failed"
	}
	return "no receipt gave such a row: " + strings.Join(effects, "; ")
}

func couldGive(l *lineage.Lineage, e lineage.EffectView, o mapper.Origin, p explain.Pattern) bool {
	intent := l.Program().Intent(e.Intent)
	if intent == nil || intent.ReceiptKind != o.Kind || o.Intent != "" && o.Intent != e.Intent {
		return false
	}
	_, row, _ := l.IntentOf(e.ID)
	identified := false
	for i, column := range p.Columns {
		if at := slices.Index(intent.Columns, o.Identity[column]); at >= 0 {
			if identified = true; row[at] != p.Values[i] {
				return false
			}
		}
	}
	return identified || e.State != record.Succeeded.String()
}
