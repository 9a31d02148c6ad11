// Package mcptool owns calls to the tools of MCP servers, over HTTP or a child process. The SDK
// speaks the protocol, over connections of ours that send each request once and keep its answer as
// it came. Nothing that a server says of a tool changes how it is declared.
package mcptool

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Name is the capability's name in a binding, and that of the tool which reaches any server.
const Name = "mcp.invoke"

// Resource is a checked [resources.mcp.NAME] table. It does not change.
type Resource struct {
	Name    string
	Timeout time.Duration

	// URL is the endpoint, and HTTP names the resource whose policy and credential apply to it.
	URL, HTTP string
	// PerTenant is true if tenants have their own credentials, and so their own sessions.
	PerTenant bool

	// Command is set instead of URL. Its environment is Env, Inherit and Secrets, and nothing else.
	Command []string
	Env     map[string]string
	Inherit []string
	Secrets map[string]credential.Ref

	// Allowed has globs of the tools that may be called. It is nil for all.
	Allowed []string
	// Tools has those that the manifest names, and Unlisted stands for each other.
	Tools    map[string]Policy
	Unlisted Policy

	// Retry and Queue are for calls. A binding has its own.
	Retry effect.RetryPolicy
	Queue *effect.QueuePolicy
}

// Policy is what the manifest says of one tool. The zero value is an undeclared write that is unsafe to repeat.
type Policy struct {
	Mode                 effect.Mode
	Idempotent, ReadOnly bool
	// Internal keeps it from surfaces.
	Internal bool
	// OnError is what an error from the tool means, or nil to go by whether it is safe to repeat.
	OnError *effect.Outcome
	// Schema pins the digest of its schemas.
	Schema string
}

// Policy returns what the manifest says of a tool.
func (r *Resource) Policy(tool string) Policy {
	if p, listed := r.Tools[tool]; listed {
		return p
	}
	return r.Unlisted
}

func (p Policy) safety() effect.Safety {
	return effect.Safety{Read: p.ReadOnly, Repeatable: p.ReadOnly || p.Idempotent}
}

// errorOutcome classes an error that the server answered a call with. SDKs answer in the same way
// for a handler that throws, or returns something malformed, once its work is done.
func (p Policy) errorOutcome(safety effect.Safety) effect.Outcome {
	switch {
	case p.OnError != nil:
		return *p.OnError
	case safety.Repeatable:
		return effect.Refused
	}
	return effect.Unknown
}

// toolName is what the protocol asks of a name.
var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`) })

// Allows fails unless the tool may be called at all.
func (r *Resource) Allows(tool string) *diag.Error {
	if !toolName().MatchString(tool) {
		return diag.New(effect.CodeInput, "%.100q cannot name a tool: a name has up to 128 letters, digits, _ . and -", tool)
	}
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, tool) // globs are checked when the app loads
		return matched
	}
	if r.Allowed != nil && !slices.ContainsFunc(r.Allowed, matches) {
		return diag.New("mcp.tool.denied", "%q is not among the allowed_tools of %s", tool, r.Name)
	}
	return nil
}

// request is a frozen call.
type request struct {
	Resource  string          `json:"resource"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Schema is the digest of the schemas that the call was made for, if any were known.
	Schema string `json:"schema"`
}

// freeze makes the request of a tool in the registry. The effect is "" on the ambient seam.
func (r *Resource) freeze(as, effectID string, req request) (effect.Request, error) {
	if err := r.Allows(req.Tool); err != nil {
		return effect.Request{}, err
	}
	policy, seam := r.Policy(req.Tool), effect.Journaled
	if effectID == "" {
		seam = effect.Ambient
	}
	if policy.Mode != effect.Undeclared && policy.Mode != seam {
		return effect.Request{}, &effect.ModeViolationError{ToolID: r.Name + "." + req.Tool, Declared: policy.Mode, Attempted: seam}
	}
	if len(req.Arguments) == 0 || string(req.Arguments) == "null" {
		req.Arguments = []byte("{}")
	}
	if !json.Valid(req.Arguments) || !gjson.ParseBytes(req.Arguments).IsObject() {
		return effect.Request{}, diag.New(effect.CodeInput, "the arguments of %s.%s must be a JSON object", r.Name, req.Tool)
	}
	if policy.Schema != "" {
		req.Schema = policy.Schema
	}
	input := value.AppendObject(nil, []string{"resource", "tool", "schema"}, value.Row{value.Text(r.Name), value.Text(req.Tool), value.Text(req.Schema)})
	input = append(append(append(input[:len(input)-1], `,"arguments":`...), compact(req.Arguments)...), '}')
	return effect.Request{Tool: as, Resource: r.Name, Input: input, Safety: policy.safety(), Local: r.Command != nil}, effect.CheckSize(input)
}

// compact takes valid JSON, and changes nothing but the space between its tokens.
func compact(json []byte) string { return gjson.GetBytes(json, "@ugly").Raw }

// Offer returns an allowed tool as the manifest alone describes it, with nothing yet to make its attempts.
func (r *Resource) Offer(tool string) effect.Offer {
	name, policy := r.Name+"."+tool, r.Policy(tool)
	return effect.Offer{
		Callable: effect.Callable{
			Name: name, Internal: policy.Internal, ReadOnly: policy.ReadOnly, Relayed: true, Retry: r.Retry, Queue: r.Queue, Output: effect.OutputMember,
			Freeze: func(in effect.Input) (effect.Request, error) {
				return r.freeze(name, in.Effect, request{Tool: tool, Arguments: in.JSON})
			},
		},
		Declaration: effect.Declaration{Mode: policy.Mode, Idempotent: policy.safety().Repeatable, Errors: declared},
	}
}

// Bind returns the Binder of calls to one tool.
func (r *Resource) Bind(tool string, arguments func(effect.Args) []byte) effect.Binder {
	return binding{r, tool, arguments}
}

type binding struct {
	resource  *Resource
	tool      string
	arguments func(effect.Args) []byte
}

// Freeze leaves out what is known of the server now, since replay must give the same request.
func (b binding) Freeze(args effect.Args) (effect.Request, error) {
	return b.resource.freeze(Name, args.Effect, request{Tool: b.tool, Arguments: b.arguments(args)})
}
