package node_test

import (
	"testing"

	"github.com/tarski/tarski/internal/lineage"
)

func TestALoopThroughAnObserveToolIsARunawayChain(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: `
[[mappers]]
kind = "begin"
relation = "counted"
columns = { n = "n" }
[[mappers]]
kind = "count"
relation = "counted"
columns = { n = "n" }
[tools.count]
observe = "count"
[capabilities.intents."intent.count"]
capability = "tool.call"
tool = "count"`, rules: `
relation counted(n: int)
relation intent.count(n: int)
rule intent.count(n + 1) :- counted(n), n < 1500.`})
	w.observe("main", lineage.Observation{Kind: "begin", Payload: []byte(`{"n":0}`)})
	w.idle()
	holds, err := w.Holds(t.Context(), "main")
	w.must(err)
	if counted := len(w.rows("main", "counted")); counted != 1001 || len(holds.Holds) != 1 || holds.Holds[0].Code != lineage.CodeRunaway {
		t.Errorf("it counted to %d, and the holds are %+v", counted, holds.Holds)
	}
}
