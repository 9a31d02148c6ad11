package console_test

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var searches = []string{"facts?relation=requested", "facts?relation=waiting", "facts?relation=effect.of.pay", "proof?of=decided", "restore"}

func TestBrowsingEveryPageLeavesNoTraceAndShowsNoCredentialOrMarkup(t *testing.T) {
	t.Parallel()
	const hostile = `</script></title><img src=x onerror=alert(1)>"'`
	d := newDesk(t)
	d.fill("main", "requested", hostile)
	before, sent := d.stored(), d.sent.Load()
	inline := regexp.MustCompile(`<img src=x|<style|<script>| style="| on[a-z]+="|ZgotmplZ|canary`)
	paths := map[string]bool{}
	for address, p := range d.signedIn(adminToken).crawl(searches...) {
		paths[p.at.Path] = true
		if found := inline.FindString(p.body); found != "" {
			t.Errorf("%s has %s", address, found)
		}
		wantText(t, p.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'")
	}
	if len(paths) != 15 {
		t.Errorf("only these were reached: %v", paths)
	}
	if d.stored() != before || d.sent.Load() != sent {
		t.Error("browsing left a trace")
	}
	b := d.signedIn(adminToken)
	b.get("").want(200, "(4) Attention", hostile, "may or may not have happened", "credential is not set", "no_created(", "stored without rows")
	b.get(pageOf(d.effect("main", "succeeded"))).want(200, "Receipt for attempt 1: done", "x-echo:", "[redacted]", "#2 requested")
}

func TestClassifiedValuesStayMaskedAndCannotBeSearchedFor(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.fill("main", "confided", "hush")
	b := d.signedIn(adminToken)
	b.header.Set("Tarski-Reveal", "true")
	for address, p := range b.crawl(searches...) {
		if strings.Contains(p.body, "hush") {
			t.Errorf("%s shows it:\n%s", address, p.body)
		}
	}
	b.get("facts?relation=requested").want(200, "[masked]", "402")
	b.get("facts?relation=requested&q=hush").want(200, "No row matches")
	if p := b.get("approvals").want(200, "It has masked values"); p.forms() != nil {
		t.Error("a masked row can be approved")
	}
}

func TestAPrincipalSeesAndDoesOnlyWhatItMay(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.fill("main", "requested", "theirs")
	d.fill("acme:1", "requested", "ours")
	theirs, before := pageOf(d.effect("main", "reconcile_required")), d.log("main")
	form := d.signedIn(adminToken).get(theirs).form("resolve", "outcome", "failed", "reason", "r")
	refused := func(b *browser) {
		form.Set("csrf", b.get("").form("sign-out").Get("csrf"))
		b.post(theirs, form).want(403, "auth.denied")
	}

	reader := d.signedIn(d.getenv("READER_TOKEN"))
	for _, address := range []string{theirs, "approvals", "queue?name=provider", "run?lineage=main-run"} {
		if forms := reader.get(address).want(200).forms(); forms != nil {
			t.Errorf("%s offers a reader %v", address, forms)
		}
	}
	refused(reader)

	acme := d.signedIn(d.getenv("ACME_TOKEN"))
	var forms []string
	for address, p := range acme.crawl() {
		if forms = append(forms, p.forms()...); regexp.MustCompile(`theirs|lineage=main|main-run|value="approve"`).MatchString(p.body) {
			t.Errorf("%s shows too much:\n%s", address, p.body)
		}
	}
	if slices.Sort(forms); fmt.Sprint(slices.Compact(forms)) != "[cancel decide resolve retry unblock waive]" {
		t.Errorf("it is offered %v", forms)
	}
	d.append("acme-eu", "requested", "ours", waits)
	acme.get("lineages").want(200, "acme-eu", "acme:1-run")
	acme.get("lineages?prefix=acme:1-").want(200, "acme:1-run")
	acme.get("lineages?prefix=m").want(200, "No name starts with")
	acme.get(theirs).want(403)
	acme.get("queues").want(403)
	acme.get("go?q=" + d.effect("main", "reconcile_required").ID).want(404)
	refused(acme)
	acme.get(pageOf(d.effect("acme:1", "reconcile_required"))).submit("resolve", "outcome", "failed", "reason", "ours to settle").want(200)
	wantText(t, d.log("acme:1"), "effect.resolved by acme: ours to settle")

	sender := d.signedIn(d.getenv("SENDER_TOKEN"))
	for name := range strings.FieldsSeq(". effects restore approvals queues runs lineages facts rules") {
		sender.get(strings.Trim(name, ".")).want(403, "auth.denied", "Sign out")
	}
	if d.log("main") != before {
		t.Error("a refused form changed the log")
	}
}

func TestCharactersThatHideOrReorderTextAreSpelledOut(t *testing.T) {
	t.Parallel()
	const order = "o\u202e001\u200b\u009b"
	d := newDesk(t)
	d.fill("main", "requested", order)
	b := d.signedIn(adminToken)
	for address, p := range b.crawl(searches...) {
		if text := html.UnescapeString(tag.ReplaceAllString(p.body, "")); strings.ContainsAny(text, "\u202e\u200b\u009b") {
			t.Errorf("%s has one as it is", address)
		}
	}
	b.get("approvals").want(200, "o‹U+202E›001‹U+200B›‹U+009B›5").submit("decide", "tool", "approve").want(200, "Nothing waits")
	b.get(pageOf(d.effect("main", "reconcile_required"))).submit("resolve", "reason", "r", "result", order).want(400, ">"+order+"</textarea>")
}
