package api

import (
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const (
	usualEffects = 1000
	maxEffects   = 10_000
)

// Inspection is one effect with every record about it.
type Inspection struct {
	lineage.EffectView
	Records []Record `json:"records"`
}

// Why is the reason that an operator gives.
type Why struct {
	Reason Text `json:"reason,omitempty"`
}

// Selection picks the effects for a change in bulk. It needs a filter, or All.
type Selection struct {
	Lineage string `json:"lineage,omitempty"`
	State   string `json:"state,omitempty"`
	Code    string `json:"code,omitempty"`
	Intent  string `json:"intent,omitempty"`
	Session int    `json:"session,omitempty"`
	All     bool   `json:"all,omitempty"`
}

// Filtered reports whether s narrows by more than its lineage.
func (s Selection) Filtered() bool {
	return s.State != "" || s.Code != "" || s.Intent != "" || s.Session != 0
}

func (s Selection) check() (node.Selection, error) {
	if !s.All && !s.Filtered() {
		return node.Selection{}, diag.New("selection.missing", `a change in bulk needs a filter, or "all": true`)
	}
	return node.Selection{Lineage: s.Lineage, State: s.State, Code: s.Code, Intent: s.Intent, Session: s.Session}, nil
}

// BulkAction cancels, unblocks or retries several effects.
type BulkAction struct {
	Selection
	Why
}

func effectRoutes() []route {
	all := []route{
		get("/v1/effects", "List effects, by lineage and then admission", listEffects, "lineage", "state", "code", "intent", "session", "cursor", "limit"),
		get("/v1/effects/{id}", "Show an effect with every record about it", inspectEffect, "lineage"),
	}
	for _, action := range []lineage.Action{lineage.Cancel, lineage.Unblock, lineage.Retry} {
		one := func(c *call, in Why) (lineage.EffectView, error) {
			return c.node.Operate(c.ctx(), c.query.Get("lineage"), c.r.PathValue("id"), action, c.operator(in.Reason))
		}
		several := func(c *call, in BulkAction) (node.Changes, error) {
			s, err := in.check()
			if err != nil {
				return node.Changes{}, err
			}
			return listed(c.node.OperateAll(c.ctx(), s, action, c.operator(in.Reason)))
		}
		verb := string(action)
		title := strings.ToUpper(verb[:1]) + verb[1:]
		all = append(all,
			post("/v1/effects/{id}/"+verb, title+" one effect", one, "lineage"),
			post("/v1/effects/"+verb, title+" the selected effects", several))
	}
	return all
}

func listEffects(c *call) (node.EffectsPage, error) { return c.effects(c.query.Get("state")) }

func (c *call) selection(state string) (node.Selection, error) {
	session, err := c.number("session")
	return node.Selection{Lineage: c.query.Get("lineage"), State: state, Code: c.query.Get("code"), Intent: c.query.Get("intent"), Session: int(session)}, err
}

// effects returns the page that the query selects, among the effects in a state.
func (c *call) effects(state string) (page node.EffectsPage, err error) {
	s, err := c.selection(state)
	if err != nil {
		return page, err
	}
	limit, err := c.limit(usualEffects, maxEffects)
	if err != nil {
		return page, err
	}
	page, err = c.node.Effects(c.ctx(), s, c.query.Get("cursor"), limit)
	page.Effects = array(page.Effects)
	return page, err
}

func inspectEffect(c *call) (Inspection, error) {
	found, err := c.node.Effect(c.ctx(), c.query.Get("lineage"), c.r.PathValue("id"))
	out := Inspection{EffectView: found.EffectView}
	for _, entry := range found.Records {
		out.Records = append(out.Records, recordOf(entry))
	}
	return out, err
}

func listed(changes node.Changes, err error) (node.Changes, error) {
	changes.Effects = array(changes.Effects)
	return changes, err
}
