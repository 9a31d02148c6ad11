package httpfetch

import (
	"net/http"
	"strings"

	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// The limits on a request.
const (
	maxURL     = 64 << 10
	maxHeaders = 64 << 10
	maxBody    = 10 << 20
)

// binding turns an intent into a request on one resource.
type binding struct {
	resource *Resource
	// draft fills in the method, the URL in its normal form, the headers, the body and the key.
	draft      func(effect.Args) (request, *diag.Error)
	idempotent *bool
	outcomes   outcomes
	toBlob     bool
}

// Bind checks a binding against its intent's columns. Each problem's Pos.File is the key that it
// concerns. The Binder is nil if there are any.
func (r *Resource) Bind(c BindingConfig, columns []value.Column) (effect.Binder, diag.List) {
	p := &problems{code: codeBinding}
	b := &binding{resource: r, idempotent: c.Idempotent, outcomes: parseOutcomes(p, r.outcomes, c.Outcomes), toBlob: c.Response == "blob"}
	if c.Request == nil {
		b.draft = r.bindColumns(p, columns).draft
	} else {
		b.draft = r.bindTemplate(compiler{p, columns}, c.Request).draft
	}
	if len(p.list) > 0 {
		return nil, p.list
	}
	return b, nil
}

func (b *binding) Freeze(args effect.Args) (effect.Request, error) {
	req, err := b.draft(args)
	if err == nil {
		err = b.complete(&req)
	}
	if err != nil {
		return effect.Request{}, err
	}
	return effect.Request{Tool: Name, Resource: b.resource.name, Input: req.encode(), Safety: b.safety(&req)}, nil
}

// complete adds to a draft what follows from it, and checks that all of it can be sent.
func (b *binding) complete(req *request) *diag.Error {
	req.method, req.outcomes, req.toBlob = strings.ToUpper(req.method), b.outcomes, b.toBlob
	if err := egress.CheckMethod(req.method); err != nil {
		return err
	}
	if req.key != "" {
		req.headers = append(req.headers, egress.Field{Name: b.resource.keyHeader, Value: req.key})
	}
	if !egress.Has(req.headers, "content-type") && looksLikeJSON(req.body) && validJSON(req.body) {
		req.headers = append(req.headers, egress.Field{Name: "content-type", Value: jsonType})
	}
	sortFields(req.headers)
	size := 0
	for i, f := range req.headers {
		if err := b.resource.checkHeader(f); err != nil {
			return err
		}
		if i > 0 && f.Name == req.headers[i-1].Name {
			return invalid("the header %s is given twice", f.Name)
		}
		size += len(f.Name) + len(f.Value)
	}
	switch {
	case len(req.url) > maxURL:
		return invalid("the URL is over %d KiB", maxURL>>10)
	case size > maxHeaders:
		return invalid("the headers are over %d KiB", maxHeaders>>10)
	case len(req.body) > maxBody:
		return invalid("the body is over %d MiB", maxBody>>20)
	}
	if err := b.resource.checkBody(req.body); err != nil {
		return err
	}
	return b.resource.admits(req.url)
}

func (b *binding) safety(req *request) effect.Safety {
	switch {
	case b.idempotent != nil && !*b.idempotent:
		// Even a GET is then a write: the binding says that it changes something.
		return effect.Safety{}
	case req.method == http.MethodGet || req.method == http.MethodHead || req.method == http.MethodOptions:
		return asRead
	case b.idempotent != nil:
		return effect.Safety{Repeatable: true}
	case req.key != "":
		return effect.Safety{Repeatable: true, Window: b.resource.keyWindow}
	}
	return effect.Safety{}
}
