package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

type factsPage struct {
	Lineage, Relation string
	// Declared are the app's relations, and Builtin the runtime's.
	Declared, Builtin []string
	table
}

// table is a page of a relation.
type table struct {
	node.FactsPage
	Rows []factRow
}

type factRow struct {
	Values value.Row
	// Pattern asks for its proof.
	Pattern string
	Masked  bool
}

func showFacts(v *visit) (any, error) {
	relations, err := v.relations()
	if err != nil {
		return nil, err
	}
	page := factsPage{Lineage: v.Query("lineage"), Relation: v.Query("relation")}
	if page.Lineage == "" {
		if page.Lineage, err = v.usualLineage(); err != nil {
			return nil, err
		}
	}
	for _, r := range relations {
		if r.Builtin {
			page.Builtin = append(page.Builtin, r.Name)
		} else {
			page.Declared, page.Relation = append(page.Declared, r.Name), cmp.Or(page.Relation, r.Name)
		}
	}
	slices.Sort(page.Declared)
	slices.Sort(page.Builtin)
	page.Relation = cmp.Or(page.Relation, "effect.open")
	page.table, err = v.facts(node.FactsQuery{Lineage: page.Lineage, Relation: page.Relation, Cursor: v.Query("cursor"), Limit: pageSize})
	return page, err
}

// usualLineage is the default one or, if the principal sees none of that name, the first.
func (v *visit) usualLineage() (string, error) {
	if _, err := v.lineage(node.DefaultLineage); err == nil {
		return node.DefaultLineage, nil
	}
	first, err := v.Node.Lineages(v.ctx(), "", "", 1)
	if len(first.Lineages) == 0 {
		return node.DefaultLineage, err
	}
	return first.Lineages[0].Name, err
}

// facts gives the rows that have the page's search text. The node shows the search only masked rows.
func (v *visit) facts(q node.FactsQuery) (t table, err error) {
	if text := strings.ToLower(v.Query("q")); text != "" {
		q.Where = func(row value.Row) bool {
			return slices.ContainsFunc(row, func(cell value.Value) bool { return strings.Contains(strings.ToLower(cell.String()), text) })
		}
	}
	t.FactsPage, err = v.Node.Facts(v.ctx(), q, func(_ []value.Column, row value.Row) {
		t.Rows = append(t.Rows, factRow{Values: slices.Clone(row), Pattern: pattern(q.Relation, row), Masked: slices.ContainsFunc(row, isMasked)})
	})
	return t, err
}

func isMasked(cell value.Value) bool { return cell == value.Text(classify.Masked) }

// pattern spells a row as a fact, with a wildcard for what is masked or would not fit in an address.
func pattern(relation string, row value.Row) string {
	const longest = 300
	terms := make([]string, len(row))
	for i, cell := range row {
		if terms[i] = "_"; !isMasked(cell) && len(cell.String()) <= longest {
			terms[i] = cell.Literal()
		}
	}
	return relation + "(" + strings.Join(terms, ", ") + ")"
}
