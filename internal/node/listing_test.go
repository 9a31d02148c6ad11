package node_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func TestAListOfEffectsGoesOnWhenItsCursorsLineageIsDeleted(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]struct{ limit, within int }{"a full page": {limit: 1}, "a short page": {limit: 10, within: 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, jobs{binding: post})
			w.observe("a", job("one", "", 0))
			w.observe("b", job("two", "", 0))
			w.idle()
			s := node.Selection{Within: first.within}
			page, err := w.Effects(t.Context(), s, "", first.limit)
			if err != nil || len(page.Effects) != 1 || page.Cursor == "" {
				t.Fatalf("the first page is %+v, %v", page, err)
			}
			w.delete("a", "")
			page, err = w.Effects(t.Context(), s, page.Cursor, first.limit)
			if err != nil || len(page.Effects) != 1 || page.Effects[0].Lineage != "b" || page.Cursor != "" {
				t.Fatalf("the second page is %+v, %v", page, err)
			}
		})
	}
}

// More lineages than stay in memory, written at once and found again by effect id alone.
func TestManyLineages(t *testing.T) {
	t.Parallel()
	const count = 1500
	w := startWorld(t, jobs{binding: post})
	w.provide(func(rw http.ResponseWriter, r request) {
		if r.name == "7" {
			rw.WriteHeader(http.StatusInternalServerError)
		}
	})
	var group sync.WaitGroup
	for caller := range 30 {
		group.Go(func() {
			for i := caller; i < count; i += 30 {
				if _, err := w.Append(t.Context(), fmt.Sprint("order-", i), "test", []lineage.Observation{job(fmt.Sprint(i), "", 0)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	w.idle()
	w.must(w.open())
	var ids []string
	for cursor := ""; ; {
		page, err := w.Effects(t.Context(), node.Selection{}, cursor, 400)
		w.must(err)
		for _, e := range page.Effects {
			ids = append(ids, e.ID)
		}
		if cursor = page.Cursor; cursor == "" {
			break
		}
	}
	w.must(w.open())
	found, err := w.Effect(t.Context(), "", ids[700])
	w.must(err)
	slices.Sort(ids)
	if len(slices.Compact(ids)) != count || len(w.requests()) != count || len(found.Records) != 3 || found.Request == nil {
		t.Errorf("%d effects, %d requests, inspection %+v", len(ids), len(w.requests()), found)
	}
	if parked := w.effects(node.Selection{State: "reconcile_required"}); len(parked) != 1 || parked[0].Lineage != "order-7" {
		t.Errorf("parked: %+v", parked)
	}
}

func TestASearchOfFinishedLineagesGoesOnFromItsCursor(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	var all sync.WaitGroup
	for i := range node.MaxSearched {
		all.Go(func() { w.observe(fmt.Sprint("idle-", i), lineage.Observation{Kind: "note", Payload: []byte(`{}`)}) })
	}
	all.Wait()
	w.submit("a")
	_, err := w.Append(t.Context(), "next", "test", []lineage.Observation{job("b", "", 0)})
	w.must(err)
	first, err := w.Effects(t.Context(), node.Selection{}, "", 10)
	w.must(err)
	second, err := w.Effects(t.Context(), node.Selection{}, first.Cursor, 10)
	w.must(err)
	if len(first.Effects) != 0 || first.Cursor == "" || len(second.Effects) != 2 || second.Cursor != "" {
		t.Errorf("the pages are %+v and %+v", first, second)
	}
	runs, err := w.Runs(t.Context(), node.RunsQuery{Limit: 10})
	w.must(err)
	more, err := w.Runs(t.Context(), node.RunsQuery{Limit: 10, Cursor: runs.Cursor})
	if w.must(err); runs.Cursor == "" || more.Cursor != "" {
		t.Errorf("the pages are %+v and %+v", runs, more)
	}
}
