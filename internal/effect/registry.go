package effect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/diag"
)

// Handler makes one attempt.
type Handler func(ctx context.Context, call Call) Result

// Attempt makes a Handler a Tool.
func (h Handler) Attempt(ctx context.Context, call Call) Result { return h(ctx, call) }

// Bare is a Handler that middleware does not wrap: the runtime's own, whose refusal nobody could make good.
type Bare struct{ Handler }

// Middleware wraps every attempt, on both seams.
type Middleware func(next Handler) Handler

// Registry is the tools that a runtime can reach, by name. It is not changed once in use.
type Registry struct {
	middleware []Middleware
	tools      map[string]*registered
	families   map[string]family
}

type registered struct {
	Declaration
	gated   Gated
	handler Handler
}

// NewRegistry returns a registry with no tools. The first middleware is the outermost.
func NewRegistry(middleware ...Middleware) *Registry {
	return &Registry{middleware: middleware, tools: map[string]*registered{}, families: map[string]family{}}
}

// Register adds a tool under its own copy of the declaration.
func (r *Registry) Register(name string, d Declaration, tool Tool) error {
	switch {
	case r.tools[name] != nil:
		return diag.New("tool.duplicate", "two tools are named %q", name)
	case d.Mode != Undeclared && d.Mode != Journaled && d.Mode != Ambient:
		return diag.New("tool.invalid", "the tool %q has the mode %q, which is neither journaled nor ambient", name, d.Mode)
	}
	d.Egress, d.Errors = slices.Clone(d.Egress), slices.Clone(d.Errors)
	r.tools[name] = r.wrap(d, tool)
	return nil
}

func (r *Registry) wrap(d Declaration, tool Tool) *registered {
	t := &registered{Declaration: d, handler: tool.Attempt}
	if h, ok := tool.(Handler); ok {
		t.handler = h // its method would only copy each call once more
	}
	t.gated, _ = tool.(Gated)
	if _, bare := tool.(Bare); bare {
		return t
	}
	for _, wrap := range slices.Backward(r.middleware) {
		t.handler = wrap(t.handler)
	}
	return t
}

// Declaration returns the registered copy.
func (r *Registry) Declaration(name string) (Declaration, error) {
	t, err := r.find(name)
	if err != nil {
		return Declaration{}, err
	}
	return t.Declaration, nil
}

func (r *Registry) find(name string) (*registered, error) {
	if t := r.tools[name]; t != nil {
		return t, nil
	}
	if t := r.findMember(name); t != nil {
		return t, nil
	}
	return nil, diag.New("tool.unknown", "this runtime has no tool %.100q", name).WithClass(diag.NotFound).Suggest(name, slices.Collect(maps.Keys(r.tools)))
}

// Gate tells whether a journaled attempt on a tool's resource can start. A request outlives the
// binary that froze it, so a tool that is gone, or has become ambient, blocks until it is back.
func (r *Registry) Gate(tool, resource, tenant string) Gate {
	t, err := r.admit(tool, Journaled)
	switch {
	case err != nil:
		return Gate{Code: diag.Code(err), Detail: diag.From(err).Message}
	case t.gated != nil:
		return t.gated.Gate(resource, tenant)
	}
	return Gate{}
}

// Allows fails unless the tool exists and may be called through the seam. Whoever admits a call asks first.
func (r *Registry) Allows(name string, seam Mode) error {
	_, err := r.admit(name, seam)
	return err
}

func (r *Registry) admit(name string, seam Mode) (*registered, error) {
	t, err := r.find(name)
	if err == nil && t.Mode != Undeclared && t.Mode != seam {
		return nil, &ModeViolationError{ToolID: name, Declared: t.Mode, Attempted: seam}
	}
	return t, err
}

// Execute makes one attempt that is on record.
func (r *Registry) Execute(ctx context.Context, call Call) (Result, error) {
	return r.run(ctx, call, Journaled)
}

// InvokeTransient makes one attempt that no record will ever tell of.
func (r *Registry) InvokeTransient(ctx context.Context, call Call) (Result, error) {
	return r.run(ctx, call, Ambient)
}

// run is the only way to a tool. The seam is the entry point's word alone: nothing in the
// context or the call has a say, so nothing can pass itself off as transient.
func (r *Registry) run(ctx context.Context, call Call, seam Mode) (result Result, err error) {
	t, err := r.admit(call.Request.Tool, seam)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		// The panic's value is left out: it could hold a credential.
		if p := recover(); p != nil {
			result = Result{Outcome: Unknown, Code: "tool.panic", Detail: fmt.Sprintf("%s panicked with a %T", call.Request.Tool, p)}
		}
	}()
	call.Seam = seam
	return t.handler(ctx, call), nil
}
