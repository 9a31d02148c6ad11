// Package mcp owns the Model Context Protocol server: how tools, workflows and Views look to an
// agent, over HTTP and over standard streams. It translates to calls on a node and keeps no state.
// Whoever mounts it says who the caller is.
package mcp

import (
	"context"
	"net/http"
	"runtime"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/version"
)

const instructions = `These tools run on Tarski, which records each call that is not read-only before it is made.
Give such a call an idempotency_key of your own: in the same lineage, the same key gives the first result, and never a second effect. In another lineage it is another call.
An error is a JSON object with a "code". If it has "pending": true, the call has neither failed nor succeeded: follow its "hint", and never make it again under another key.`

// DefaultWait is well within the minute after which most clients give up.
const DefaultWait = 20 * time.Second

// Options are a client's settings.
type Options struct {
	// Lineage is for calls that name none.
	Lineage string
	// Wait is how long a journaled call or a run may take before it is answered as pending.
	Wait time.Duration
}

// exchange is what a message's handler needs of the HTTP request that brought it.
type exchange struct {
	Options
	// ctx ends when the client has gone. In the earlier revision the SDK's own never does.
	ctx context.Context
	// key is for a call that has none of its own, and again is true if its first answer was lost.
	key   string
	again bool
}

// A relay names each message, so that it can ask again when its server dies.
const (
	keyHeader   = "Tarski-Message-Key"
	againHeader = "Tarski-Message-Again"
)

type exchangeKey struct{}

func withExchange(r *http.Request, o Options) context.Context {
	e := &exchange{Options: o, key: r.Header.Get(keyHeader), again: r.Header.Get(againHeader) != ""}
	e.ctx = context.WithValue(r.Context(), exchangeKey{}, e)
	return e.ctx
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func optionsOf(ctx context.Context) Options { return exchangeOf(ctx).Options }

// service answers from the node at each request, since what is listed depends on who asks, and when.
type service struct{ node *node.Node }

func newServer(n *node.Node) *sdk.Server {
	// The SDK answers prompts/list, with none, and what is answered must be announced.
	capabilities := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}, Prompts: &sdk.PromptCapabilities{}}
	capabilities.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{viewType}})
	server := sdk.NewServer(
		&sdk.Implementation{Name: "tarski", Title: "Tarski", Version: version.Current().Version},
		&sdk.ServerOptions{Instructions: instructions, Capabilities: capabilities},
	)
	server.AddReceivingMiddleware(service{n}.intercept)
	return server
}

// private keeps one principal's listing from being cached for another, or at all.
var private = sdk.Cacheable{CacheScope: "private"}

func (s service) intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		switch r := request.(type) {
		case *sdk.CallToolRequest:
			growStack()
			return s.call(exchangeOf(ctx).ctx, r.Params.Name, r.Params.Arguments)
		case *sdk.ListToolsRequest:
			return &sdk.ListToolsResult{Cacheable: private, Tools: s.list(ctx)}, nil
		case *sdk.ListResourcesRequest:
			return &sdk.ListResourcesResult{Cacheable: private, Resources: s.views(ctx)}, nil
		case *sdk.ReadResourceRequest:
			return s.readView(ctx, r.Params.URI)
		}
		return next(ctx, method, request)
	}
}

// growStack makes room for a call while there are few frames to move. The SDK starts a goroutine
// for each message, whose stack would otherwise be moved twice, the second time from deep inside.
//
//go:noinline
func growStack() {
	var room [8 << 10]byte
	runtime.KeepAlive(&room)
}
