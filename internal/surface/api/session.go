package api

import (
	"cmp"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// Wait says how far ahead to look for work.
type Wait struct {
	// Within is a duration such as "30s". The default is none.
	Within string `json:"within,omitempty"`
}

// Session is the server's session, and what needs an operator in any lineage.
type Session struct {
	// Session is 0 if the process executes nothing.
	Session int `json:"session"`
	node.Attention
}

func sessionRoutes() []route {
	return []route{
		get("/v1/session", "Count what needs an operator", showSession),
		get("/v1/cluster", "List the nodes that share the store", func(c *call) (cluster.Status, error) { return c.node.Cluster(c.ctx()) }),
		post("/v1/idle", "Wait until nothing is in flight or due, then count what needs an operator", awaitIdle),
		get("/v1/effect-counts", "Count effects by state", countEffects, "lineage", "session"),
	}
}

func showSession(c *call) (Session, error) {
	attention, err := c.node.Attention(c.ctx())
	return Session{Session: c.node.Session(), Attention: attention}, err
}

func awaitIdle(c *call, in Wait) (Session, error) {
	within, err := value.ParseDuration(cmp.Or(in.Within, "0s"))
	if err != nil {
		return Session{}, diag.New(codeRequest, "within: %.200s", err.Error())
	}
	if err := c.node.Idle(c.ctx(), within); err != nil {
		return Session{}, err
	}
	return showSession(c)
}

func countEffects(c *call) (map[string]int, error) {
	session, err := c.number("session")
	if err != nil {
		return nil, err
	}
	s := node.Selection{Lineage: c.query.Get("lineage"), Session: int(session)}
	counts := map[string]int{}
	for cursor := ""; ; {
		page, err := c.node.Effects(c.ctx(), s, cursor, maxEffects)
		for _, view := range page.Effects {
			counts[view.State]++
		}
		if cursor = page.Cursor; cursor == "" || err != nil {
			return counts, err
		}
	}
}
