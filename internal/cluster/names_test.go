package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/lineage"
)

type countingLookUps struct {
	journal.Shared
	lookUps atomic.Int64
}

func (c *countingLookUps) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	c.lookUps.Add(1)
	return c.Shared.Lineage(ctx, name)
}

func TestANewLineageNeedsNoLookUpAndAUsedNameIsNeverTakenForNew(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	earlier := w.open(1)[0]
	const old = 300 // more than one page of names
	for i := range old {
		_, err := earlier.Append(t.Context(), fmt.Sprint("acme:old-", i), tarski.Observation{Kind: "note", ID: "once", Payload: map[string]string{"text": "a"}})
		must(t, err)
	}
	w.http(earlier, admin, http.StatusOK, "DELETE", "/v1/lineages/acme:old-0", `{"reason": "test"}`)
	must(t, earlier.Close())
	pgtest.Exec(t, w.database, "DELETE FROM tarski.lineages WHERE name = 'acme:old-1'")

	shared, err := postgres.Open(t.Context(), w.database, postgres.Options{})
	must(t, err)
	store := &countingLookUps{Shared: shared}
	n := w.bareNode(store, t.Output())
	note := func(name string) (duplicate bool, err error) {
		appended, err := n.Append(t.Context(), name, "", []lineage.Observation{{Kind: "note", ID: "once", Payload: []byte(`{"text": "a"}`)}})
		return err == nil && appended[0].Duplicate, err
	}
	for i := range 200 {
		_, err := note(fmt.Sprint("acme:new-", i))
		must(t, err)
	}
	if got := store.lookUps.Load(); got > 50 {
		t.Errorf("200 new lineages took %d look-ups", got)
	}

	_, err = n.Fork(t.Context(), "acme:old-2", "acme:fork", 0)
	must(t, err)
	for _, name := range []string{"acme:fork", "acme:old-2", "acme:old-99", fmt.Sprint("acme:old-", old-1)} {
		if duplicate, err := note(name); !duplicate {
			t.Errorf("%s took its observation again: %v", name, err)
		}
	}
	if _, err := note("acme:old-0"); !journal.IsDeleted(err) {
		t.Errorf("a deleted lineage: %v", err)
	}
	if _, err := note("acme:old-1"); diag.Code(err) != "store.corrupt" {
		t.Errorf("a lineage with no summary: %v", err)
	}
}
