package httpfetch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/effect"
)

// Env is what the tool takes from its surroundings. Each function defaults to the system's.
type Env struct {
	// Dir is where relative file: and ca_file paths start.
	Dir      string
	Getenv   func(string) string
	Resolver egress.Resolver
	Dial     egress.Dialer
	// Now dates a Retry-After. Timeouts follow the real clock.
	Now func() time.Time
	// Blobs takes the bodies of bindings with response = "blob".
	Blobs blob.Store
	// Reserved are the app's other secrets, which no tenant's name may make a credential_ref stand for.
	Reserved []credential.Ref
}

// Tool makes attempts on an app's resources. It is an effect.Tool and effect.Gated.
type Tool struct {
	providers   map[string]provider
	credentials *credential.Source
	now         func() time.Time
	blobs       blob.Store
}

// provider is a resource with its connections. Resources share none, since their policies differ.
type provider struct {
	*Resource
	client *egress.Client
}

// New returns the tool for these resources. It opens nothing until it is used.
func New(resources map[string]*Resource, env Env) *Tool {
	if env.Getenv == nil {
		env.Getenv = os.Getenv
	}
	if env.Now == nil {
		env.Now = time.Now
	}
	t := &Tool{providers: map[string]provider{}, now: env.Now, blobs: env.Blobs}
	refs := slices.Clone(env.Reserved)
	for name, r := range resources {
		caFile := r.caFile
		if caFile != "" && !filepath.IsAbs(caFile) {
			caFile = filepath.Join(env.Dir, caFile)
		}
		config := egress.Config{Policy: r.policy, Timeout: r.timeout, CAFile: caFile, Resolver: env.Resolver, Dial: env.Dial}
		t.providers[name] = provider{r, egress.NewClient(config)}
		refs = append(refs, r.credential)
	}
	t.credentials = credential.NewSource(refs, env.Dir, env.Getenv)
	return t
}

// codeChanged blocks a request that an edit to its resource has left with nowhere to go. Failing it
// would let a slip in the manifest lose admitted work.
const codeChanged = "http.resource.changed"

func gone(resource string) string { return "the app no longer declares the resource " + resource }

// Gate says whether a resource is declared, and has its credential and its ca_file.
func (t *Tool) Gate(resource, tenant string) effect.Gate {
	p, declared := t.providers[resource]
	if !declared {
		return effect.Gate{Code: codeChanged, Detail: gone(resource)}
	}
	secret, err := t.credentials.Resolve(p.credential, tenant)
	if err != nil {
		return effect.Gate{Code: codeUnresolved, Detail: err.Error()}
	}
	if failed := p.client.Ready(); failed != nil {
		return effect.Gate{Code: failed.Code, Detail: failed.Detail}
	}
	return effect.Gate{Stamp: secret.Stamp()}
}

// Attempt sends a frozen request at most once, under the resource as it is now.
func (t *Tool) Attempt(ctx context.Context, call effect.Call) effect.Result {
	return t.Exchange(ctx, call, nil)
}

// Exchange is Attempt for a capability that reads the response itself.
func (t *Tool) Exchange(ctx context.Context, call effect.Call, read Reader) effect.Result {
	req, ok := decodeRequest(call.Request.Input)
	if !ok {
		return unreadable
	}
	p, declared := t.providers[call.Request.Resource]
	if !declared {
		return effect.Result{Outcome: effect.NotTaken, Code: codeChanged, Detail: gone(call.Request.Resource)}
	}
	secret, err := t.credentials.Resolve(p.credential, call.Tenant)
	if err != nil {
		return effect.Result{Outcome: effect.NotTaken, Code: codeUnresolved, Detail: err.Error()}
	}
	wire := egress.Request{Method: req.method, URL: req.url, Header: req.headers, Body: req.body, Repeatable: call.Request.Safety.Repeatable}
	if unfit := p.authorise(&wire, secret); unfit != nil { // it fitted when the request was frozen
		return effect.Result{Outcome: effect.Refused, Code: codeChanged, Detail: unfit.Message, Rejected: secret.Stamp()}
	}

	if sendBy := call.SendBy; !sendBy.IsZero() {
		wire.Overdue = func() bool { return !t.now().Before(sendBy) }
	}
	resp, failed := p.client.Do(ctx, &wire)
	if failed != nil {
		if denied := p.admits(req.url); denied != nil { // it did when the request was frozen
			detail := denied.Message + " any more; allow it again and unblock the effect, or cancel it"
			return effect.Result{Outcome: effect.Refused, Code: codeChanged, Detail: detail, Rejected: secret.Stamp()}
		}
		failed.Detail = secret.Scrub(failed.Detail)
		return failed.Result()
	}
	a := answer{status: resp.Status, header: resp.Header, audit: resp.Audit, secret: secret, read: read}
	if a.isBlob(&req) {
		a.download(ctx, t.blobs, resp.Patient())
	} else {
		a.body, a.failed = resp.ReadAll(maxResponse)
	}
	resp.Close()
	return a.result(call.Request, &req, t.now)
}

// Close drops the idle connections. Attempts under way finish.
func (t *Tool) Close() {
	for _, p := range t.providers {
		p.client.Close()
	}
}
