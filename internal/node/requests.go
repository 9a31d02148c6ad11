package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

// answers has every kind of request that another node may send.
func answers() map[string]answer {
	return map[string]answer{
		appendRequest{}.kind().name:    answering[appendRequest],
		callRequest{}.kind().name:      answering[callRequest],
		factsRequest{}.kind().name:     answering[factsRequest],
		startRequest{}.kind().name:     answering[startRequest],
		awaitRequest{}.kind().name:     answering[awaitRequest],
		signalRequest{}.kind().name:    answering[signalRequest],
		cancelRequest{}.kind().name:    answering[cancelRequest],
		receiveRequest{}.kind().name:   answering[receiveRequest],
		changeRequest{}.kind().name:    answering[changeRequest],
		changeAllRequest{}.kind().name: answering[changeAllRequest],
		waiveRequest{}.kind().name:     answering[waiveRequest],
		heedRequest{}.kind().name:      answering[heedRequest],
		rereadRequest{}.kind().name:    answering[rereadRequest],
		controlRequest{}.kind().name:   answering[controlRequest],
		denialRequest{}.kind().name:    answering[denialRequest],
		deleteRequest{}.kind().name:    answering[deleteRequest],
		createdRequest{}.kind().name:   answering[createdRequest],
		ticksRequest{}.kind().name:     answering[ticksRequest],
		lateRequest{}.kind().name:      answering[lateRequest],
		queuesRequest{}.kind().name:    answering[queuesRequest],
		seriesRequest{}.kind().name:    answering[seriesRequest],
		censusRequest{}.kind().name:    answering[censusRequest],
		idleRequest{}.kind().name:      answering[idleRequest],
		answerRequest{}.kind().name:    answering[answerRequest],
		followRequest{}.kind().name:    streaming[followRequest],
		clientRequest{}.kind().name:    streaming[clientRequest],
	}
}

// These answer with no more than that they were done.
var _ = []request[struct{}]{lateRequest{}, ticksRequest{}, answerRequest{}, controlRequest{}, denialRequest{}, idleRequest{}, createdRequest{}}

type answer func(context.Context, *Node, cluster.Incoming) error

// Append records observations from outside, all or none, and returns once they and all that they
// cause are on disk. An error about one of them is a *lineage.Refusal.
func (n *Node) Append(ctx context.Context, name, actor string, observations []lineage.Observation) ([]lineage.Appended, error) {
	return atOwner(ctx, n, name, appendRequest{name, actor, observations})
}

type appendRequest struct {
	Lineage, Actor string
	Observations   []lineage.Observation
}

func (appendRequest) kind() kind { return kind{name: "append"} }

func (r appendRequest) run(ctx context.Context, n *Node) ([]lineage.Appended, error) {
	return n.appendHere(ctx, r.Lineage, r.Actor, r.Observations)
}

// Route sends a call through the seam that its tool's declaration gives.
func (n *Node) Route(ctx context.Context, c Call) ([]byte, error) {
	return n.call(ctx, callRequest{Call: c, Seam: n.seamOf(c.Tool, "")})
}

func (n *Node) seamOf(tool string, unknown effect.Mode) effect.Mode {
	if declaration, err := n.tools.Declaration(tool); err == nil {
		return declaration.Seam()
	}
	return unknown
}

// InvokeTransient makes one attempt, of which nothing is recorded, and returns its output. If it
// does not succeed the error is an *effect.Failure.
func (n *Node) InvokeTransient(ctx context.Context, c Call) ([]byte, error) {
	return n.call(ctx, callRequest{Call: c, Seam: effect.Ambient})
}

// Execute admits a call, and returns its output once it has succeeded and that is on disk. If it
// fails the error is an *effect.Failure, and if it cannot go on by itself a *Stuck. When ctx ends
// the call goes on.
func (n *Node) Execute(ctx context.Context, c Call) ([]byte, error) {
	return n.call(ctx, callRequest{Call: c, Seam: effect.Journaled})
}

func (n *Node) call(ctx context.Context, r callRequest) ([]byte, error) {
	if r.Seam != effect.Ambient && r.Call.Key == "" {
		r.Call.Key = rand.Text()
	}
	name := cmp.Or(r.Call.Lineage, DefaultLineage)
	ctx, span := n.traceCall(ctx, r.Call.Tool, name)
	output, err := atOwner(ctx, n, name, r)
	span.End(err)
	if _, unanswered := errors.AsType[*cluster.Unanswered](err); unanswered && r.Seam != effect.Ambient {
		err = &Interrupted{err}
	}
	return output, err
}

type callRequest struct {
	Call Call
	// Seam is empty if only the owner may know the tool.
	Seam effect.Mode
}

func (r callRequest) kind() kind { return kind{"call", r.Seam == effect.Journaled} }

func (r callRequest) run(ctx context.Context, n *Node) ([]byte, error) {
	if r.Seam == "" {
		r.Seam = n.seamOf(r.Call.Tool, effect.Journaled)
	}
	if r.Seam == effect.Ambient {
		return n.invokeTransientHere(ctx, r.Call)
	}
	return n.executeHere(ctx, r.Call)
}

// Facts gives rows to each, sorted. each runs with the lineage locked and must not keep the row,
// nor show it to anyone unless Facts returns nil.
func (n *Node) Facts(ctx context.Context, q FactsQuery, each func(columns []value.Column, row value.Row)) (FactsPage, error) {
	// Any node can read them from the log, but the owner has them in memory.
	if n.member == nil || q.Where != nil || !n.member.Attended() {
		return n.factsHere(ctx, q, each)
	}
	found, err := atOwner(ctx, n, q.Lineage, factsRequest(q))
	for _, row := range found.Rows {
		each(found.Page.Columns, row)
	}
	return found.Page, err
}

type factsRequest FactsQuery

type foundFacts struct {
	Page FactsPage
	Rows []value.Row
}

func (factsRequest) kind() kind { return kind{"facts", true} }

func (r factsRequest) run(ctx context.Context, n *Node) (found foundFacts, err error) {
	found.Page, err = n.factsHere(ctx, FactsQuery(r), func(_ []value.Column, row value.Row) { found.Rows = append(found.Rows, slices.Clone(row)) })
	return found, err
}
