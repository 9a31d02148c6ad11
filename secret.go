package tarski

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
)

// Secret is a reference to a secret. It may be stored and shown, since it never holds the value:
// as JSON it is "secret:" and its name. Only one that is registered in a [Config] can be resolved,
// so a caller who chooses a reference cannot reach any other variable or file.
type Secret struct{ name string }

// SecretRef refers to an environment variable, or to file:PATH. The name may hold ${tenant}.
func SecretRef(name string) Secret { return Secret{name} }

func (s Secret) String() string {
	if s.name == "" {
		return ""
	}
	return classify.RefPrefix + s.name
}

// MarshalText gives the reference.
func (s Secret) MarshalText() ([]byte, error) {
	_, err := s.ref()
	return []byte(s.String()), err
}

// UnmarshalText refuses anything but a reference, or nothing.
func (s *Secret) UnmarshalText(text []byte) error {
	name, refers := strings.CutPrefix(string(text), classify.RefPrefix)
	if !refers && name != "" {
		return diag.New(classify.CodeLiteral, "a secret is given as %sVARIABLE or %[1]sfile:PATH, and never as its value", classify.RefPrefix)
	}
	s.name = name
	_, err := s.ref()
	return err
}

func (s Secret) ref() (ref credential.Ref, err error) {
	if s.name != "" {
		if ref, err = credential.ParseRef(s.name); err != nil {
			err = diag.New(classify.CodeLiteral, "this is no reference to a secret: %w", err)
		}
	}
	return ref, err
}

// Value resolves the secret inside a tool, for the call's tenant. From then on the value is taken
// out of whatever that attempt returns, errors too, as it is or encoded.
func (s Secret) Value(ctx context.Context) (string, error) {
	resolve, registered := ctx.Value(s).(func() (*credential.Secret, error))
	if !registered {
		return "", diag.New("secret.unregistered", "%.100q is not among the registered secrets, or this is not a tool's context", s)
	}
	secret, err := resolve()
	if err != nil {
		return "", diag.New("secret.unresolved", "%w", err)
	}
	return secret.Header(""), nil
}

func (s Secret) define(c *node.Config) error {
	ref, err := s.ref()
	if s.name == "" {
		return diag.New("secret.unregistered", "a secret with no name cannot be registered")
	}
	source := credential.NewSource(append(slices.Clone(c.App.Secrets), ref), c.HTTP.Dir, os.Getenv)
	c.Middleware = append(c.Middleware, func(next effect.Handler) effect.Handler {
		return func(ctx context.Context, call effect.Call) effect.Result {
			var once sync.Once
			var secret *credential.Secret
			var err error
			result := next(context.WithValue(ctx, s, func() (*credential.Secret, error) {
				once.Do(func() { secret, err = source.Resolve(ref, call.Tenant) })
				return secret, err
			}), call)
			once.Do(func() { err = diag.New("secret.unresolved", "the attempt is over") })
			return scrubbed(result, secret)
		}
	})
	return err
}

func scrubbed(r effect.Result, secret *credential.Secret) effect.Result {
	if secret == nil {
		return r
	}
	r.Code, r.Detail = secret.Scrub(r.Code), secret.Scrub(r.Detail)
	if r.Receipt == nil {
		return r
	}
	if r.Receipt = []byte(secret.Scrub(string(r.Receipt))); !json.Valid(r.Receipt) {
		if r.Receipt = nil; r.Code == "" {
			r.Code, r.Detail = "tool.output.invalid", "the output holds a secret, and is not JSON without it"
		}
	}
	return r
}
