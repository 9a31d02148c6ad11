package node

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
)

// Every exported method that takes a context asks here before it does anything else. A surface has
// only to find its caller with Authenticate, and to name it with As.

type callerKey struct{}

// As returns a context in which calls on a node have only a principal's authority.
func As(ctx context.Context, p *access.Principal) context.Context {
	return context.WithValue(ctx, callerKey{}, p)
}

// Caller returns the principal that As named, or else the program that opened the node.
func Caller(ctx context.Context) *access.Principal {
	if p, named := ctx.Value(callerKey{}).(*access.Principal); named {
		return p
	}
	return access.Local
}

// authorise checks a verb in the named lineage. With no name, the call must keep to those that its caller reaches.
func authorise(ctx context.Context, verb access.Verb, name string) error {
	return Caller(ctx).Check(access.Need{Verb: verb, Lineage: name})
}

// authoriseStore checks a verb for what belongs to no one lineage.
func authoriseStore(ctx context.Context, verb access.Verb) error {
	return Caller(ctx).Check(access.Need{Verb: verb, Store: true})
}

// delegated is for work that is done on behalf of a call once it has been authorised.
func delegated(ctx context.Context) context.Context {
	if p := Caller(ctx); p.Declared() {
		return As(ctx, p.Delegate())
	}
	return ctx
}

// actorOf returns the name to record. A declared principal has only its own.
func actorOf(ctx context.Context, claimed string) string {
	if p := Caller(ctx); p.Declared() {
		return p.Name
	}
	return claimed
}

// Authenticate returns the principal that has a token, given the server's own. It reads every
// token_ref afresh, so that a rotation, or a clash, counts from the next request.
func (n *Node) Authenticate(token, serverToken string) (*access.Principal, error) {
	// Digests are compared, so that not even a token's length shows in the time taken.
	given := sha256.Sum256([]byte(token))
	is := func(secret string) bool {
		digest := sha256.Sum256([]byte(secret))
		return subtle.ConstantTimeCompare(given[:], digest[:]) == 1 && secret != ""
	}
	var found []*access.Principal
	if is(serverToken) {
		found = append(found, access.Admin)
	}
	for _, p := range n.program.Principals {
		secret, err := n.secrets.Resolve(p.Token, "")
		if n.tokenWarnings.news(p.Name, err != nil) {
			n.log.Warn("a principal has no token, and admits nobody", "principal", p.Name, "error", err)
		}
		if err == nil && is(secret.Header("")) {
			found = append(found, p)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		n.warnShared(found)
	}
	return nil, diag.New("auth.token.invalid", "the token is not this server's").WithClass(diag.Unauthorized)
}

func (n *Node) warnShared(principals []*access.Principal) {
	var names []string
	for _, p := range principals {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	if list := strings.Join(names, ", "); n.tokenWarnings.news(list, true) {
		n.log.Error("principals share a token, which admits none of them", "principals", list)
	}
}

// warnings keeps a fault that every request meets from being logged for each.
type warnings struct{ standing sync.Map }

// news notes whether something is in trouble, and reports whether that has just begun.
func (w *warnings) news(subject string, troubled bool) bool {
	if !troubled {
		w.standing.Delete(subject)
		return false
	}
	_, known := w.standing.LoadOrStore(subject, true)
	return !known
}

// Narrow returns one of the app's principals, for a caller with all authority to act as.
func (n *Node) Narrow(ctx context.Context, name string) (*access.Principal, error) {
	if caller := Caller(ctx); caller.Declared() && caller.Name != name {
		return nil, diag.New(access.CodeDenied, "the principal %q may not act as another", caller.Name).WithClass(diag.Forbidden)
	}
	var names []string
	for _, p := range n.program.Principals {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, diag.New("auth.principal.unknown", "the app has no principal %.100q", name).Suggest(name, names)
}
