package node_test

import (
	"testing"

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
