package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
)

// maxDraft has room for the largest app, in base64.
const maxDraft = 32 << 20

// Draft is an app to be tried on stored history.
type Draft struct {
	// Files has the content of each, in base64, by its path in the app's folder.
	Files history.Files `json:"files"`
}

// Replay is what replaying found, by lineage.
type Replay struct {
	Lineages []history.Replayed `json:"lineages"`
}

func historyRoutes() []route {
	plan := answering(http.MethodPost, "/v1/plan", "Say what an app would change on stored history; limit bounds the samples of each change", planDraft, "lineage", "limit")
	plan.in = reflect.TypeFor[Draft]()
	return []route{
		get("/v1/why", "Prove a fact, or the effect that an id names", func(c *call) (*history.Explanation, error) {
			return c.explain(c.node.Why, "subject")
		}, "subject", "lineage", "at"),
		get("/v1/why-not", "Say why a fact does not hold, or an intent is not sent", func(c *call) (*history.Explanation, error) {
			return c.explain(c.node.WhyNot, "fact")
		}, "fact", "lineage", "at"),
		get("/v1/replay", "Check each hash chain, and each admission against the rules of its time", func(c *call) (Replay, error) {
			results, err := c.node.Replay(c.ctx(), c.query.Get("lineage"))
			return Replay{Lineages: results}, err
		}, "lineage"),
		plan,
	}
}

func (c *call) explain(ask func(ctx context.Context, name, subject string, at uint64) (*history.Explanation, error), parameter string) (*history.Explanation, error) {
	at, err := c.number("at")
	if err != nil {
		return nil, err
	}
	if c.query.Get(parameter) == "" {
		return nil, diag.New(codeRequest, "this route needs the parameter %q", parameter)
	}
	return ask(c.ctx(), c.query.Get("lineage"), c.query.Get(parameter), at)
}

func planDraft(c *call) (*history.Plan, error) {
	samples, err := c.limit(5, 1_000_000)
	if err != nil {
		return nil, err
	}
	text, err := c.text(maxDraft)
	if err != nil {
		return nil, err
	}
	var draft Draft
	if json.Unmarshal(text, &draft) != nil || len(draft.Files) == 0 {
		return nil, diag.New(codeRequest, `the body is an object whose "files" has each of the app's files in base64, by path`)
	}
	return c.node.Plan(c.ctx(), app.Files(draft.Files), c.query.Get("lineage"), samples)
}
