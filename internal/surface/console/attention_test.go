package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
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
	if d.try("main", "requested", "o", succeeds) == nil {
		t.Fatal("the store took a write")
	}
	if p := d.signedIn(adminToken).get("").want(200, "unable to write to its store"); strings.Contains(p.body, "Nothing needs you") {
		t.Error("a store that takes no writes needs nobody")
	}
}

func TestCountsThatLeaveLineagesOutSaySo(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.holdMany("acme-", 101)
	d.append("main", "requested", "theirs", parks)
	d.signedIn(d.getenv("ACME_TOKEN")).get("").want(200, "(100+) Attention", "<b>0+</b> Parked").follow("cursor=").want(200, "<b>1+</b> Held")
}

func TestAStalledRunIsOnTheFirstPage(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.startRun("faulty", "a")
	d.signedIn(adminToken).get("").want(200, "<b>1</b> Stalled", "<b>0</b> Held").follow("run?").want(200, "out of order", "Deploy code that fits")
}

func BenchmarkTheFirstPageWithTenThousandBlocked(b *testing.B) {
	for _, lineages := range []int{1, 10_000} {
		d := newDesk(b)
		for i := range lineages {
			d.append(fmt.Sprint("t:", i), "requested", "o", slices.Repeat([]int{blocks}, 10_000/lineages)...)
		}
		browser := d.signedIn(adminToken)
		b.Run(fmt.Sprint("lineages=", lineages), func(b *testing.B) {
			for b.Loop() {
				browser.get("").want(200)
			}
		})
	}
}
