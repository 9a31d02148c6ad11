package httpfetch

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// This file is what another capability needs to speak a protocol of its own over a resource.
// Egress, credentials, limits and the classes of statuses stay here.

var asRead = effect.Safety{Read: true, Repeatable: true}

// Endpoint is a path on a resource to which JSON is posted, and which changes nothing.
type Endpoint struct {
	binding
	url     string
	headers []egress.Field
}

// Endpoint checks a path below base_url and the headers that go with it. Each problem's Pos.File
// is the resource's key that it concerns.
func (r *Resource) Endpoint(path string, headers map[string]string) (*Endpoint, diag.List) {
	p := &problems{code: codeResource}
	e := &Endpoint{binding: binding{resource: r, outcomes: r.outcomes}, url: r.base + path}
	r.requireBase(p, "base_url")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		f := egress.Field{Name: strings.ToLower(name), Value: headers[name]}
		p.adopt("headers."+name, r.checkHeader(f))
		e.headers = append(e.headers, f)
	}
	return e, p.list
}

// Under returns the endpoint with a binding's idempotent and outcomes. Each problem's Pos.File is
// the binding's key that it concerns.
func (e Endpoint) Under(idempotent *bool, table map[string]string) (*Endpoint, diag.List) {
	p := &problems{code: codeBinding}
	e.idempotent, e.outcomes = idempotent, parseOutcomes(p, e.outcomes, table)
	return &e, p.list
}

// Freeze makes a tool's request. The note is JSON that is stored beside it, under the given name,
// for the tool to read the response by.
func (e *Endpoint) Freeze(tool, body, name string, note []byte) (effect.Request, error) {
	req := request{method: http.MethodPost, url: e.url, headers: slices.Clone(e.headers), body: body}
	if err := e.complete(&req); err != nil {
		return effect.Request{}, err
	}
	input := req.encode()
	input = append(append(appendName(input[:len(input)-1], name), note...), '}')
	frozen := effect.Request{Tool: tool, Resource: e.resource.name, Input: input}
	if e.idempotent == nil || *e.idempotent {
		frozen.Safety = asRead
	}
	return frozen, nil
}

// Reader makes the result of a response. Any Retry-After is added to it.
type Reader func(Reply) effect.Result

// Reply is a whole response, with the credential taken out.
type Reply struct {
	Status int
	Body   string

	answer  *answer
	request *request
	safety  effect.Safety
}

// Class returns what a status would mean for this request.
func (r Reply) Class(status int) effect.Result {
	return classify(r.request, r.safety, status, r.Stamp())
}

// Promised reports whether outcomes says what a status means.
func (r Reply) Promised(status int) bool { return r.request.outcomes[status] != "" }

// Stamp is that of the credential that was sent.
func (r Reply) Stamp() string { return r.answer.secret.Stamp() }

// Receipt adds the status, the headers and the egress to a JSON object that has members.
// It leaves out the request and the body.
func (r Reply) Receipt(object []byte) []byte {
	return r.answer.closeReceipt(append(r.answer.openResponse(append(object[:len(object)-1], ',')), '}'))
}
