package mcptool

import (
	"context"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/version"
)

// legacy is the last revision that starts with initialize.
const legacy = "2025-11-25"

// remote is a server, and what is open to it and known of it.
type remote struct {
	*Resource
	client *Client

	mu sync.Mutex
	// scopes is by tenant if each has its own credential, and else has one entry.
	scopes    map[string]*scope
	discovery *discovery
	// probeFailed is true if the last handshake began with server/discover and failed. Some older
	// commands answer that by dying or not at all, so the next begins with initialize.
	probeFailed bool
}

type scope struct {
	session *session
	tools   map[string]*tool
}

// session is usable once ready is closed, unless it has failed.
type session struct {
	*mcp.ClientSession
	ready  chan struct{}
	failed *effect.Result
	// stamp is that of the secrets that its process was given.
	stamp string
}

func (s *session) close() {
	if s.ClientSession != nil {
		_ = s.Close() // a server that is gone has nothing to be told
	}
}

// scope needs the lock.
func (r *remote) scope(tenant string) *scope {
	key := r.scopeKey(tenant)
	if r.scopes[key] == nil {
		r.scopes[key] = &scope{}
	}
	return r.scopes[key]
}

func (r *remote) scopeKey(tenant string) string {
	if r.PerTenant {
		return tenant
	}
	return ""
}

// connect returns the tenant's session, and whether it was already there. Callers share one handshake.
func (r *remote) connect(ctx context.Context, tenant string) (s *session, reused bool, failed *effect.Result) {
	env, err := r.environment()
	if err != nil {
		return nil, false, failure(effect.NotTaken, codeUnresolved, "%v", err)
	}
	r.mu.Lock()
	sc := r.scope(tenant)
	if sc.session != nil && sc.session.stamp != env.stamp {
		r.retireLocked(sc)
	}
	if reused = sc.session != nil; !reused {
		fresh := &session{ready: make(chan struct{}), stamp: env.stamp}
		sc.session = fresh
		r.client.background.Go(func() { r.handshake(fresh, tenant, env) })
	}
	s = sc.session
	r.mu.Unlock()
	select {
	case <-s.ready:
		return s, reused, s.failed
	case <-ctx.Done():
		return nil, false, failure(effect.NotTaken, codeLost, "the call was stopped before %s was ready", r.Name)
	}
}

func (r *remote) handshake(s *session, tenant string, env environment) {
	defer close(s.ready)
	var options mcp.ClientSessionOptions
	r.mu.Lock()
	if r.probeFailed && r.Command != nil {
		options.ProtocolVersion = legacy
	}
	r.mu.Unlock()

	s.ClientSession, s.failed = r.open(tenant, env, &options)

	r.mu.Lock()
	defer r.mu.Unlock()
	if sc := r.scope(tenant); s.failed != nil && sc.session == s {
		sc.session, r.probeFailed = nil, !r.probeFailed
	}
}

func (r *remote) open(tenant string, env environment, options *mcp.ClientSessionOptions) (opened *mcp.ClientSession, failed *effect.Result) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: r.URL, HTTPClient: &http.Client{Transport: poster{r}}, MaxRetries: -1, DisableStandaloneSSE: true,
	}
	if r.Command != nil {
		p, err := r.start(env)
		if err != nil {
			return nil, failure(effect.NotTaken, "mcp.command.failed", "%s could not be started: %v", r.Name, err)
		}
		defer func() {
			if failed != nil {
				_ = p.Close() // it cannot fail
			}
		}()
		transport = p
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "tarski", Version: version.Current().Version}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(neverCached)
	_, failed = r.ask(r.client.open, &tap{tenant: tenant, safety: asRead, handshake: true}, func(ctx context.Context) (err error) {
		opened, err = client.Connect(ctx, transport, options)
		return err
	})
	return opened, failed
}

// neverCached drops a server's word on how long its listing will hold.
func neverCached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if listing, ok := result.(*mcp.ListToolsResult); ok && listing != nil {
			listing.TTLMs = 0
		}
		return result, err
	}
}

// retire keeps further calls from a session, and ends it once those under way have ended.
func (r *remote) retire(tenant string, s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sc := r.scope(tenant); sc.session == s {
		r.retireLocked(sc)
	}
}

func (r *remote) retireLocked(sc *scope) {
	s := sc.session
	sc.session = nil
	r.client.background.Go(func() {
		<-s.ready
		s.close()
	})
}
