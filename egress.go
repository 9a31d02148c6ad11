package tarski

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
)

// HTTPClient returns, inside a tool, a client that reaches only the hosts in the tool's registered
// [Declaration.Egress]. It sends each request at most once, follows no redirect and uses no proxy.
// An exchange may take [Declaration.Timeout], or else 30s. Anywhere else it reaches nothing.
func HTTPClient(ctx context.Context) *http.Client {
	transport := new(egress.Transport)
	// A tool that calls another with its own context does not lend it its hosts.
	attempt, _ := ctx.Value(attemptKey{}).(*attemptContext)
	if granted, ok := ctx.Value(egressKey{}).(*grant); ok && attempt != nil && attempt.tool == granted.tool {
		transport = granted.transport
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

type egressKey struct{}

type grant struct {
	tool      string
	transport *egress.Transport
}

// withEgress hands a tool's attempts the hosts that it is being registered with.
func withEgress(c *node.Config, name string, d Declaration, attempt effect.Handler) (effect.Handler, error) {
	if len(d.Egress) == 0 {
		return attempt, nil
	}
	transport, err := egress.NewTransport(d.Egress, egress.Config{Timeout: cmp.Or(d.Timeout, 30*time.Second)})
	if err != nil {
		problem := diag.From(err)
		problem.Message = "the Egress of " + name + ": " + problem.Message
		return nil, problem
	}
	c.Closers = append(c.Closers, transport.Close)
	granted := &grant{name, transport}
	return func(ctx context.Context, call effect.Call) effect.Result {
		return attempt(context.WithValue(ctx, egressKey{}, granted), call)
	}, nil
}
