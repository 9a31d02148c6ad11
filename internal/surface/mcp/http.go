package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

// Path is where the endpoint is mounted.
const Path = "/mcp"

// maxMessage has room for the largest input that a tool takes.
const maxMessage = 16 << 20

// Endpoint is stateless streamable HTTP.
type Endpoint struct {
	origins http.CrossOriginProtection
	// transport is made at the first request, so that no other command pays for it.
	transport func() http.Handler
}

// NewEndpoint returns the endpoint of a node.
func NewEndpoint(n *node.Node) *Endpoint {
	return &Endpoint{transport: sync.OnceValue(func() http.Handler {
		server := newServer(n)
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
			Stateless: true, JSONResponse: true, MaxRequestBodyBytes: -1,
		})
	})}
}

// Serve answers one message, with the authority of the principal in the request's context.
func (e *Endpoint) Serve(w http.ResponseWriter, r *http.Request, o Options) {
	if err := e.origins.Check(r); err != nil {
		refuse(w, http.StatusForbidden, nil, jsonrpc.CodeInvalidRequest, diag.New(codeOrigin, "a page of another origin may not call this server"))
		return
	}
	o.Lineage, o.Wait = cmp.Or(o.Lineage, node.DefaultLineage), cmp.Or(o.Wait, DefaultWait)
	r = r.WithContext(withExchange(r, o))
	var message []byte
	if r.Method == http.MethodPost {
		var err error
		message, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			refuse(w, http.StatusRequestEntityTooLarge, message, jsonrpc.CodeInvalidRequest, tooLarge())
			return
		}
		if number, err := checkMessage(message); err != nil {
			refuse(w, http.StatusBadRequest, message, number, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(message))
	}
	e.transport().ServeHTTP(&typedErrors{ResponseWriter: w, message: message}, r)
}

const (
	codeMalformed = "mcp.message.malformed"
	codeOrigin    = "mcp.origin.denied"
)

func tooLarge() error {
	return diag.New("mcp.message.too_large", "one message may have at most %d MiB", maxMessage>>20).WithHint("put large content in a blob, and pass its ref")
}

// checkMessage requires one JSON object, which encoding/json keeps from nesting without end.
func checkMessage(message []byte) (number int64, err error) {
	if !json.Valid(message) {
		return jsonrpc.CodeParseError, diag.New(codeMalformed, "the message is not JSON: %w", json.Unmarshal(message, new(struct{})))
	}
	if bytes.TrimSpace(message)[0] != '{' {
		return jsonrpc.CodeInvalidRequest, diag.New(codeMalformed, "a message is one JSON object, and batches are not taken")
	}
	return 0, nil
}

// protocolError is a JSON-RPC error that carries a code.
func protocolError(number int64, err error) *jsonrpc.Error {
	e := diag.From(err).Masked()
	data, _ := json.Marshal(map[string]string{"code": e.Code}) // text always encodes
	return &jsonrpc.Error{Code: number, Message: e.Error(), Data: data}
}

// refusal answers a message, of which only the start need be there.
func refusal(message []byte, number int64, err error) []byte {
	answer := struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id,omitempty"`
		Error   *jsonrpc.Error  `json:"error"`
	}{Version: "2.0", Error: protocolError(number, err)}
	if id := gjson.GetBytes(message, "id"); (id.Type == gjson.String || id.Type == gjson.Number) && json.Valid([]byte(id.Raw)) {
		answer.ID = json.RawMessage(id.Raw)
	}
	return marshal(answer)
}

func refuse(w http.ResponseWriter, status int, message []byte, number int64, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(refusal(message, number, err)) // nobody is left to tell
}

// typedErrors turns the SDK's refusals in plain text into JSON-RPC errors.
type typedErrors struct {
	http.ResponseWriter
	message []byte
	// refused is the status of a refusal whose text comes next.
	refused int
}

func (w *typedErrors) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *typedErrors) WriteHeader(status int) {
	if status >= http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		w.refused = status
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *typedErrors) Write(part []byte) (int, error) {
	if w.refused == 0 {
		return w.ResponseWriter.Write(part)
	}
	status, number, code := w.refused, int64(jsonrpc.CodeInvalidRequest), codeMalformed
	switch {
	case status == http.StatusForbidden:
		code = codeOrigin
	case bytes.HasPrefix(part, []byte("JSON RPC not handled")):
		status, number, code = http.StatusOK, jsonrpc.CodeMethodNotFound, "mcp.method.unknown"
	}
	refuse(w.ResponseWriter, status, w.message, number, diag.New(code, "%.300s", bytes.TrimSpace(part)))
	return len(part), nil
}
