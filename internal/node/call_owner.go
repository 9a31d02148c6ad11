package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

// prepare returns the call's tool, and leaves the call with a lineage and compact input.
func (n *Node) prepare(ctx context.Context, c *Call, seam effect.Mode) (t *lineage.Target, err error) {
	c.Lineage, c.Actor = cmp.Or(c.Lineage, DefaultLineage), actorOf(ctx, c.Actor)
	t, err = n.catalog.target(c.Tool, seam)
	// blob.get would be a way round guardedBlobs.
	need := access.Need{Verb: access.Tool, Subject: c.Tool, Lineage: c.Lineage, Store: c.Tool == blob.GetName}
	// A call that no authority would have brought onto the journaled seam leaves no record.
	var denied error
	if err == nil && seam == effect.Journaled {
		denied = n.authoriseJournaled(ctx, need)
	} else {
		denied = Caller(ctx).Check(need)
	}
	if err = cmp.Or(denied, err); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(c.Lineage); err != nil || c.Trusted {
		return t, err
	}
	if t.Internal {
		return nil, notCallable(c.Tool)
	}
	c.Input, err = vet(c.Input, t.CheckInput)
	return t, err
}

// vet returns outside JSON in compact form, if check, which may be nil, takes it. Nothing stands for {}.
func vet(input []byte, check func([]byte) error) ([]byte, error) {
	if err := effect.CheckSize(input); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if len(input) == 0 {
		compact.WriteString("{}")
	} else if err := json.Compact(&compact, input); err != nil {
		return nil, diag.New("tool.input.invalid", "the input is not JSON: %w", err)
	}
	if check != nil {
		return compact.Bytes(), check(compact.Bytes())
	}
	return compact.Bytes(), nil
}

func (n *Node) invokeTransientHere(ctx context.Context, c Call) ([]byte, error) {
	t, err := n.prepare(ctx, &c, effect.Ambient)
	if err != nil {
		return nil, err
	}
	tenant := lineage.Tenant(c.Lineage)
	request, err := t.Freeze(effect.Input{Lineage: c.Lineage, Tenant: tenant, Actor: c.Actor, JSON: c.Input})
	if err != nil {
		return nil, err
	}
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	defer n.leave()
	result, err := n.tools.InvokeTransient(delegated(ctx), effect.Call{Attempt: 1, Lineage: c.Lineage, Tenant: tenant, Actor: c.Actor, Request: request})
	if err != nil {
		return nil, err
	}
	if result.Outcome == effect.Unknown && !request.Safety.Repeatable {
		result.Detail += "; the call may have had its effect, and nothing records it"
	}
	if result.Outcome != effect.Done || result.Code != "" {
		return answered(ctx, t.Signature, result.Class, nil, effect.FailureOf(result.Code, result.Detail, result.Receipt))
	}
	output, err := t.Output(result.Receipt)
	return answered(ctx, t.Signature, result.Class, output, err)
}

const maxKeyLength = 1024

func (n *Node) executeHere(ctx context.Context, c Call) ([]byte, error) {
	t, err := n.prepare(ctx, &c, effect.Journaled)
	if err != nil {
		return nil, err
	}
	if len(c.Key) > maxKeyLength {
		return nil, diag.New("tool.key.invalid", "an idempotency key has at most %d bytes", maxKeyLength)
	}
	var (
		id     string
		answer lineage.Answer
		stuck  *Stuck
		class  classify.Class
	)
	executes := n.Session() != 0
	// The runtime writes these answers itself: a page as this caller may see it, or only a head.
	declared := n.program.Tools[c.Tool]
	own := declared != nil && (declared.Query != nil || declared.Observe != "")
	t, key := n.keyed(ctx, t, c)
	err = n.await(ctx, c.Lineage, func(turn *turn) (_ string, err error) {
		turn.state.Classify(c.Class)
		id, err = turn.state.Call(t, key, c.Input, c.Actor, n.now())
		return id, err
	}, func(h *handle) bool {
		answer, _ = h.state.Answer(id)
		class = h.state.Class()
		if stuck = nil; answer.Stuck || answer.Head == 0 && (!executes || h.state.Detached()) {
			stuck = stuckAt(h, id)
		}
		return answer.Head != 0 || stuck != nil
	})
	switch {
	case err != nil && id != "":
		return nil, &Interrupted{err}
	case err != nil:
		return nil, err
	case stuck != nil:
		return nil, stuck.shownTo(ctx)
	case answer.Failure != nil && own && lineage.QuotesNothing(answer.Failure.Code):
		return nil, answer.Failure
	case answer.Failure != nil:
		return answered(ctx, t.Signature, class, nil, answer.Failure)
	}
	output, err := t.Output(answer.Receipt)
	if own {
		return output, err
	}
	return answered(ctx, t.Signature, class, output, err)
}

// keyed returns the target of a journaled call, and its name in the lineage. A query reads what
// its caller may see, so a masked one has names apart, and is never given a revealed one's page.
func (n *Node) keyed(ctx context.Context, t *lineage.Target, c Call) (*lineage.Target, string) {
	if own := n.program.Tools[c.Tool]; own != nil && own.Query != nil && !Reveals(ctx) {
		return masking(t), c.Actor + "(masked) " + c.Key
	}
	return t, c.Actor + " " + c.Key
}

// Recorded reports whether a journaled call has been admitted, with that key and input.
func (n *Node) Recorded(ctx context.Context, c Call) (recorded bool, err error) {
	t, err := n.prepare(ctx, &c, effect.Journaled)
	if err != nil {
		return false, err
	}
	if err := n.enter(ctx); err != nil {
		return false, err
	}
	defer n.leave()
	t, key := n.keyed(ctx, t, c)
	err = n.read(c.Lineage, func(h *handle) error {
		e := h.state.Called(t, key)
		recorded = e != nil && e.HasInput(c.Input)
		return nil
	})
	return recorded, err
}
