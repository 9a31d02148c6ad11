package node

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/workflow"
)

// runTools are the tools through which runs sleep, run closures and reach other runs. One lineage
// reaches another only by an effect, so that it happens once, whatever crashes.
func (n *Node) runTools() []effect.Offer {
	queue := effect.DefaultQueue("workflows")
	queue.Concurrency = 1024
	between := func(name string, attempt effect.Handler) effect.Offer {
		return effect.Offer{
			Callable: effect.Callable{
				Name: name, Internal: true, Queue: &queue, Output: effect.OutputMember,
				Retry:  effect.RetryPolicy{InitialDelay: 100 * time.Millisecond, MaxDelay: time.Minute, Jitter: true},
				Freeze: effect.Passing(name, effect.Safety{Repeatable: true}),
			},
			Declaration: effect.Declaration{Mode: effect.Journaled, Idempotent: true}, Tool: effect.Bare{Handler: attempt},
		}
	}
	plain := between(workflow.PlainTool, n.runClosure)
	plain.Declaration, plain.Retry, plain.Tool = effect.Declaration{}, effect.DefaultRetry(), effect.Handler(n.runClosure)
	plain.Freeze = func(in effect.Input) (effect.Request, error) {
		return effect.Passing(plain.Name, effect.Safety{Repeatable: gjson.GetBytes(in.JSON, "idempotent").Bool()})(in)
	}
	return []effect.Offer{
		timer.Offer(), plain,
		between(workflow.StartTool, n.startChild), between(workflow.ReportTool, n.reportToParent), between(workflow.CancelTool, n.cancelChild),
	}
}

// childName keeps a child in its parent's tenant.
func childName(tenant, effect string) string { return tenant + ":" + effect }

// startChild takes {"workflow", "input"}. Its attempt stays in flight, with no slot, until the child reports.
func (n *Node) startChild(ctx context.Context, call effect.Call) effect.Result {
	name, members := childName(call.Tenant, call.Effect), gjson.GetManyBytes(call.Request.Input, "workflow", "input")
	if err := lineage.CheckName(name); err != nil {
		return resultOf(err)
	}
	result := effect.Result{Outcome: effect.Unknown, Pending: true}
	err := n.write(name, func(t *turn) error {
		t.state.Inherit(call.Lost, n.now())
		t.caller = ctx
		err := n.beginRun(t.state, Start{Workflow: members[0].Str, Input: []byte(members[1].Raw), Class: call.Class}, &record.Parent{Lineage: call.Lineage, Effect: call.Effect})
		if t.drive(); err == nil && t.state.Run().Finished.Head != 0 {
			result = ending(t.state)
		}
		return err
	})
	if err != nil {
		return resultOf(err)
	}
	return result
}

func ending(l *lineage.Lineage) (result effect.Result) {
	if run := l.Run(); run.Failure != nil {
		result = run.Failure.Result()
		result.Final = true
	} else {
		result = effect.Returned(run.Finished.Data)
	}
	result.Class = l.Class()
	return result
}

func (n *Node) reportToParent(_ context.Context, call effect.Call) effect.Result {
	var parent record.Parent
	var result effect.Result
	err := n.read(call.Lineage, func(h *handle) error {
		parent, result = *h.state.Run().Parent, ending(h.state)
		return nil
	})
	if err == nil {
		err = n.write(parent.Lineage, func(t *turn) error {
			t.state.Deliver(parent.Effect, result, n.now())
			return nil
		})
	}
	return told(err)
}

// cancelChild takes the id of the effect that started the child.
func (n *Node) cancelChild(_ context.Context, call effect.Call) effect.Result {
	return told(n.write(childName(call.Tenant, gjson.ParseBytes(call.Request.Input).Str), func(t *turn) error {
		_ = t.state.CancelRun(lineage.Operator{Reason: "its parent cancelled it"}, n.now()) // one that has finished needs nothing
		return nil
	}))
}

// told is the result of telling another run something. One that has been deleted needs no telling.
func told(err error) effect.Result {
	if journal.IsDeleted(err) {
		err = nil
	}
	return resultOf(err)
}

// resultOf is the result of an attempt that wrote to the store and has no output.
func resultOf(err error) effect.Result {
	if err == nil {
		return effect.Returned([]byte("null"))
	}
	result := effect.Unanswered(err)
	if passing(err) {
		result.Outcome = effect.Unknown
	}
	return result
}

// runClosure runs a plain step's body, which the function has given again if it was replayed.
func (n *Node) runClosure(ctx context.Context, call effect.Call) effect.Result {
	var body effect.Handler
	_ = n.write(call.Lineage, func(t *turn) error { // with no body, the attempt is not taken
		if t.instance != nil {
			body = t.instance.Closure(call.Effect)
		}
		return nil
	})
	if body == nil {
		return effect.Result{Outcome: effect.NotTaken, Code: "workflow.step.lost", Detail: "the workflow's function no longer gives this step's body"}
	}
	return body(ctx, call)
}
