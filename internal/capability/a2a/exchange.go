package a2a

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/effect"
)

const (
	codeCard      = "a2a.card.unusable"
	codeMalformed = "a2a.response.malformed"
	codeForgotten = "a2a.task.not_found"
)

func failure(outcome effect.Outcome, code, format string, args ...any) *effect.Result {
	return &effect.Result{Outcome: outcome, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// exchange is the SDK's way to a peer, for one request. It keeps the answer's own bytes, since the
// SDK rounds large integers, and hands on no header, so there is no redirect to follow.
type exchange struct {
	peer   *Peer
	tenant string
	safety effect.Safety

	used   bool
	status int
	body   string
	failed *effect.Result
}

func (x *exchange) send(req *http.Request) {
	x.used = true
	resp, failed := x.peer.HTTP.Relay(req, x.peer.Resource.HTTP, x.tenant, x.safety)
	if x.failed = failed; failed != nil {
		return
	}
	defer resp.Close()
	body, unread := resp.Text()
	switch x.status, x.body = resp.Status, body; {
	case resp.Class.Outcome != effect.Done:
		x.failed = &resp.Class
	case unread != nil:
		x.failed = new(unread.Result())
	}
}

func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	if x.used {
		return nil, errors.New("a request is sent only once")
	}
	if x.send(req); x.status == 0 {
		return nil, errors.New(x.failed.Code)
	}
	return &http.Response{StatusCode: x.status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(x.body))}, nil
}

// turnedAway are the errors that come before a message is acted on. Any other may have come after.
var turnedAway = []error{
	sdk.ErrParseError, sdk.ErrInvalidRequest, sdk.ErrMethodNotFound, sdk.ErrInvalidParams, sdk.ErrUnsupportedOperation,
	sdk.ErrUnsupportedContentType, sdk.ErrExtensionSupportRequired, sdk.ErrVersionNotSupported,
}

// ask has the SDK make a request, and returns its result as the peer wrote it.
func (p *Peer) ask(tenant string, at *endpoint, safety effect.Safety, request func(a2aclient.Transport) error) (gjson.Result, *effect.Result) {
	x := &exchange{peer: p, tenant: tenant, safety: safety}
	client := &http.Client{Transport: x}
	transport := a2aclient.NewJSONRPCTransport(at.url.String(), client)
	if at.rest {
		transport = a2aclient.NewRESTTransport(at.url, client)
	}
	err := request(transport)
	result := gjson.Parse(x.body)
	problem := result.Get("error")
	if !at.rest {
		result = result.Get("result")
	}
	switch said := problem.Get("message").Str; {
	case !x.used:
		return result, failure(effect.Refused, effect.CodeInput, "the request cannot be made: %v", err)
	case errors.Is(err, sdk.ErrTaskNotFound) && x.status < http.StatusInternalServerError:
		return result, failure(effect.Refused, codeForgotten, "%s has no such task", p.Name)
	case x.failed != nil:
		p.endpoints.Delete(at.stamp)
		if said != "" {
			x.failed.Detail += fmt.Sprintf(": %.500s", said)
		}
		return result, x.failed
	case !gjson.Valid(x.body):
		return result, failure(effect.Unknown, codeMalformed, "what %s sent is not JSON", p.Name)
	case problem.IsObject() && slices.ContainsFunc(turnedAway, func(e error) bool { return errors.Is(err, e) }):
		return result, failure(effect.Refused, "a2a.request.rejected", "%s answered: %.500s", p.Name, said)
	case problem.IsObject():
		return result, failure(effect.Unknown, "a2a.peer.error", "%s answered: %.500s", p.Name, said)
	}
	return gjson.Parse(result.Get("@ugly").Raw), nil
}
