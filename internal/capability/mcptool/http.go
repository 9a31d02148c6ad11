package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

const sessionHeader = "Mcp-Session-Id"

// lingering is how long a stream is given to end after its answer, so that its connection can be used again.
const lingering = 20 * time.Millisecond

// poster is the SDK's way to an HTTP server. It gives the SDK one checked answer or an error, so
// the SDK has no redirect to follow and no stream to resume, and one bad answer ends no other call.
type poster struct{ *remote }

func (p poster) RoundTrip(req *http.Request) (*http.Response, error) {
	t, call := tapOf(req.Context()), callIn(req)
	if call == nil {
		return handOver(http.StatusAccepted, "", nil), p.tell(req, t.tenant)
	}
	if err := t.begin(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	sent := req.Clone(ctx)
	maps.Copy(sent.Header, t.header)
	resp, failed := p.client.HTTP.Relay(sent, p.HTTP, t.tenant, t.safety)
	var answer *jsonrpc.Response
	if failed == nil {
		defer resp.Close()
		answer, failed = p.answer(req, resp, call)
	}
	if t.end(answer, failed); failed != nil {
		return nil, errors.New(failed.Code)
	}
	defer time.AfterFunc(lingering, cancel).Stop()
	_, _ = io.CopyN(io.Discard, resp, 4<<10) // the answer is in hand
	var session string
	if call.Method == "initialize" {
		session = resp.Header.Get(sessionHeader)
	}
	body, err := jsonrpc.EncodeMessage(answer)
	return handOver(http.StatusOK, session, body), err
}

// callIn returns the request in a body, if it is one that has an answer.
func callIn(req *http.Request) *jsonrpc.Request {
	if req.GetBody == nil {
		return nil
	}
	copied, _ := req.GetBody() // the SDK has just encoded it, in memory
	body, _ := io.ReadAll(copied)
	message, _ := jsonrpc.DecodeMessage(body)
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() {
		return call
	}
	return nil
}

func handOver(status int, session string, body []byte) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}, sessionHeader: {session}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(body))}
}

// tell sends what has no answer: a notification, a reply, or the end of a session.
func (p poster) tell(req *http.Request, tenant string) error {
	resp, failed := p.client.HTTP.Relay(req, p.HTTP, tenant, effect.Safety{})
	if failed != nil {
		return errors.New(failed.Detail)
	}
	resp.Close()
	return nil
}

func (p poster) answer(req *http.Request, resp *httpfetch.Relayed, call *jsonrpc.Request) (*jsonrpc.Response, *effect.Result) {
	if resp.Class.Outcome != effect.Done {
		body, _ := resp.Text() // the status stands without it
		// The newer revision sends some of a handler's own errors with this status.
		if answer := answerTo(call, body); resp.Status == http.StatusBadRequest && call.Method == "tools/call" && answer != nil && answer.Error != nil {
			return answer, nil
		}
		return nil, refusal(req, resp, body)
	}
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind == "text/event-stream" {
		return p.stream(req, resp, call.ID)
	}
	body, failed := resp.Text()
	if failed != nil {
		return nil, new(failed.Result())
	}
	if answer := answerTo(call, body); answer != nil {
		return answer, nil
	}
	return nil, failure(effect.Unknown, codeMalformed, "what %s sent is not an answer to the request", p.Name)
}

func answerTo(call *jsonrpc.Request, body string) *jsonrpc.Response {
	message, _ := jsonrpc.DecodeMessage([]byte(body))
	if answer, ok := message.(*jsonrpc.Response); ok && answer.ID == call.ID {
		return answer
	}
	return nil
}

func refusal(req *http.Request, resp *httpfetch.Relayed, body string) *effect.Result {
	class := resp.Class
	if message := gjson.Get(body, "error.message").Str; message != "" {
		class.Detail += fmt.Sprintf(": %.500s", message)
	}
	// The protocol has a server turn away a session that has ended, for the client to begin again.
	if resp.Status == http.StatusNotFound && req.Header.Get(sessionHeader) != "" {
		class.Outcome = effect.NotTaken
	}
	return &class
}

// stream reads server-sent events up to the answer.
func (p poster) stream(req *http.Request, resp *httpfetch.Relayed, id jsonrpc.ID) (*jsonrpc.Response, *effect.Result) {
	limited := &io.LimitedReader{R: resp, N: maxMessage}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxMessage+1)
	var data strings.Builder
	for lines.Scan() {
		if part, isData := strings.CutPrefix(lines.Text(), "data:"); isData {
			data.WriteString(part + "\n")
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		event := strings.TrimSpace(data.String())
		if data.Reset(); event == "" {
			continue
		}
		switch message, _ := jsonrpc.DecodeMessage([]byte(resp.Secret.Scrub(event))); m := message.(type) {
		case *jsonrpc.Response:
			if m.ID == id {
				return m, nil
			}
		case *jsonrpc.Request:
			p.reply(req, m)
		default:
			return nil, failure(effect.Unknown, codeMalformed, "%s sent an event that is not a message", p.Name)
		}
	}
	if limited.N == 0 {
		return nil, new(egress.TooLarge(maxMessage).Result())
	}
	if failed, ok := errors.AsType[*egress.Failure](lines.Err()); ok {
		return nil, new(failed.Result())
	}
	return nil, failure(effect.Unknown, codeLost, "the stream from %s ended before the answer", p.Name)
}

// reply answers a server's own request. This client offers nothing but ping.
func (p poster) reply(during *http.Request, asked *jsonrpc.Request) {
	if !asked.IsCall() {
		return
	}
	answer := &jsonrpc.Response{ID: asked.ID, Result: []byte("{}")}
	if asked.Method != "ping" {
		answer = &jsonrpc.Response{ID: asked.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client does not offer that"}}
	}
	body, _ := jsonrpc.EncodeMessage(answer) // it is made of what was decoded
	req := during.Clone(during.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	_ = p.tell(req, tapOf(req.Context()).tenant) // the call goes on, or fails, by itself
}
