package console_test

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/lineage"
)

func TestManyStuckEffectsAreCountedByCauseAndHaveACommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", slices.Repeat([]int{blocks}, 21)...)
	p := d.signedIn(adminToken).get("?lineage=main").want(200, `<b>21</b> <span class="name">http.credential.unresolved`).follow("code=")
	p.want(200, "tarski effects unblock --code http.credential.unresolved --lineage main --reason", "tarski effects cancel --state blocked --code http")
	for _, other := range []page{
		p.get("effects?state=blocked&code=$(reboot)").want(200, "No effect is blocked with the code"),
		p.get("effects?state=blocked").want(200),
		d.signedIn(d.getenv("READER_TOKEN")).get("effects?" + p.at.RawQuery).want(200),
	} {
		if strings.Contains(other.body, "tarski effects") {
			t.Errorf("%s gives a command", other.at)
		}
	}
}

func TestNoPageSaysThatAllIsWellWhenItIsNot(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	b := d.signedIn(adminToken)
	b.get("").want(200, "Nothing needs you")
	b.get("queue?name=provider").submit("pause").want(200)
	d.append("main", "requested", "o", succeeds, waits)
	if p := b.get("").want(200, "provider</a> is paused", "1 effect waiting"); strings.Contains(p.body, "Nothing needs you") {
		t.Error("a paused queue needs nobody")
	}
	b.get(pageOf(d.effect("main", "queued"))).want(200, "provider</a>, is paused")
	b.get("?lineage=mian").want(404, "lineage.not_found")
	b.get("effects?lineage=mian").want(404, "lineage.not_found")
	b.get("approvals?q=other").want(200, "No approval matches")
}

func TestTheFirstPageSaysWhenTheStoreTakesNoWrites(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.full.Store(true)
	if _, err := d.node.Append(t.Context(), "main", "test", []lineage.Observation{{Kind: "requested", Payload: []byte(`{"order": "o", "cents": 2}`)}}); err == nil {
		t.Fatal("the store took a write")
	}
	if p := d.signedIn(adminToken).get("").want(200, "unable to write to its store"); strings.Contains(p.body, "Nothing needs you") {
		t.Error("a store that takes no writes needs nobody")
	}
}

func TestCountsThatLeaveLineagesOutSaySo(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for i := range 101 {
		_, err := d.node.Append(t.Context(), fmt.Sprint("acme-", i), "test", []lineage.Observation{{Kind: "requested", Payload: []byte(`{"order": "o", "cents": 201}`)}})
		must(t, err)
	}
	d.append("main", "requested", "theirs", parks)
	d.signedIn(d.getenv("ACME_TOKEN")).get("").want(200, "(100+) Attention", "<b>0+</b> Parked").follow("cursor=").want(200, "<b>1+</b> Held")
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
