// Package llm owns the llm.complete capability: how a prompt is put to each provider, and whether
// what came back is a whole, valid answer. It opens no socket and sees no credential: httpfetch does.
package llm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
)

// Name is the capability's name in a binding, and its tool's.
const Name = "llm.complete"

// defaultTimeout is that of the providers' SDKs. A shorter one would drop answers that are paid for.
const defaultTimeout = "10m"

// provider is all that differs between two wire formats.
type provider struct {
	baseURL, path string
	// variable holds the key for the provider's own host.
	variable, credentialHeader string
	headers                    map[string]string
	// constrain returns what makes the provider keep to a schema, or nil if it has nothing for this one.
	constrain func(*bundle) any
	// encode returns the members of a request's body. Those that are nil are not sent.
	encode func(question) map[string]any
	decode func(body string) answer
	// The stop reasons of a whole answer and of a refusal, and one of those of any other.
	whole             []string
	refused, cutShort string
}

var providers = map[string]*provider{"openai": &openAI, "anthropic": &anthropic}

// Providers returns, sorted, the values of a resource's provider key.
func Providers() []string { return slices.Sorted(maps.Keys(providers)) }

// ResourceConfig is a [resources.model.NAME] table.
type ResourceConfig struct {
	// Provider is one of Providers.
	Provider, Model string
	Headers         map[string]string
	HTTP            httpfetch.ResourceConfig
}

// Resource is a checked [resources.model.NAME] table. It does not change.
type Resource struct {
	// HTTP must be among the resources of the tool that makes the attempts.
	HTTP *httpfetch.Resource

	*provider
	providerName, model, host string
	endpoint                  *httpfetch.Endpoint
}

// NewResource checks a resource, whose HTTP side takes the given name. Each problem's Pos.File is
// the key that it concerns. The resource can check bindings even then.
func NewResource(name string, c ResourceConfig) (*Resource, diag.List) {
	p, h := providers[c.Provider], c.HTTP
	if h.BaseURL == "" {
		h.BaseURL, h.CredentialRef = p.baseURL, cmp.Or(h.CredentialRef, p.variable)
	}
	if h.CredentialRef != "" {
		h.CredentialHeader = cmp.Or(h.CredentialHeader, p.credentialHeader)
	}
	h.Timeout = cmp.Or(h.Timeout, defaultTimeout)
	headers := map[string]string{}
	maps.Copy(headers, p.headers)
	for name, v := range c.Headers {
		delete(headers, strings.ToLower(name))
		headers[name] = v
	}

	origin, path, _ := egress.SplitURL(strings.TrimSpace(h.BaseURL)) // httpfetch reports a bad one
	r := &Resource{provider: p, providerName: c.Provider, model: c.Model, host: origin.Host}
	var problems, more diag.List
	r.HTTP, problems = httpfetch.NewResource(name, h)
	r.endpoint, more = r.HTTP.Endpoint(p.path, headers)
	if path = strings.TrimRight(path, "/"); path != "" && (strings.HasSuffix(path, p.path) || strings.HasPrefix(p.path, path+"/")) {
		more = append(more, diag.New("llm.resource.invalid", "requests would go to %s", path+p.path).
			WithHint("base_url is what the provider's SDK takes, such as %s", p.baseURL).At(diag.Pos{File: "base_url"}))
	}
	return r, append(problems, more...)
}
