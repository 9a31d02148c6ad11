package cluster

import (
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// Notes are reported as corrupt, or share out no more shards than there are.
func FuzzNotes(f *testing.F) {
	f.Add([]byte(`{"session":1,"turn":3,"stakes":{"q":{"demand":2,"concurrency":4,"slots":1,"tokens":1,"burst":2}}}`), []byte(`{"wanting":true,"strays":{"q":1}}`))
	f.Fuzz(func(t *testing.T, mine, theirs []byte) {
		v, err := viewOf(1, &journal.Roster{Members: []journal.Member{{ID: 1, Note: mine}, {ID: 2, Note: theirs}}})
		if err != nil {
			if diag.Code(err) != "store.corrupt" {
				t.Fatal(err)
			}
			return
		}
		if quotas := v.quotas(); quotas[1]+quotas[2] > journal.Shards || len(v.claims(quotas)) > quotas[1] {
			t.Fatalf("the quotas are %v, and the claims %v", quotas, v.claims(quotas))
		}
	})
}
