package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/console"
)

func TestNothingIsShownOrDoneWithoutAToken(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	b := d.browser()
	for name := range strings.FieldsSeq(". effects effect hold restore approvals queues queue runs run lineages lineage facts proof rules go sign-in") {
		if p := b.get(strings.Trim(name, ".")).want(401, `type="password"`); strings.Contains(p.body, "desk") || p.header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("%s: %v %s", name, p.header, p.body)
		}
	}
	for name := range strings.FieldsSeq("effect hold restore approvals queue run sign-out") {
		b.post(name, nil).want(401)
	}
	for _, token := range []string{"", "canary-wrong", adminToken + "x"} {
		if p := b.post("sign-in", url.Values{"token": {token}}).want(401, "auth.token.invalid"); strings.Contains(p.body, "canary") {
			t.Error("the form repeats the token")
		}
	}
	b.header.Set("Authorization", "Bearer "+adminToken)
	b.get("").want(200, "Nothing needs you")
}

func TestTheCookieIsNotTheTokenAndOpensOnlyPages(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for address, secure := range map[string]bool{"http://example.com/sign-in": false, "https://example.com/sign-in": true} {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", address, strings.NewReader("token="+adminToken))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		api.Handler(d.node, adminToken).ServeHTTP(w, r)
		c, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
		if err != nil || !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure != secure || c.MaxAge <= 0 || strings.Contains(c.Value, "canary") {
			t.Errorf("%s sets %v (%v)", address, c, err)
		}
	}
	b := d.signedIn(adminToken)
	cookie := b.client.Jar.Cookies(b.get("").want(200).at)[0]
	for _, route := range []string{"v1/effects", "mcp", "metrics", "openapi.json"} {
		b.get(route).want(401, "auth.token.missing")
	}
	b.header.Set("Authorization", "Bearer "+cookie.Value)
	b.get("v1/effects").want(401, "auth.token.invalid")
}

func TestASessionCannotBeAlteredAndEndsWithItsTokenOrBySigningOut(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	b := d.signedIn(d.getenv("READER_TOKEN"))
	home := b.get("").want(200, "reader")
	cookie := b.client.Jar.Cookies(home.at)[0]
	with := func(value string) page {
		other := d.browser()
		other.header.Set("Cookie", cookie.Name+"="+value)
		return other.get("")
	}
	parts := strings.Split(cookie.Value, "~")
	with(cookie.Value).want(200)
	with(strings.Replace(cookie.Value, "reader", "admin", 1)).want(401)
	with(strings.Replace(cookie.Value, parts[2], "9"+parts[2], 1)).want(401)
	with(console.Session(d.getenv("READER_TOKEN"), "reader", 1)).want(200)
	with(console.Session(d.getenv("READER_TOKEN"), "reader", -1)).want(401)
	b.post("sign-out", home.form("sign-out")).want(401)
	with(cookie.Value).want(401)

	b = d.signedIn(d.getenv("READER_TOKEN"))
	b.get("").want(200)
	d.tokens.Store("READER_TOKEN", "rotated")
	b.get("").want(401)
}

func TestSessionsSurviveARestartAndKeepToTheirPortAndPrefix(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	mux := http.NewServeMux()
	mux.HandleFunc("/ops/", func(w http.ResponseWriter, r *http.Request) {
		http.StripPrefix("/ops", api.Handler(d.node, "other-token")).ServeHTTP(w, r) // a new console each time
	})
	first := d.signedIn(adminToken)
	second := *first
	second.base = d.serve(mux) + "ops/"
	second.get("").want(401)
	second.post("sign-in", url.Values{"token": {"other-token"}}).want(200, "Nothing needs you")
	first.get("").want(200)
	second.crawl()
	if outside, _ := url.Parse(strings.TrimSuffix(second.base, "ops/")); len(second.client.Jar.Cookies(outside)) != 1 {
		t.Error("the cookie is sent outside its prefix")
	}
}

func TestSigningInLeadsOnlyToThePagesOfTheConsole(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	b := d.browser()
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for next, want := range map[string]string{
		b.get("facts?q=a+b").form("sign-in").Get("next"): "facts?q=a+b",
		"//evil.invalid": "./", "https://evil.invalid/facts": "./", `/\evil.invalid`: "./", "javascript:1": "./", "facts/../..": "./", "": "./",
	} {
		if got := b.post("sign-in", url.Values{"token": {adminToken}, "next": {next}}).want(303).header.Get("Location"); got != want {
			t.Errorf("%q leads to %q", next, got)
		}
	}
}

func TestALinkSignsInOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	link := console.Link(strings.TrimSuffix(d.url, "/"), adminToken)
	if strings.Contains(link, adminToken) {
		t.Error("the link has the token")
	}
	d.browser().do("GET", link, nil).want(200, "admin")
	d.browser().do("GET", link, nil).want(401, "console.link.spent")
	d.browser().get("sign-in?link="+console.Session(adminToken, "admin", 1)).want(401, "console.link.spent")
}

func TestAFormNeedsItsSessionsTokenAndOrigin(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", parks)
	address, before := pageOf(d.effect("main", "reconcile_required")), d.stored()
	b := d.signedIn(adminToken)
	p, answers := b.get(address), []string{"outcome", "failed", "reason", "why not"}
	for _, csrf := range []string{"", "x", d.signedIn(adminToken).get(address).form("resolve").Get("csrf")} {
		p.submit("resolve", append(answers, "csrf", csrf)...).want(403, "console.form.refused")
	}
	for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"} {
		b.header.Set(name, value)
		p.submit("resolve", answers...).want(403, "console.origin.refused")
		b.post("sign-in", url.Values{"token": {adminToken}}).want(403, "console.origin.refused")
		b.header.Del(name)
	}
	b.get(address + "&" + p.form("resolve", answers...).Encode()).want(200)
	if d.stored() != before {
		t.Fatal("a refused form changed the store")
	}
	p.submit("resolve", answers...).want(200, "left the effect failed")
}
