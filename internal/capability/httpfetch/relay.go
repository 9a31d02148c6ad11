package httpfetch

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// This file is what a capability needs when a protocol's own library makes its requests.

// Relayed is a response whose body is still to be read. The caller closes it.
type Relayed struct {
	*egress.Response
	// Class is what the status means for this request.
	Class effect.Result
	// Secret is the credential that was sent, to be taken out of whatever is kept.
	Secret *credential.Secret
}

// Relay sends a library's request at most once, under a resource's policy and with its credential.
func (t *Tool) Relay(r *http.Request, resource, tenant string, safety effect.Safety) (*Relayed, *effect.Result) {
	p := t.providers[resource]
	secret, err := t.credentials.Resolve(p.credential, tenant)
	if err != nil {
		return nil, &effect.Result{Outcome: effect.NotTaken, Code: codeUnresolved, Detail: err.Error()}
	}
	wire := egress.Request{Method: r.Method, URL: r.URL.String(), Repeatable: safety.Repeatable}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		wire.Header = append(wire.Header, egress.Field{Name: strings.ToLower(name), Value: strings.Join(r.Header[name], ", ")})
	}
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body) // it is in memory
		wire.Body = string(body)
	}
	if unfit := p.authorise(&wire, secret); unfit != nil {
		return nil, &effect.Result{Outcome: effect.Refused, Code: unfit.Code, Detail: unfit.Message}
	}
	resp, failed := p.client.Do(r.Context(), &wire)
	if failed != nil {
		failed.Detail = secret.Scrub(failed.Detail)
		return nil, new(failed.Result())
	}
	class := classify(&request{outcomes: p.outcomes}, safety, resp.Status, secret.Stamp())
	if class.Outcome != effect.Done {
		class.RetryAfter = retryAfter(resp.Header, t.now())
	}
	return &Relayed{Response: resp, Class: class, Secret: secret}, nil
}

// Text returns the whole body, with the credential taken out.
func (r *Relayed) Text() (string, *egress.Failure) {
	body, failed := r.ReadAll(maxResponse)
	return r.Secret.Scrub(string(body)), failed
}

// Timeout bounds one exchange with the resource.
func (r *Resource) Timeout() time.Duration { return r.timeout }

// Sends reports whether a reference is the resource's credential.
func (r *Resource) Sends(ref credential.Ref) bool {
	return ref != credential.Ref{} && ref == r.credential
}

// JSONTemplate compiles a table with placeholders, as a request's json is. Each problem's Pos.File is its key.
func JSONTemplate(key string, table any, columns []value.Column) (func(effect.Args) []byte, diag.List) {
	c := compiler{problems: &problems{code: "binding.template.invalid"}, columns: columns}
	root := c.json(key, table)
	return func(args effect.Args) []byte { return root.append(nil, args) }, c.list
}
