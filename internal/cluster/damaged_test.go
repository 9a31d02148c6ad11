package cluster_test

import (
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/lineage"
)

func TestADamagedLineageThatItsOwnerCannotDeleteIsNotReportedAsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	store, err := postgres.Open(t.Context(), w.database, postgres.Options{})
	must(t, err)
	// With no DeleteDamaged it makes an ordinary deletion, as an owner of an earlier release does.
	n := w.bareNode(struct{ journal.Shared }{store}, t.Output())
	_, err = n.Append(t.Context(), "acme:a", "", []lineage.Observation{{Kind: "note", Payload: []byte(`{"text": "a"}`)}})
	must(t, err)
	pgtest.Exec(t, w.database, "UPDATE tarski.lineages SET open = 1 WHERE name = 'acme:a'")
	if deleted, err := n.DeleteEvenDamaged(t.Context(), "acme:a", lineage.Operator{Actor: "test"}); diag.Code(err) != "store.corrupt" {
		t.Errorf("got %+v and %v, want store.corrupt", deleted, err)
	}
}
