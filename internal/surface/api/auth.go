package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
)

// UserHeader may name, percent-encoded, the person behind an operator's request. It is recorded
// beside the principal and grants nothing.
const UserHeader = "Tarski-User"

const admin = "admin"

// guard is the one place that decides who may call.
type guard struct {
	// digest is compared in place of the token, so that not even its length shows in the time taken.
	digest [sha256.Size]byte
}

func newGuard(token string) guard { return guard{digest: sha256.Sum256([]byte(token))} }

// authorise returns the principal of a request.
func (g guard) authorise(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return "", refused("auth.token.missing", "the request has no bearer token")
	}
	if digest := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(digest[:], g.digest[:]) != 1 {
		return "", refused("auth.token.invalid", "the token is not this server's")
	}
	return admin, nil
}

func refused(code, message string) error {
	return diag.New(code, "%s", message).WithClass(diag.Unauthorized).
		WithHint("the token is the TARSKI_TOKEN that the server was started with, or else is in its .tarski/token")
}

// operator says who is asking for a change, and why.
func (c *call) operator(reason Text) lineage.Operator {
	by := lineage.Operator{Actor: c.principal, Reason: string(reason)}
	if user, err := url.PathUnescape(c.r.Header.Get(UserHeader)); err == nil && user != "" {
		by.Actor = fmt.Sprintf("%s (%.100s)", c.principal, user)
	}
	return by
}
