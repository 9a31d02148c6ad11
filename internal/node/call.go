package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/effect"
)

// Call is a call to a tool from outside any workflow.
type Call struct {
	Tool    string
	Lineage string
	// Input is JSON.
	Input []byte
	// Key, unless empty, makes a journaled call safe to repeat: the same actor, tool and key give the first result.
	Key   string
	Actor string
	// Trusted marks a call from the program that opened the node. Its input is well formed, and it may reach internal tools.
	Trusted bool
	// Class is what the caller knows of the input and output, beside what the tool declares.
	Class classify.Class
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

// Interrupted says that the wait for a call ended early. The call may be on disk, and then goes on.
type Interrupted struct{ error }

func (e *Interrupted) Unwrap() error { return e.error }
