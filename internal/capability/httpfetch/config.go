// Package httpfetch owns the http.fetch capability: it freezes an intent into a request, makes one
// attempt at it through egress, and says which class the answer is in. It never retries, and knows
// nothing of lineages or storage.
package httpfetch

import "github.com/tarski/tarski/internal/diag"

// Name is the capability's name in a binding, and its tool's.
const Name = "http.fetch"

// ResourceConfig is a [resources.http.NAME] table.
type ResourceConfig struct {
	BaseURL           string   `toml:"base_url"`
	AllowedHosts      []string `toml:"allowed_hosts"`
	CredentialRef     string   `toml:"credential_ref"`
	CredentialHeader  string   `toml:"credential_header"`
	CredentialField   string   `toml:"credential_field"`
	TLS               string   `toml:"tls"`
	CAFile            string   `toml:"ca_file"`
	Timeout           string   `toml:"timeout"`
	IdempotencyHeader string   `toml:"idempotency_header"`
	IdempotencyWindow string   `toml:"idempotency_window"`
	// PrivateNetwork is a bool or a list of CIDRs.
	PrivateNetwork any `toml:"private_network"`
	// Outcomes gives statuses the class that the provider promises. A binding's entries win.
	Outcomes map[string]string `toml:"outcomes"`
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
	// Response is "blob" to store the body of a 2xx as one, and not in the receipt.
	Response string
	Outcomes map[string]string
}

// The codes of a table that does not load.
const (
	codeResource = "http.resource.invalid"
	codeBinding  = "http.binding.invalid"
)

// problems collects what is wrong with a table. Each error's Pos.File is the dotted key that it concerns.
type problems struct {
	code string
	list diag.List
}

// add adds a problem, and returns p so that a hint can follow.
func (p *problems) add(key, format string, args ...any) *problems {
	p.keep(key, diag.New(p.code, format, args...))
	return p
}

// hint says what to do about the last problem.
func (p *problems) hint(text string) { p.list[len(p.list)-1].Hint = text }

// keep adds an error under its own code.
func (p *problems) keep(key string, err *diag.Error) {
	p.list = append(p.list, err.At(diag.Pos{File: key}))
}

// adopt adds what would be an error of a request, if there is one, as the table's.
func (p *problems) adopt(key string, err *diag.Error) {
	if err != nil {
		p.add(key, "%s", err.Message).hint(err.Hint)
	}
}
