package api

import (
	"encoding/json"
	"errors"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const (
	usualRuns = 100
	maxRuns   = 1000
)

// Workflows is every workflow that the server can start.
type Workflows struct {
	Workflows []Workflow `json:"workflows"`
}

// Workflow describes one.
type Workflow struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Start starts a run. Sent again with the same lineage and input, it changes nothing.
type Start struct {
	// Lineage names the run.
	Lineage string          `json:"lineage"`
	Input   json.RawMessage `json:"input,omitempty"`
	// Wait holds the answer until the run ends or needs an operator, if anything executes effects.
	Wait bool `json:"wait,omitempty"`
}

// Signal is for a run that waits for it, or will.
type Signal struct {
	Name    string          `json:"name"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// ID, unless empty, makes a repeat a duplicate.
	ID Text `json:"id,omitempty"`
}

func workflowRoutes() []route {
	return []route{
		get("/v1/workflows", "List the workflows that can be started", listWorkflows),
		post("/v1/workflows/{name}/start", "Start a run, unless it has been started", startRun),
		get("/v1/runs", "List workflow runs", listRuns, "workflow", "state", "cursor", "limit"),
		get("/v1/runs/{name}", "Show a run with its steps", func(c *call) (node.RunInspection, error) {
			return c.node.Run(c.ctx(), c.r.PathValue("name"))
		}),
		post("/v1/runs/{name}/signal", "Send a run a signal", func(c *call, in Signal) (lineage.Appended, error) {
			return c.node.Signal(c.ctx(), c.r.PathValue("name"), lineage.Observation{Kind: in.Name, Payload: in.Payload, ID: string(in.ID)}, c.principal)
		}),
		post("/v1/runs/{name}/cancel", "Ask a run to stop", func(c *call, in Why) (lineage.RunView, error) {
			return c.node.CancelRun(c.ctx(), c.r.PathValue("name"), c.operator(in.Reason))
		}),
	}
}

func listWorkflows(c *call) (Workflows, error) {
	list := Workflows{Workflows: []Workflow{}}
	if p := node.Caller(c.ctx()); !p.Has(access.Start) && !p.Has(access.Read) {
		return list, nil
	}
	for _, w := range c.node.Workflows() {
		list.Workflows = append(list.Workflows, Workflow{w.Name, w.Description})
	}
	return list, nil
}

func listRuns(c *call) (node.RunsPage, error) {
	limit, err := c.limit(usualRuns, maxRuns)
	if err != nil {
		return node.RunsPage{}, err
	}
	return c.node.Runs(c.ctx(), node.RunsQuery{Workflow: c.query.Get("workflow"), State: c.query.Get("state"), Cursor: c.query.Get("cursor"), Limit: limit})
}

func startRun(c *call, in Start) (lineage.RunView, error) {
	if in.Lineage == "" {
		return lineage.RunView{}, diag.New(codeRequest, `a run needs a name: give it as "lineage"`)
	}
	start := node.Start{Workflow: c.r.PathValue("name"), Lineage: in.Lineage, Input: in.Input, Actor: c.principal}
	if in.Wait && c.node.Session() != 0 {
		// A run that failed is shown like any other that has ended.
		_, err := c.node.RunToEnd(c.ctx(), start)
		if _, failed := errors.AsType[*effect.Failure](err); err != nil && !failed {
			return lineage.RunView{}, err
		}
	}
	return c.node.StartRun(c.ctx(), start)
}
