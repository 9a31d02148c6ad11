package console

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

type approvalsPage struct {
	// Declared is true if the app has any tool that approves.
	Declared bool
	Groups   []approvalGroup
	Cursor   string
	// Unreadable lineages do not hide the others.
	Unreadable []node.Unreadable
}

// approvalGroup is what waits in one relation of one lineage.
type approvalGroup struct {
	Lineage, Relation string
	// Tools are those that the principal may decide with.
	Tools []string
	table
}

// Object returns a row as the tools take it.
func (g approvalGroup) Object(row factRow) string {
	return string(value.Portable(value.AppendObject(nil, value.ColumnNames(g.Columns), row.Values)))
}

// Shown is the most of a value that is shown, in bytes.
func (approvalGroup) Shown() int { return maxShown }

// Cut reports whether some of a row is not shown. Nobody is asked to approve that.
func (approvalGroup) Cut(row factRow) bool {
	return slices.ContainsFunc(row.Values, func(cell value.Value) bool { return len(cell.String()) > maxShown })
}

// showApprovals goes through a page of lineages, since no index says which have a row that waits.
func showApprovals(v *visit) (any, error) {
	listing, err := v.Node.Lineages(v.ctx(), v.Query("prefix"), v.Query("cursor"), within)
	if err != nil {
		return nil, err
	}
	var relations []string
	tools := map[string][]string{}
	for _, tool := range v.Node.Tools() {
		if tool.Approves == "" {
			continue
		}
		if tools[tool.Approves] == nil {
			relations, tools[tool.Approves] = append(relations, tool.Approves), []string{}
		}
		if !tool.Internal && v.Principal.MayUse(access.Tool, tool.Name) {
			tools[tool.Approves] = append(tools[tool.Approves], tool.Name)
		}
	}
	if len(relations) == 0 {
		return approvalsPage{}, nil
	}
	return gatherApprovals(v, listing, relations, tools), nil
}

func gatherApprovals(v *visit, listing history.Listing, relations []string, tools map[string][]string) approvalsPage {
	page, rows := approvalsPage{Declared: true, Cursor: listing.Cursor}, 0
	for i, l := range listing.Lineages {
		if rows >= pageSize {
			page.Cursor = listing.Lineages[i-1].Name
			break
		}
		if l.Detached {
			continue
		}
		for _, relation := range relations {
			found, err := v.facts(node.FactsQuery{Lineage: l.Name, Relation: relation, Limit: pageSize})
			if journal.IsDeleted(err) {
				break
			}
			if err != nil {
				problem := diag.From(err).Masked()
				page.Unreadable = append(page.Unreadable, node.Unreadable{Lineage: l.Name, Code: problem.Code, Detail: problem.Message})
				break
			}
			if rows += len(found.Rows); len(found.Rows) > 0 {
				page.Groups = append(page.Groups, approvalGroup{l.Name, relation, tools[relation], found})
			}
		}
	}
	return page
}

// decide calls a tool that approves. The node refuses it unless the row has held since the head that the form showed.
func decide(v *visit) (string, error) {
	const patience = 20 * time.Second
	tool, found := v.Node.Tool(v.field("tool"))
	head, err := v.number("head")
	if err != nil || !found || tool.Approves == "" || !json.Valid([]byte(v.field("row"))) {
		return "", invalid("the form names no approval")
	}
	input, err := json.Marshal(struct {
		Row    json.RawMessage `json:"row"`
		Head   uint64          `json:"head"`
		Reason string          `json:"reason,omitempty"`
	}{json.RawMessage(v.field("row")), head, v.field("reason")})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(v.ctx(), patience)
	defer cancel()
	// With a key, a form that is sent twice is recorded once.
	_, err = v.Node.Route(ctx, node.Call{Tool: tool.Name, Lineage: v.field("lineage"), Input: input, Key: "console-" + digest(input), Actor: v.Principal.Name})
	if err != nil && ctx.Err() != nil {
		return "The decision has not been recorded yet. If its effect is open, it still will be.", nil
	}
	return "Recorded: " + tool.Name + ".", err
}
