package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"

	"github.com/fxamacker/cbor/v2"

	"github.com/tarski/tarski/internal/diag"
)

// A call is one CBOR value, and its answer any number of them. Text keeps bytes that are not UTF-8.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC, OmitEmpty: cbor.OmitEmptyGoValue}.EncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

// Incoming is another node's call.
type Incoming struct {
	Operation string
	// Decode reads what was sent, and Send adds a value to the answer.
	Decode, Send func(v any) error
	// Flush sends on what Send has added. The end of the call does so too.
	Flush func() error
}

// NewIncoming returns the call that has this body.
func NewIncoming(operation string, body io.Reader, answer io.Writer, flush func() error) Incoming {
	return Incoming{Operation: operation, Decode: decoding.NewDecoder(body).Decode, Send: encoding.NewEncoder(answer).Encode, Flush: flush}
}

func (w *wire) answer(out http.ResponseWriter, r *http.Request) {
	if r.URL.Path[1:] == ping {
		return
	}
	call := NewIncoming(r.URL.Path[1:], r.Body, out, http.NewResponseController(out).Flush)
	if err := w.member.Host.Answer(r.Context(), call); err != nil && r.Context().Err() == nil {
		w.member.Logger.Warn("another node's call could not be answered", "operation", call.Operation, "error", err)
	}
}

// Peer is another node.
type Peer struct {
	id        int64
	address   string
	transport *http.Transport
	life      context.Context
	end       context.CancelFunc
}

// Unanswered says that a call may or may not have been carried out.
type Unanswered struct{ error }

func (e *Unanswered) Unwrap() error { return e.error }

// Call sends a value, and has read take the answer with next. It ends if the node is expelled.
func (p *Peer) Call(ctx context.Context, operation string, in any, read func(next func(out any) error) error) error {
	body, err := encoding.Marshal(in)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	request, err := http.NewRequestWithContext(bounded, http.MethodPost, "https://"+p.address+"/"+operation, bytes.NewReader(body))
	if err != nil {
		return err
	}
	// A request that cannot be rewound is one that the transport never sends twice.
	request.GetBody = nil
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return p.failure(ctx, err)
	}
	defer response.Body.Close()
	decoder := decoding.NewDecoder(response.Body)
	err = read(func(out any) error { return p.failure(ctx, decoder.Decode(out)) })
	if err == nil {
		_, _ = io.Copy(io.Discard, response.Body) // reading to the end spares the stream a reset
	}
	return err
}

const codeUnreachable = "cluster.node.unreachable"

func (p *Peer) failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return &Unanswered{ctx.Err()}
	}
	if cause, ok := errors.AsType[unsent](err); ok {
		return diag.New(codeUnreachable, "node %d cannot be reached at %s: %w", p.id, p.address, cause.error).WithClass(diag.Unavailable).
			WithHint("nodes must reach each other's addresses, which tarski cluster status shows")
	}
	return &Unanswered{diag.New("store.unavailable", "node %d did not answer, and may have done what was asked: %w", p.id, err).WithClass(diag.Unavailable)}
}
