package console_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestListsArePagedAndSearched(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("main", "requested", "o", slices.Repeat([]int{blocks}, 60)...)
	b := d.signedIn(adminToken)
	walk := func(address, row, next string) (rows []string) {
		for p := b.get(address); ; p = p.follow(next) {
			found := regexp.MustCompile(row).FindAllString(p.want(200).body, -1)
			if rows = append(rows, found...); len(found) > 50 {
				t.Errorf("%s has %d rows", p.at, len(found))
			}
			if !strings.Contains(p.body, `rel="next"`) {
				return rows
			}
			p.body = regexp.MustCompile(`<a id="next"[^>]*>`).FindString(p.body)
		}
	}
	var newestFirst []string
	for head := strings.Count(d.log("main"), "\n"); head > 0; head-- {
		newestFirst = append(newestFirst, fmt.Sprint(`id="head-`, head))
	}
	if heads := walk("lineage?lineage=main", `id="head-\d+`, "head="); !slices.Equal(heads, newestFirst) {
		t.Errorf("the timeline is %v", heads)
	}
	for address, want := range map[string]int{"facts?relation=requested": 60, "facts?relation=requested&q=O5": 11, "effects?state=blocked": 60} {
		if rows := walk(address, `<tr id="[^"]*`, "cursor="); len(slices.Compact(rows)) != want {
			t.Errorf("%s has %d rows, not %d", address, len(rows), want)
		}
	}
	b.get("").want(200, "(60) Attention", "These are the first 20")

	d.holdMany("t:", 100)
	d.append("z", "requested", "last", parks)
	p := b.get("").want(200, "(161) Attention", "<b>1</b> Parked", "<b>100</b> Held")
	p.follow("cursor=").want(200, "<b>100</b> Held", "t:99")
	p.follow("state=reconcile_required").want(200, "last0")
	if rows := walk("lineages?prefix=t:", `<tr id="[^"]*`, "cursor="); len(rows) != 100 {
		t.Errorf("%d lineages are listed", len(rows))
	}
}

func TestTheGoToBoxFindsIdsAndLineages(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.append("acme:1", "requested", "o", parks, held)
	holds, err := d.node.Holds(t.Context(), "")
	must(t, err)
	b := d.signedIn(adminToken)
	for text, path := range map[string]string{
		d.effect("acme:1", "reconcile_required").AttemptID: "/effect", holds.Holds[0].ID: "/hold", "+acme:1+": "/lineage", "acme": "/lineages",
	} {
		if p := b.get("go?q="+text).want(200, "acme:1"); p.at.Path != path {
			t.Errorf("%q leads to %s", text, p.at)
		}
	}
}
