package api

import (
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

// Waiver lets go what a hold covers.
type Waiver struct {
	// Token is that of the hold as the operator was shown it.
	Token string `json:"token"`
	Why
}

func holdRoutes() []route {
	return []route{
		get("/v1/holds", "List violations, rule errors and quarantined observations", func(c *call) (node.HoldList, error) {
			list, err := c.node.Holds(c.ctx(), c.query.Get("lineage"))
			list.Holds = array(list.Holds)
			return list, err
		}, "lineage"),
		get("/v1/holds/{id}", "Show a hold, with what waiving it would release", func(c *call) (lineage.HoldView, error) {
			return c.node.Hold(c.ctx(), c.query.Get("lineage"), c.r.PathValue("id"))
		}, "lineage"),
		post("/v1/holds/{id}/waive", "Waive a hold, if it still releases what was shown", func(c *call, in Waiver) (lineage.HoldView, error) {
			return c.node.Waive(c.ctx(), c.query.Get("lineage"), c.r.PathValue("id"), in.Token, c.operator(in.Reason))
		}, "lineage"),
	}
}
