package httpfetch

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Resource is a checked [resources.http.NAME] table.
type Resource struct{ name string }

// NewResource checks a resource. Each problem's Pos.File is the key that it concerns.
func NewResource(name string, _ ResourceConfig) (*Resource, diag.List) { return &Resource{name}, nil }

// Bind checks a binding against its intent's columns.
func (r *Resource) Bind(BindingConfig, []value.Column) (effect.Binder, diag.List) { return r, nil }

// Freeze is not built yet.
func (r *Resource) Freeze(effect.Args) (effect.Request, error) {
	return effect.Request{}, diag.New("internal", "http.fetch is not built yet")
}

// Env is what the tool takes from its surroundings.
type Env struct {
	Dir      string
	Getenv   func(string) string
	Resolver func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial     func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	Now      func() time.Time
}

// Tool makes attempts.
type Tool struct{}

// New returns the tool for these resources.
func New(map[string]*Resource, Env) *Tool { return &Tool{} }

// Attempt is not built yet.
func (*Tool) Attempt(context.Context, effect.Call) effect.Result {
	return effect.Result{Outcome: effect.NotTaken, Code: "internal"}
}

// Gate is not built yet.
func (*Tool) Gate(_, _ string) effect.Gate { return effect.Gate{} }

// Close drops idle connections.
func (*Tool) Close() {}

// Answer is not built yet.
func Answer(effect.Request, int, http.Header, []byte, time.Time) effect.Result {
	return effect.Result{Outcome: effect.NotTaken, Code: "internal"}
}
