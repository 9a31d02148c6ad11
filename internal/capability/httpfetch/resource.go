package httpfetch

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Resource is a checked [resources.http.NAME] table. It does not change.
type Resource struct {
	name string
	// sound is false if the table has problems, which bindings need not repeat.
	sound bool
	// base is base_url with no trailing slash, or empty.
	base       string
	baseOrigin egress.Origin
	policy     egress.Policy
	caFile     string
	timeout    time.Duration

	credential       credential.Ref
	credentialHeader string
	// credentialField, if set, is the member of the JSON body that carries the credential instead.
	credentialField string

	keyHeader string
	keyWindow time.Duration
	outcomes  outcomes
}

// NewResource checks a resource, touching no file, variable or socket. Each problem's Pos.File is
// the key that it concerns. The resource can check bindings even then, but must not be used to send.
func NewResource(name string, c ResourceConfig) (*Resource, diag.List) {
	p := &problems{code: codeResource}
	r := &Resource{
		name:             name,
		caFile:           c.CAFile,
		timeout:          duration(p, "timeout", cmp.Or(c.Timeout, "30s")),
		credentialHeader: headerName(p, "credential_header", cmp.Or(c.CredentialHeader, "Authorization")),
		credentialField:  c.CredentialField,
		keyHeader:        headerName(p, "idempotency_header", cmp.Or(c.IdempotencyHeader, "Idempotency-Key")),
		keyWindow:        duration(p, "idempotency_window", cmp.Or(c.IdempotencyWindow, "24h")),
		outcomes:         parseOutcomes(p, nil, c.Outcomes),
	}
	if r.keyHeader == r.credentialHeader {
		p.add("idempotency_header", "the idempotency key and the credential cannot share a header")
	}
	if c.CredentialRef != "" {
		var err error
		if r.credential, err = credential.ParseRef(c.CredentialRef); err != nil {
			p.add("credential_ref", "credential_ref cannot be used: %w", err)
		}
	} else if c.CredentialHeader != "" {
		p.add("credential_header", "there is no credential_ref to send in this header")
	}
	if c.CredentialField != "" && (c.CredentialRef == "" || c.CredentialHeader != "") {
		p.add("credential_field", "credential_field needs a credential_ref, and takes the place of credential_header")
	}
	switch c.TLS {
	case "", "https_only":
	case "allow_http":
		r.policy.AllowHTTP = true
	default:
		p.add("tls", `tls must be "https_only" or "allow_http", not %q`, c.TLS)
	}
	r.readHosts(p, c)
	r.readNetworks(p, c.PrivateNetwork)
	r.sound = len(p.list) == 0
	return r, p.list
}

func (r *Resource) readHosts(p *problems, c ResourceConfig) {
	for _, entry := range c.AllowedHosts {
		rule, ok := egress.ParseHostRule(entry)
		if !ok {
			p.add("allowed_hosts", "%q is not a host such as api.example.com, api.example.com:8443 or *.example.com", entry)
		}
		r.policy.Hosts = append(r.policy.Hosts, rule)
	}
	if c.BaseURL == "" {
		if len(c.AllowedHosts) == 0 {
			p.add("base_url", "the resource needs a base_url, or allowed_hosts")
		}
		return
	}
	origin, path, err := egress.SplitURL(strings.TrimSpace(c.BaseURL))
	if err == nil {
		path, err = normalTarget(path)
	}
	switch {
	case err != nil:
		p.adopt("base_url", err)
	case strings.ContainsAny(path, "?$"):
		p.add("base_url", "base_url cannot have a query or a placeholder").hint("put it in the binding's request")
	case !origin.TLS && !r.policy.AllowHTTP:
		_, err = r.policy.Admit(origin)
		p.keep("base_url", err)
	}
	r.base, r.baseOrigin = origin.String()+strings.TrimRight(path, "/"), origin
	if len(c.AllowedHosts) == 0 {
		r.policy.Hosts = []egress.HostRule{egress.OnlyOrigin("base_url", origin)}
	}
}

func (r *Resource) readNetworks(p *problems, setting any) {
	const expected = `private_network must be true, false, or a list of ranges such as ["10.1.0.0/16"]`
	switch setting := setting.(type) {
	case nil:
	case bool:
		r.policy.Private = setting
	case []any:
		for _, entry := range setting {
			text, _ := entry.(string)
			network, err := netip.ParsePrefix(text)
			if err != nil {
				p.add("private_network", "%s; %#v is not one", expected, entry)
			}
			r.policy.Networks = append(r.policy.Networks, network)
		}
	default:
		p.add("private_network", expected)
	}
}

func duration(p *problems, key, text string) time.Duration {
	d, err := value.ParseDuration(text)
	if err != nil {
		p.add(key, "%w", err)
	} else if d == 0 {
		p.add(key, "%s must be more than zero", key)
	}
	return d
}

func headerName(p *problems, key, name string) string {
	name = strings.ToLower(name)
	p.adopt(key, egress.Field{Name: name}.Check())
	return name
}

// checkHeader refuses a header that a request may not set.
func (r *Resource) checkHeader(f egress.Field) *diag.Error {
	if f.Name == "authorization" || f.Name == "proxy-authorization" || f.Name == r.credentialHeader {
		return invalid("the header %s carries a credential, and a request is stored", f.Name).
			WithHint("name the secret in the resource's credential_ref")
	}
	return f.Check()
}

// admits fails unless the resource allows a URL's scheme and host. Addresses are judged when they are dialled.
func (r *Resource) admits(url string) *diag.Error {
	origin, _, err := egress.SplitURL(url)
	if err == nil {
		_, err = r.policy.Admit(origin)
	}
	return err
}
