//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/surface/api/apitest"
)

// denseRules has 2,000 relations, of which the first read as many of those before them as a rule may.
func denseRules() string {
	var rules strings.Builder
	rules.WriteString("relation g0(n: int)\n")
	for i := 1; i < 2000; i++ {
		fmt.Fprintf(&rules, "relation g%d(n: int) rule g%[1]d(n) :- g%d(n)", i, i-1)
		for j := 0; j < min(i-1, 127) && i < 150; j++ {
			fmt.Fprintf(&rules, ", not g%d(n)", j)
		}
		rules.WriteString(".\n")
	}
	return rules.String()
}

func TestEachLimitOfTheConsoleBoundsItsPage(t *testing.T) {
	needLargeLimits(t)
	a := emptyFolder(t)
	a.write("ontology/dense.dh", denseRules())
	a.write("ontology/a.dh", `relation r(n: int) relation wide(s: text) relation intent.send(n: int) relation d(n: int)
rule intent.send(n) :- r(n).
rule d(0) :- r(0). rule d(n + 1) :- d(n), n < 5000.`)
	a.write("tarski.toml", fmt.Sprintf(`
mappers = [{ kind = "each", relation = "r", each = "all", columns = { n = "n" } }, { kind = "wide", relation = "wide", columns = { s = "s" } }]
tools.approve = { observe = "approved", approves = "wide" }
capabilities.http_clients = ["p"]
capabilities.intents."intent.send" = { capability = "http.fetch", resource = "p", request = { method = "POST", path = "/$n" } }
resources.http.p = { base_url = %q, credential_ref = "UNSET", %s }`, newProvider(t, accept).URL, loopbackOnly))
	s := a.serveCapped(768, 60)
	for i := range 500 {
		s.call(http.StatusOK, http.MethodPost, fmt.Sprintf("/v1/lineages/t:%03d/observations", i), `{"kind":"each","payload":{"all":[{"n":1}]}}`)
	}
	s.observe(`{"kind":"each","payload":{"all":[` + numbered(`{"n":%d}`, ",", 20_000) + "]}}")
	s.call(http.StatusOK, http.MethodPost, "/v1/idle", "{}")
	for i := range 100 {
		s.observe(wideRow(i))
	}
	for _, c := range []struct {
		path, item string
		want       int
	}{
		{"/", `<li id="main/`, 20},
		{"/lineages", `<tr id="`, 50},
		{"/effects?state=blocked", `<tr id="`, 50},
		{"/effects?state=blocked&code=none", `rel="next"`, 1},
		{"/facts?relation=wide", `<tr id="`, 50},
		{"/lineage?lineage=main", "(cut short", 50},
		{"/approvals", "cannot be judged here", 50},
		{"/approvals?prefix=t:", "cursor=t%3A099", 1},
		{"/rules", "<a data-box", 49}, // one more would bring the arrows past 1,000
		{"/proof?lineage=main&of=d(5000)", "<a data-box", 150},
	} {
		page := s.call(http.StatusOK, http.MethodGet, c.path, "")
		if got := strings.Count(page, c.item); got != c.want || len(page) > 4*mib {
			t.Errorf("%s has %d bytes, and %d of %s, want %d", c.path, len(page), got, c.item, c.want)
		}
	}
	for size, want := range map[int]int{4*mib - kib: http.StatusSeeOther, 500 * mib: http.StatusBadRequest} {
		header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
		r := apitest.Send(t, http.MethodPost, s.url+"/sign-in", header, "token="+s.token+"&pad="+strings.Repeat("x", size))
		if r.Status != want || want == http.StatusBadRequest && !strings.Contains(r.Body, "console.request.invalid") {
			t.Errorf("a form of %d bytes got %d: %.500s", size, r.Status, r.Body)
		}
	}
}
