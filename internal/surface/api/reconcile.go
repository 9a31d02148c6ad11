package api

import (
	"encoding/json"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
)

// Parked is an attempt that waits for an operator.
type Parked struct {
	Effect string `json:"effect"`
	lineage.EffectView
}

// ParkedPage is one page of parked attempts.
type ParkedPage struct {
	Attempts   []Parked          `json:"attempts"`
	Cursor     string            `json:"cursor"`
	Unreadable []node.Unreadable `json:"unreadable,omitempty"`
	// Unheard counts, on the last page, the attempts in flight on a node that has gone silent.
	Unheard int `json:"unheard,omitempty"`
}

// Resolution is an operator's word on a parked attempt.
type Resolution struct {
	Outcome lineage.Verdict `json:"outcome" enum:"succeeded,failed,retry"`
	// Result is mapped as the body of the answer that was lost.
	Result json.RawMessage `json:"result,omitempty"`
	Why
}

// BulkResolution settles several parked attempts.
type BulkResolution struct {
	Selection
	Resolution
}

func reconcileRoutes() []route {
	return []route{
		get("/v1/reconcile", "List parked attempts", listParked, "lineage", "code", "intent", "session", "cursor", "limit"),
		post("/v1/reconcile/{attempt}/resolve", "Settle one parked attempt", resolveOne, "lineage"),
		post("/v1/reconcile/resolve", "Settle the selected parked attempts", resolveSeveral),
	}
}

func listParked(c *call) (ParkedPage, error) {
	page, err := c.effects(record.Parked.String())
	out := ParkedPage{Attempts: []Parked{}, Cursor: page.Cursor, Unreadable: page.Unreadable}
	for _, view := range page.Effects {
		out.Attempts = append(out.Attempts, Parked{Effect: view.ID, EffectView: view})
	}
	if err == nil && page.Cursor == "" {
		s, _ := c.selection("") // effects has checked it
		out.Unheard, err = c.node.Unheard(c.ctx(), s)
	}
	return out, err
}

func resolveOne(c *call, in Resolution) (lineage.EffectView, error) {
	return c.node.Resolve(c.ctx(), c.query.Get("lineage"), c.r.PathValue("attempt"), c.resolution(in))
}

func resolveSeveral(c *call, in BulkResolution) (node.Changes, error) {
	if in.State != "" && in.State != record.Parked.String() {
		return node.Changes{}, diag.New(codeRequest, "only effects in the state %s can be resolved", record.Parked)
	}
	s, err := in.check()
	if err != nil {
		return node.Changes{}, err
	}
	return listed(c.node.ResolveAll(c.ctx(), s, c.resolution(in.Resolution)))
}

func (c *call) resolution(in Resolution) lineage.Resolution {
	return lineage.Resolution{Operator: c.operator(in.Reason), Outcome: in.Outcome, Result: in.Result}
}
