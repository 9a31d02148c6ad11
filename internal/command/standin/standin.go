// Package standin owns a stand-in payment provider for the example apps. It keeps its books in
// memory and knows nothing of Tarski, so its counts are independent evidence.
//
// Like a provider without idempotency keys, it pays every refund that it is sent. It takes any
// bearer token. The end of an order's id can ask for trouble, as a test card does.
package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const maxRequestBytes = 1 << 20

// Refund is a payment that the provider made.
type Refund struct {
	ID        string `json:"id"`
	Order     string `json:"order"`
	Amount    int64  `json:"amount"`
	Reference string `json:"reference,omitempty"`
}

// Provider is the stand-in. The zero value is ready to serve.
type Provider struct {
	// Report, if set, is told in one line what became of each request.
	Report func(line string)
	// Paid, if set, runs between a payment and its answer. Its context ends when the caller hangs up.
	Paid func(context.Context, Refund)

	mu      sync.Mutex
	refunds []Refund
	voided  map[string]bool
}

// Serve answers requests on l until ctx ends, and closes l.
func (p *Provider) Serve(ctx context.Context, l net.Listener) error {
	routes := http.NewServeMux()
	routes.Handle("POST /v1/refunds", p.route(p.refund))
	routes.Handle("GET /v1/refunds", p.route(p.list))
	routes.Handle("PUT /v1/voids/{reference}", p.route(p.void))
	routes.Handle("/", p.route(func(*http.Request) answer { return refusal(http.StatusNotFound, "no such route") }))
	server := &http.Server{Handler: http.MaxBytesHandler(routes, maxRequestBytes), ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends what outlasts it
	return server.Close()
}

// Refunds returns every payment so far, oldest first.
func (p *Provider) Refunds() []Refund {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]Refund{}, p.refunds...)
}

// answer is what a route decided. With no status, the connection is dropped instead.
type answer struct {
	status int
	body   any
	report string
}

func refusal(status int, why string) answer {
	return answer{status, map[string]string{"error": why}, fmt.Sprintf("refused with %d: %s", status, why)}
}

func (p *Provider) route(decide func(*http.Request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a := refusal(http.StatusUnauthorized, "there is no bearer token")
		if strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") {
			a = decide(r)
		}
		if p.Report != nil {
			p.Report(fmt.Sprintf("%s %s: %s", r.Method, r.URL.EscapedPath(), a.report))
		}
		if a.status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(a.status)
		_ = json.NewEncoder(w).Encode(a.body) // the caller may have gone
	}
}

func (p *Provider) refund(r *http.Request) answer {
	var refund Refund
	switch err := json.NewDecoder(r.Body).Decode(&refund); {
	case err != nil || refund.Order == "" || refund.Amount <= 0:
		return refusal(http.StatusBadRequest, "a refund is JSON with an order and a positive whole amount")
	case strings.HasSuffix(refund.Order, "-declined"):
		return refusal(http.StatusPaymentRequired, fmt.Sprintf("order %q is declined", refund.Order))
	case strings.HasSuffix(refund.Order, "-dropped"):
		return answer{report: fmt.Sprintf("hung up without paying order %q", refund.Order)}
	case !p.pay(&refund):
		return refusal(http.StatusConflict, fmt.Sprintf("reference %q is void", refund.Reference))
	}
	if p.Paid != nil {
		p.Paid(r.Context(), refund)
	}
	report := fmt.Sprintf("paid %d cents for order %q as %s", refund.Amount, refund.Order, refund.ID)
	if strings.HasSuffix(refund.Order, "-lost") {
		return answer{report: report + ", and hung up without answering"}
	}
	return answer{http.StatusCreated, refund, report}
}

// pay books a refund and gives it its id, unless its reference is void.
func (p *Provider) pay(refund *Refund) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.voided[refund.Reference] {
		return false
	}
	refund.ID = fmt.Sprintf("re_%d", len(p.refunds)+1)
	p.refunds = append(p.refunds, *refund)
	return true
}

func (p *Provider) list(r *http.Request) answer {
	reference, found := r.URL.Query().Get("reference"), []Refund{}
	for _, refund := range p.Refunds() {
		if reference == "" || refund.Reference == reference {
			found = append(found, refund)
		}
	}
	return answer{http.StatusOK, map[string][]Refund{"refunds": found}, fmt.Sprintf("listed %d for reference %q", len(found), reference)}
}

// void either finds a reference paid, or keeps it from ever being paid.
func (p *Provider) void(r *http.Request) answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	reference := r.PathValue("reference")
	for _, refund := range p.refunds {
		if refund.Reference == reference {
			return answer{http.StatusOK, map[string]string{"reference": reference, "status": "paid", "id": refund.ID}, "already paid as " + refund.ID}
		}
	}
	if p.voided == nil {
		p.voided = map[string]bool{}
	}
	p.voided[reference] = true
	return answer{http.StatusOK, map[string]string{"reference": reference, "status": "void"}, "voided"}
}
