// Package httpfetch owns the http.fetch capability: it freezes an intent into a request, makes one
// attempt at it through egress, and says which class the answer is in. It never retries, and knows
// nothing of lineages or storage.
package httpfetch

// Name is the capability's name in a binding, and its tool's.
const Name = "http.fetch"

// ResourceConfig is a [resources.http.NAME] table.
type ResourceConfig struct {
	BaseURL           string   `toml:"base_url"`
	AllowedHosts      []string `toml:"allowed_hosts"`
	CredentialRef     string   `toml:"credential_ref"`
	CredentialHeader  string   `toml:"credential_header"`
	TLS               string   `toml:"tls"`
	CAFile            string   `toml:"ca_file"`
	Timeout           string   `toml:"timeout"`
	IdempotencyHeader string   `toml:"idempotency_header"`
	IdempotencyWindow string   `toml:"idempotency_window"`
	// PrivateNetwork is a bool or a list of CIDRs.
	PrivateNetwork any `toml:"private_network"`
}

// RequestConfig is a binding's request table. Values of type any are as a TOML decoder gives them.
type RequestConfig struct {
	Method         string         `toml:"method"`
	Path           string         `toml:"path"`
	URL            string         `toml:"url"`
	Query          map[string]any `toml:"query"`
	Headers        map[string]any `toml:"headers"`
	Body           string         `toml:"body"`
	JSON           any            `toml:"json"`
	Form           map[string]any `toml:"form"`
	IdempotencyKey string         `toml:"idempotency_key"`
}

// BindingConfig is the part of a binding that concerns HTTP.
type BindingConfig struct {
	// Request is nil if the intent's own columns spell the request.
	Request    *RequestConfig
	Idempotent *bool
	Outcomes   map[string]string
}
