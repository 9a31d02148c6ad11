package mcptool

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// Env is what a client takes from its surroundings.
type Env struct {
	HTTP *httpfetch.Tool
	// Dir is where commands run.
	Dir    string
	Getenv func(string) string
	Log    *slog.Logger
	// Tenant is the one as whom tools are discovered.
	Tenant string
}

// Client makes attempts on an app's servers. It is an effect.Tool and effect.Gated.
type Client struct {
	Env
	remotes map[string]*remote
	secrets *credential.Source

	// open ends with Close, which then waits for the background.
	open       context.Context
	shut       context.CancelFunc
	background sync.WaitGroup
}

// New returns a client. It starts and opens nothing until it is used.
func New(resources map[string]*Resource, env Env) *Client {
	c := &Client{Env: env, remotes: map[string]*remote{}, secrets: credential.NewSource(nil, env.Dir, env.Getenv)}
	c.open, c.shut = context.WithCancel(context.Background())
	for name, r := range resources {
		c.remotes[name] = &remote{Resource: r, client: c, scopes: map[string]*scope{}}
	}
	return c
}

// Close ends every session and child process. No call may be under way.
func (c *Client) Close() {
	c.shut()
	c.background.Wait()
	var closing sync.WaitGroup
	for _, r := range c.remotes {
		for _, s := range r.scopes {
			if s.session != nil {
				closing.Go(s.session.close)
			}
		}
	}
	closing.Wait()
}

// Gate says whether a server is declared, and has its credentials.
func (c *Client) Gate(resource, tenant string) effect.Gate {
	r := c.remotes[resource]
	switch {
	case r == nil:
		return effect.Gate{Code: codeResource, Detail: "the app no longer declares the MCP server " + resource}
	case r.Command == nil:
		return c.HTTP.Gate(r.HTTP, tenant)
	}
	if _, err := r.environment(); err != nil {
		return effect.Gate{Code: codeUnresolved, Detail: err.Error()}
	}
	return effect.Gate{}
}

// Attempt sends a frozen call at most once.
func (c *Client) Attempt(ctx context.Context, call effect.Call) effect.Result {
	var req request
	if err := json.Unmarshal(call.Request.Input, &req); err != nil || c.remotes[req.Resource] == nil {
		return *failure(effect.NotTaken, codeResource, "the request names no MCP server that the app declares")
	}
	return c.remotes[req.Resource].call(ctx, call, req)
}

// Families returns the tools of each server, by its name.
func (c *Client) Families() map[string]effect.Family {
	families := map[string]effect.Family{}
	for name, r := range c.remotes {
		families[name] = family{c, r}
	}
	return families
}

// ToolError is a result that a tool itself marked as an error.
type ToolError struct {
	// Text is that of its text content, and Result is the whole of it.
	Text   string          `json:"text"`
	Result json.RawMessage `json:"result"`
}

func (e *ToolError) Error() string { return e.Text }

// ErrorCode names the failure in the log.
func (*ToolError) ErrorCode() string { return "mcp.tool.error" }

// DriftError says that a tool's schemas are not those that a call was made for. Nothing was sent.
type DriftError struct {
	Expected string `json:"expected"`
	Found    string `json:"found"`
}

func (e *DriftError) Error() string {
	return "the tool's schemas have the digest " + e.Found + ", and the call was made for " + e.Expected
}

// ErrorCode names the failure in the log.
func (*DriftError) ErrorCode() string { return "mcp.schema.drift" }

var declared = []error{new(ToolError), new(DriftError)}

type family struct {
	*Client
	remote *remote
}

func (f family) Members() []string { return slices.Collect(maps.Keys(f.remote.known(f.Tenant))) }

func (f family) Member(tool string) (effect.Offer, bool) {
	r := f.remote
	if r.Allows(tool) != nil {
		return effect.Offer{}, false
	}
	o := r.Offer(tool)
	o.Tool, o.Freeze = f.Client, func(in effect.Input) (effect.Request, error) {
		return r.freezeCall(r.Name+"."+tool, in, request{Tool: tool, Arguments: in.JSON})
	}
	if t := r.known(f.Tenant)[tool]; t != nil {
		o.Description, o.InputSchema, o.StructuredSchema, o.SchemaDigest = t.description, t.input.json, t.output.json, t.digest
	}
	return o, true
}

// freezeCall ties a call to the schemas that its caller could have seen.
func (r *remote) freezeCall(as string, in effect.Input, req request) (effect.Request, error) {
	if t := r.known(in.Tenant)[req.Tool]; t != nil && req.Schema == "" {
		req.Schema = t.digest
	}
	return r.freeze(as, in.Effect, req)
}

const invokeSchema = `{"type":"object","required":["resource","tool"],"additionalProperties":false,"properties":{` +
	`"resource":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object"},"schema":{"type":"string"}}}`

// Invoke returns the offer of mcp.invoke. It keeps to all that the manifest says of the tool that it is asked for.
func (c *Client) Invoke() effect.Offer {
	// A server that hangs must not take the slots of the others.
	queue := effect.DefaultQueue(Name)
	queue.PartitionBy, queue.PartitionConcurrency, queue.Concurrency = []string{"resource"}, queue.Concurrency, 1024
	return effect.Offer{
		Callable: effect.Callable{
			Name: Name, Description: "Call a tool of an MCP server by name.", InputSchema: json.RawMessage(invokeSchema),
			Internal: len(c.remotes) == 0, BuiltIn: true, Relayed: true, Retry: effect.DefaultRetry(), Queue: &queue, Output: effect.OutputMember,
			Freeze: func(in effect.Input) (effect.Request, error) {
				r, req, err := c.read(in.JSON)
				if err != nil {
					return effect.Request{}, err
				}
				return r.freezeCall(Name, in, req)
			},
			CheckInput: func(input []byte) error {
				r, req, err := c.read(input)
				if err == nil && r.Policy(req.Tool).Internal {
					return diag.New("mcp.tool.denied", "only intents and workflows may call %s.%s", r.Name, req.Tool)
				}
				return err
			},
		},
		Declaration: effect.Declaration{Errors: declared},
		Tool:        c,
	}
}

func (c *Client) read(input []byte) (r *remote, req request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return nil, req, diag.New(effect.CodeInput, "%s takes resource, tool, arguments and schema: %w", Name, err)
	}
	if r = c.remotes[req.Resource]; r == nil {
		return nil, req, diag.New(codeResource, "the app has no MCP server %.100q", req.Resource).Suggest(req.Resource, slices.Collect(maps.Keys(c.remotes)))
	}
	return r, req, nil
}
