package node_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/node"
)

func TestCredentialsBlockAndResumeByTenant(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, resource: `credential_ref = "TOKEN_${tenant}"`})
	w.provide(func(rw http.ResponseWriter, r request) {
		if r.token == "Bearer revoked-token" {
			rw.WriteHeader(http.StatusUnauthorized)
		}
	})
	setToken := func(name, token string) { w.locked(func() { w.env[name] = token }) }
	setToken("TOKEN_B", "token-of-b")
	w.observe("A:1", job("a", "", 0))
	w.observe("B:1", job("b", "", 0))
	w.idle()
	w.expect("a", "blocked http.credential.unresolved 0")
	w.expect("b", "succeeded 1")

	setToken("TOKEN_A", "revoked-token")
	w.idle()
	w.restart()
	w.pass(time.Hour)
	w.expect("a", "blocked http.credential.rejected 1")

	setToken("TOKEN_A", "token-of-a")
	w.idle()
	w.expect("a", "succeeded 2")
	if got := w.requests(); got[0].token != "Bearer token-of-b" || got[2].token != "Bearer token-of-a" {
		t.Errorf("%+v", got)
	}
}

func TestATenantsNameCannotReachAnotherSecret(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, resource: `credential_ref = "KEY_${tenant}"`,
		tables: "[webhooks.in]\nverify = \"bearer\"\nsecret_ref = \"KEY_HOOK\"\nkind = \"hooked\""})
	w.locked(func() { w.env["KEY_HOOK"] = "the-hooks-secret" })
	w.observe("HOOK", job("a", "", 0))
	w.idle()
	w.expect("a", "blocked http.credential.unresolved 0")
}

func TestAMissingCredentialUsesNoRateOrQuota(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]string{
		"rate": "[work_queues.api]\nrate = \"2/m\"\nburst = 2",
		"pace": "[tenants.main.http_egress]\nrate = \"2/m\"\nburst = 2",
		"deny": "[tenants.main.http_egress]\nrate = \"2/m\"\non_exceeded = \"deny\"",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, jobs{binding: post, resource: `credential_ref = "TOKEN"`, tables: limit})
			w.observe("main", batch("j", "", 5)...)
			w.idle()
			blocked := len(w.effects(node.Selection{Code: "http.credential.unresolved"}))
			w.locked(func() { w.env["TOKEN"] = "a-token" })
			w.idle()
			if sent := len(w.requests()); blocked != 5 || sent != 2 {
				t.Errorf("%d were blocked, and then %d sent", blocked, sent)
			}
		})
	}
}
