// Package webhook owns POST /hooks/NAME: it proves who sent a request, and turns its body into a
// payload. What is a duplicate, and where it goes, is for the node to say.
package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

// Prefix starts the path of every webhook.
const Prefix = "/hooks/"

const (
	// bodyTimeout bounds how long a sender that has proved nothing may hold a connection.
	bodyTimeout = time.Minute
	// complaintGap keeps a stream of refusals from filling the log.
	complaintGap = time.Minute
)

// Handler serves an app's webhooks, for POST requests under Prefix. fail writes an error's answer.
func Handler(n *node.Node, fail func(http.ResponseWriter, *http.Request, error)) http.Handler {
	hooks := map[string]*endpoint{}
	for name, hook := range n.App().Webhooks {
		hooks[name] = &endpoint{Webhook: hook, node: n, scheme: schemes[hook.Verify]}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hook := hooks[strings.TrimPrefix(r.URL.Path, Prefix)]
		if hook == nil {
			fail(w, r, diag.New("webhook.unknown", "there is no such webhook").WithClass(diag.NotFound))
		} else if err := hook.serve(w, r); err != nil {
			fail(w, r, err)
		}
	})
}

type endpoint struct {
	*app.Webhook
	node   *node.Node
	scheme scheme
	// complained is when the log was last told of a refusal, in Unix ns.
	complained atomic.Int64
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request) error {
	d, err := e.verify(w, r)
	if err != nil {
		now := e.node.HookTime().UnixNano()
		if last := e.complained.Load(); now-last >= int64(complaintGap) && e.complained.CompareAndSwap(last, now) {
			e.node.HookTrouble(e.Webhook, err)
		}
		if problem := diag.From(err); problem.Code == codeUnresolved {
			// The cause names variables and files, which are not the sender's to know.
			return diag.New(codeUnresolved, "the webhook has no usable secret; the server's log says why").WithClass(problem.Class)
		}
		return err
	}
	received, err := e.node.Receive(r.Context(), e.Webhook, d)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(received) // a sender that has gone will send it again
	return nil
}

func (e *endpoint) verify(w http.ResponseWriter, r *http.Request) (node.Delivery, error) {
	secrets, keys, err := e.secrets()
	if err != nil {
		return node.Delivery{}, err
	}
	c, err := e.scheme.read(r.Header, keys)
	if err != nil {
		return node.Delivery{}, err
	}
	body, err := e.readBody(w, r)
	if err == nil {
		err = c.check(body, keys, e.node.HookTime(), e.Tolerance)
	}
	if err != nil {
		return node.Delivery{}, err
	}
	d := node.Delivery{ID: c.id, Source: c.source}
	d.Payload, d.Form, d.Flaw = payloadOf(scrub(body, secrets), r.Header.Get("Content-Type"))
	if e.scheme.idInBody && d.Flaw == nil {
		d.ID = eventID(d.Payload)
	}
	return d, nil
}

const codeUnresolved = "webhook.secret.unresolved"

// secrets returns those that are usable now, with their keys. It fails if there is none.
func (e *endpoint) secrets() (secrets []*credential.Secret, keys [][]byte, err error) {
	for _, ref := range e.Secrets {
		secret, unusable := e.node.HookSecret(ref)
		var key []byte
		if unusable == nil {
			key, unusable = e.scheme.key(secret.Header(""))
		}
		if unusable != nil {
			err = errors.Join(err, unusable)
			continue
		}
		secrets, keys = append(secrets, secret), append(keys, key)
	}
	if keys == nil {
		return nil, nil, diag.New(codeUnresolved, "%w", err).WithClass(diag.Unavailable)
	}
	return secrets, keys, nil
}

func (e *endpoint) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := func() error {
		return diag.New("webhook.body.too_large", "a body may have at most %d bytes", e.MaxBody).WithClass(diag.TooLarge)
	}
	if r.ContentLength > int64(e.MaxBody) {
		return nil, tooLarge()
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer that has no deadlines has no connection to hold
	// Memory follows what has arrived, and not what was announced.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<10)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, int64(e.MaxBody)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, diag.New("webhook.body.incomplete", "the body did not arrive whole")
	}
	_ = connection.SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}
