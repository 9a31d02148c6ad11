package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/workflow"
)

// call leaves every decision to the node, which also records a denial. The app's names come before ours.
func (s service) call(ctx context.Context, name string, raw []byte) (sdk.Result, error) {
	t, known := s.node.Tool(name)
	if !known {
		if w := s.node.Workflow(name); w != nil {
			return s.run(ctx, w, raw), nil
		}
		if b := findBuiltIn(name); b != nil {
			return s.ask(ctx, b, raw), nil
		}
	}
	shape, err := s.shapeOf(ctx, t, raw)
	if err != nil {
		return failureOf(ctx, err).result(), nil
	}
	c, err := callOf(ctx, name, shape, raw)
	if err != nil {
		return failureOf(ctx, err).result(), nil
	}
	if shape.keyed {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, optionsOf(ctx).Wait)
		defer stop()
	} else if exchangeOf(ctx).again && !t.Idempotent {
		return failure{Code: codeInterrupted, Detail: "the server stopped during the call, and nothing records an ambient one"}.result(), nil
	}
	output, err := s.node.Route(ctx, c)
	if err == nil && t.Relayed {
		return relayed(shape, output), nil
	}
	if err == nil {
		return success(shape, output), nil
	}
	f := failureOf(ctx, err)
	if _, cut := errors.AsType[*node.Interrupted](err); cut || exchangeOf(ctx).again && shape.keyed && f.Code == "runtime.closed" {
		f = failure{Code: "tool.call.pending", Detail: "the call has no result yet, and goes on", Pending: true}
	}
	if f.Code == "tool.unknown" && (!known || t.Internal) {
		return nil, protocolError(jsonrpc.CodeInvalidParams, err)
	}
	return f.resumable(c.Lineage, c.Key).result(), nil
}

func callOf(ctx context.Context, tool string, s shape, raw []byte) (node.Call, error) {
	a, err := s.split(raw)
	c := node.Call{Tool: tool, Lineage: cmp.Or(a.lineage, optionsOf(ctx).Lineage), Input: a.input, Actor: node.Caller(ctx).Name}
	if s.keyed {
		c.Key = keyOf(ctx, a)
	}
	return c, err
}

func keyOf(ctx context.Context, a arguments) string {
	return cmp.Or(a.key, exchangeOf(ctx).key, rand.Text())
}

// run starts a workflow, or finds its run, and waits for as long as a client can be expected to.
func (s service) run(ctx context.Context, w *workflow.Definition, raw []byte) *sdk.CallToolResult {
	shape := workflowShape(w)
	a, err := shape.split(raw)
	if err != nil {
		return failureOf(ctx, err).result()
	}
	o := optionsOf(ctx)
	start := node.Start{Workflow: w.Name, Input: a.input, Actor: node.Caller(ctx).Name}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", start.Actor, w.Name, keyOf(ctx, a)))
	named := fmt.Sprintf("%s:run-%x", lineage.Tenant(o.Lineage), digest[:16])
	if start.Lineage = cmp.Or(a.lineage, named); a.key != "" && start.Lineage != named {
		return failureOf(ctx, diag.New(codeArguments, "lineage and idempotency_key name two different runs").
			WithHint("give only one: either makes a workflow safe to call again")).result()
	}
	if _, err := s.node.StartRun(ctx, start); err != nil {
		return failureOf(ctx, err).result()
	}
	ctx, stop := context.WithTimeout(ctx, o.Wait)
	defer stop()
	output, err := s.node.RunToEnd(ctx, start)
	if err == nil {
		return success(shape, output)
	}
	f := failureOf(ctx, err)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		f = failureOf(ctx, diag.New("workflow.running", "the run has started, and has not ended: it is working, or waits for a timer or a signal"))
	}
	_, ended := errors.AsType[*effect.Failure](err)
	f.Pending = !ended
	return f.resumable(start.Lineage, "").result()
}
