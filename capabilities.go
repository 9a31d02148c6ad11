package tarski

import (
	"encoding/json"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/blob"
)

// HTTP returns a handle on http.fetch for a resource among the manifest's http_clients, with that
// resource's credential, hosts and queue. It works on both seams. A status that is not a success is
// retried, parks or is a [*Failure] such as "http.status.404", as for an intent.
func HTTP(resource string) *Tool[HTTPRequest, HTTPResponse] {
	return ToolNamed[HTTPRequest, HTTPResponse](app.ResourceTool(resource))
}

// HTTPRequest has exactly one of Path, which follows the resource's base_url, and URL. Both are
// taken as written, so escape what you put in them.
type HTTPRequest struct {
	Method  string            `json:"method"`
	Path    string            `json:"path,omitempty"`
	URL     string            `json:"url,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Body is sent as it is if it is a string, and otherwise as JSON.
	Body any `json:"body,omitempty"`
	// IdempotencyKey makes a write safe to repeat. It must be the same on replay.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
}

// HTTPResponse is the output of [HTTP], and of any manifest tool that uses http.fetch.
type HTTPResponse struct {
	Status int `json:"status"`
	// Headers has its names in lower case.
	Headers map[string]string `json:"headers"`
	// Body is set if the body is UTF-8, and Bytes if it is not.
	Body  string `json:"body,omitempty"`
	Bytes []byte `json:"body_base64,omitempty"`
	// JSON is the body, if it is JSON.
	JSON json.RawMessage `json:"json,omitempty"`
}

var (
	// PutBlob is a handle on blob.put, which is journaled. Its input may have 10 MiB as JSON.
	PutBlob = ToolNamed[BlobContent, BlobName](blob.PutName)
	// GetBlob is a handle on blob.get, which works on both seams.
	GetBlob = ToolNamed[BlobName, BlobContent](blob.GetName)
)

// BlobName names a blob.
type BlobName struct {
	// Ref is "sha256:" and the content's hash.
	Ref string `json:"ref"`
}

// BlobContent is any bytes.
type BlobContent []byte

type blobJSON struct {
	Text  string `json:"content,omitempty"`
	Bytes []byte `json:"content_base64"`
}

// MarshalJSON implements [json.Marshaler].
func (c BlobContent) MarshalJSON() ([]byte, error) {
	return json.Marshal(blobJSON{Bytes: append([]byte{}, c...)}) // nil would be null
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *BlobContent) UnmarshalJSON(data []byte) error {
	var either blobJSON
	err := json.Unmarshal(data, &either)
	*c = slices.Concat(either.Bytes, []byte(either.Text))
	return err
}
