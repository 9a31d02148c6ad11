package examples_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/examples"
)

// slowProvider hangs up on a refund and lets the test choose when that request is carried out.
type slowProvider struct {
	// landsBefore is the method of the request that the refund overtakes.
	landsBefore string
	canVoid     bool

	mu                    sync.Mutex
	methods               []string
	pending, paid, voided bool
}

func (p *slowProvider) land() {
	p.paid = p.paid || p.pending && !p.voided
	p.pending = false
}

func (p *slowProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.methods = append(p.methods, r.Method); r.Method == p.landsBefore {
		p.land()
	}
	switch {
	case r.Method == http.MethodPost:
		p.pending = true
		panic(http.ErrAbortHandler)
	case r.Method == http.MethodGet && p.paid:
		fmt.Fprint(w, `{"refunds": [{"id": "re_1", "reference": "r-1"}]}`)
	case r.Method == http.MethodGet:
		fmt.Fprint(w, `{"refunds": []}`)
	case !p.canVoid:
		http.NotFound(w, r)
	case p.paid:
		fmt.Fprint(w, `{"reference": "r-1", "status": "paid", "id": "re_1"}`)
	default:
		p.voided = true
		fmt.Fprint(w, `{"reference": "r-1", "status": "void"}`)
	}
}

func TestReadBackAgreesWithTheProviderWheneverASlowWriteLands(t *testing.T) {
	t.Setenv(examples.Credential, "test-token")
	for _, c := range []struct {
		name     string
		provider *slowProvider
		state    string
		paid     bool
		methods  []string
	}{
		{"before the read", &slowProvider{landsBefore: "GET", canVoid: true}, "paid", true, []string{"POST", "GET"}},
		{"between the read and the void", &slowProvider{landsBefore: "PUT", canVoid: true}, "paid", true, []string{"POST", "GET", "PUT"}},
		{"after the void", &slowProvider{canVoid: true}, "not paid", false, []string{"POST", "GET", "PUT"}},
		{"after a void that the provider refused", &slowProvider{}, "open", true, []string{"POST", "GET", "PUT"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rt := start(t, "read-back", map[string]string{"http://" + examples.ProviderAddress: serve(t, c.provider)})
			request := json.RawMessage(`{"reference": "r-1", "order": "o-1", "amount": 1200}`)
			if _, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "refund.requested", Payload: request}); err != nil {
				t.Fatal(err)
			}
			must(t, rt.Idle(t.Context()))
			rows, err := rt.Facts(t.Context(), "main", "refund")
			if err != nil || len(rows) != 1 || rows[0]["state"] != c.state {
				t.Errorf("refund is %v (%v), want the state %q", rows, err, c.state)
			}
			p := c.provider
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.land(); p.paid != c.paid || !slices.Equal(p.methods, c.methods) {
				t.Errorf("the provider got %v and paid is %v, want %v and %v", p.methods, p.paid, c.methods, c.paid)
			}
		})
	}
}
