package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/effect"
)

// maxMessage bounds one answer.
const maxMessage = 10 << 20

var asRead = effect.Safety{Read: true, Repeatable: true}

// A tap rides in the context of a request, from above the SDK to the connection below it. The SDK
// cannot say whether a request left, resends some by itself, and rounds large integers; the tap
// knows, lets only one through, and keeps the answer's own bytes.
type tap struct {
	tenant string
	safety effect.Safety
	// header is added to a request over HTTP.
	header http.Header
	// handshake allows several requests, of which the last one counts.
	handshake bool
	// doubts is true if only "method not found" shows that the request had no effect.
	doubts bool

	mu         sync.Mutex
	used, sent bool
	answer     *jsonrpc.Response
	failed     *effect.Result
}

type tapKey struct{}

// tapOf returns the request's tap, or one that nobody reads for a message of the SDK's own.
func tapOf(ctx context.Context) *tap {
	if t, ok := ctx.Value(tapKey{}).(*tap); ok {
		return t
	}
	return &tap{handshake: true}
}

var errResend = errors.New("a request is sent only once")

// begin is asked before a request is written. From then on it counts as sent.
func (t *tap) begin() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.used && !t.handshake {
		return errResend
	}
	t.used, t.sent, t.answer, t.failed = true, true, nil, nil
	return nil
}

// end notes the answer, or why there is none.
func (t *tap) end(answer *jsonrpc.Response, failed *effect.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answer, t.failed = answer, failed
	t.sent = failed == nil || failed.Outcome != effect.NotTaken
}

// ask has the SDK make a request, and returns its result as the server wrote it.
func (r *remote) ask(ctx context.Context, t *tap, send func(context.Context) error) (json.RawMessage, *effect.Result) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, tapKey{}, t), r.Timeout)
	defer cancel()
	err := send(ctx)

	t.mu.Lock()
	defer t.mu.Unlock()
	outcome := effect.NotTaken
	if t.sent {
		outcome = effect.Unknown
	}
	switch {
	case t.answer != nil && t.answer.Error != nil:
		return nil, t.rejection()
	case t.answer != nil && (err == nil || !t.handshake): // what the SDK makes of a result does not matter
		return t.answer.Result, nil
	case t.failed != nil && t.failed.Outcome == effect.Refused:
		return nil, t.failed
	case errors.Is(ctx.Err(), context.DeadlineExceeded), t.failed != nil && t.failed.Code == egress.CodeTimeout:
		return nil, failure(outcome, codeTimeout, "%s did not answer within %s", r.Name, r.Timeout)
	case t.failed != nil:
		return nil, t.failed
	}
	return nil, failure(outcome, codeLost, "the exchange with %s ended: %.300v", r.Name, err)
}

// turnedAway are the errors that should come before a tool is run. Any other may have come after.
var turnedAway = []int64{
	jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams,
	mcp.CodeMissingRequiredClientCapabilities, mcp.CodeUnsupportedProtocolVersion, mcp.CodeHeaderMismatch,
}

func (t *tap) rejection() *effect.Result {
	wire, _ := errors.AsType[*jsonrpc.Error](t.answer.Error) // a decoded response has no other kind
	if wire.Code == jsonrpc.CodeMethodNotFound || !t.doubts && slices.Contains(turnedAway, wire.Code) {
		return failure(effect.Refused, "mcp.request.rejected", "the server answered %d: %.500s", wire.Code, wire.Message)
	}
	return failure(effect.Unknown, "mcp.server.error", "the server answered %d: %.500s", wire.Code, wire.Message)
}
