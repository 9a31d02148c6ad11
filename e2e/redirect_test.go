//go:build unix

package e2e

import (
	"net/http"
	"strconv"
	"testing"
)

func TestARedirectTakesNoRequestOrCredentialToAnotherHost(t *testing.T) {
	t.Parallel()
	other := newProvider(t, accept)
	p := newProvider(t, func(w http.ResponseWriter, r request) {
		status, _ := strconv.Atoi(r.URL.Path[1:4])
		http.Redirect(w, r.Request, other.URL+r.URL.Path, status)
	})
	a := newApp(t, "calls", p, `credential_ref = "CANARY"`)
	a.env = append(a.env, "CANARY="+canary)
	var calls, want []string
	for _, status := range []string{"301", "302", "303", "307", "308"} {
		calls = append(calls, call("GET", status+"-read"), call("POST", status+"-write"))
		want = append(want, status+"-read failed", status+"-write reconcile_required")
	}
	a.work(needsOperator, calls...)
	same(t, a.effects("identity.name state"), want...)
	same(t, other.paths())
}
