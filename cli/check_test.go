package cli_test

import "testing"

func TestAnAggregateOfASharedVariableLoadsWithAWarning(t *testing.T) {
	a := newArchive(t)
	a.edit("ontology/a.dh", "rule ", `relation same(order: text, total: int)
rule same(o, m) :- asked(o, n), m = sum n : { asked(_, n) }.
rule `)
	a.run(0, "check", "warning: ", "rules.aggregate.shared")
	a.run(0, "append @fixtures/week.jsonl")
	a.stdin = `{"kind":"asked","payload":{"order":"c","cents":5}}`
	a.run(0, "append -")
	a.run(0, "facts same --json", `"order":"a","total":50`, `"order":"b","total":10`)
	a.edit("ontology/a.dh", "cents > 10", "cents > 0.5")
	a.run(2, "check", "rules.aggregate.shared", "convert it: float(cents)", "1 error")
	a.run(2, "check --json", `"warnings":[{`, "rules.aggregate.shared", "rules.type.mismatch")
}
