package a2a

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

const cardPath = "/.well-known/agent-card.json"

var (
	asRead     = effect.Safety{Read: true, Repeatable: true}
	parameters = a2aclient.ServiceParams{sdk.SvcParamVersion: {string(sdk.Version)}}
)

// Peer makes attempts on one peer. It is an effect.Tool and effect.Gated.
type Peer struct {
	*Resource
	HTTP *httpfetch.Tool
	// endpoints has, for each credential's stamp, what the card said, until an exchange fails.
	endpoints sync.Map
}

// endpoint is an interface from the peer's card.
type endpoint struct {
	url    *url.URL
	rest   bool
	tenant string
	stamp  string
}

// Gate says whether the peer has its credential.
func (p *Peer) Gate(_, tenant string) effect.Gate { return p.HTTP.Gate(p.Resource.HTTP, tenant) }

// Attempt sends the message at most once or, if that has been done, asks after its task.
func (p *Peer) Attempt(ctx context.Context, call effect.Call) effect.Result {
	if call.Handle != "" {
		return p.poll(ctx, call)
	}
	at, failed := p.locate(ctx, call.Tenant)
	if failed != nil {
		return failed.Unsent()
	}
	var m Message
	_ = json.Unmarshal(call.Request.Input, &m) // it was checked when it was frozen
	// The id is the same for every attempt, so that a peer can tell a repeat.
	message := &sdk.Message{ID: cmp.Or(call.Effect, rand.Text()), Role: sdk.MessageRoleUser, ContextID: m.ContextID, TaskID: sdk.TaskID(m.TaskID)}
	if m.Text != "" {
		message.Parts = append(message.Parts, sdk.NewTextPart(m.Text))
	}
	if m.Data != nil && string(m.Data) != "null" {
		message.Parts = append(message.Parts, sdk.NewDataPart(m.Data))
	}
	// An ambient call has nowhere to record a task, so it waits in its one exchange.
	config := &sdk.SendMessageConfig{ReturnImmediately: call.Seam == effect.Journaled, HistoryLength: new(0)}
	result, failed := p.ask(call.Tenant, at, call.Request.Safety, func(t a2aclient.Transport) error {
		_, err := t.SendMessage(ctx, parameters, &sdk.SendMessageRequest{Tenant: at.tenant, Config: config, Message: message})
		return err
	})
	if failed != nil {
		return *failed
	}
	if said := result.Get("message"); said.IsObject() {
		return p.answered(said)
	}
	return p.standing(result.Get("task"), call, true)
}

// poll is refused only by the task's own end, or for a credential: a poll that fails says nothing of the task.
func (p *Peer) poll(ctx context.Context, call effect.Call) effect.Result {
	at, failed := p.locate(ctx, call.Tenant)
	if failed == nil {
		var task gjson.Result
		task, failed = p.ask(call.Tenant, at, asRead, func(t a2aclient.Transport) error {
			_, err := t.GetTask(ctx, parameters, &sdk.GetTaskRequest{Tenant: at.tenant, ID: sdk.TaskID(call.Handle), HistoryLength: new(0)})
			return err
		})
		if failed == nil {
			return p.standing(task, call, false)
		}
	}
	failed.Detail = "asking after the task " + call.Handle + ": " + failed.Detail
	if failed.Rejected == "" && failed.Outcome != effect.Done {
		failed.Outcome, failed.Forgotten = effect.Unknown, failed.Code == codeForgotten
	}
	failed.RetryAfter = max(failed.RetryAfter, p.wait(call))
	return *failed
}

// locate reads the peer's card. Wherever it points, the resource's egress policy still applies.
func (p *Peer) locate(ctx context.Context, tenant string) (*endpoint, *effect.Result) {
	stamp := p.Gate(p.Name, tenant).Stamp
	if known, ok := p.endpoints.Load(stamp); ok {
		return known.(*endpoint), nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+cardPath, nil)
	if err != nil {
		return nil, failure(effect.NotTaken, codeCard, "the card of %s has no address: %v", p.Name, err)
	}
	req.Header.Set(sdk.SvcParamVersion, string(sdk.Version))
	x := exchange{peer: p, tenant: tenant, safety: asRead}
	if x.send(req); x.failed != nil {
		x.failed.Detail = "reading " + cardPath + ": " + x.failed.Detail
		if x.failed.Outcome == effect.Done {
			x.failed.Outcome = effect.NotTaken
		}
		return nil, x.failed
	}
	for _, offered := range gjson.Get(x.body, "supportedInterfaces").Array() {
		binding := sdk.TransportProtocol(offered.Get("protocolBinding").Str)
		at := &endpoint{rest: binding == sdk.TransportProtocolHTTPJSON, tenant: offered.Get("tenant").Str, stamp: stamp}
		at.url, err = url.Parse(offered.Get("url").Str)
		if err == nil && (at.rest || binding == sdk.TransportProtocolJSONRPC) && strings.HasPrefix(offered.Get("protocolVersion").Str, "1.") {
			p.endpoints.Store(stamp, at)
			return at, nil
		}
	}
	return nil, failure(effect.NotTaken, codeCard, "the card of %s offers neither JSONRPC nor HTTP+JSON for version 1 of the protocol", p.Name)
}
