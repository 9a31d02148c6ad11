package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

// UserHeader may name, percent-encoded, the person behind an operator's request. It is recorded
// beside admin, ignored from any other principal, and grants nothing.
const UserHeader = "Tarski-User"

// RevealHeader is set to true to ask for classified values in place of masks.
const RevealHeader = "Tarski-Reveal"

// identify has the rest of the call, and all that it asks of the node, run as the request's principal.
func (c *call) identify() error {
	p, err := c.authenticate()
	if err != nil {
		return err
	}
	ctx := node.As(c.ctx(), p)
	if strings.EqualFold(c.r.Header.Get(RevealHeader), "true") {
		ctx, err = node.Reveal(ctx)
		c.reveals = err == nil
	}
	c.principal, c.r = p.Name, c.r.WithContext(ctx)
	return err
}

func (c *call) authenticate() (*access.Principal, error) {
	const hint = "the token is a principal's, or the TARSKI_TOKEN that the server was started with, or else is in its .tarski/token"
	token := bearerToken(c.r)
	if token == "" {
		return nil, diag.New("auth.token.missing", "the request has no bearer token").WithClass(diag.Unauthorized).WithHint(hint)
	}
	p, err := c.node.Authenticate(token, c.serverToken)
	if err != nil {
		return nil, diag.From(err).WithHint(hint)
	}
	return p, nil
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// operator says who is asking for a change, and why.
func (c *call) operator(reason Text) lineage.Operator {
	by := lineage.Operator{Actor: c.principal, Reason: string(reason)}
	if user, err := url.PathUnescape(c.r.Header.Get(UserHeader)); err == nil && user != "" {
		by.Actor = fmt.Sprintf("%s (%.100s)", c.principal, user)
	}
	return by
}
