//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// asking stores r(0) to r(n-1), and one wide(s) of 64 KiB, and returns the question.
func asking(rules string, question ...string) func(*app, int) []string {
	return func(a *app, n int) []string {
		a.write("ontology/b.dh", "relation wide(s: text)\n"+strings.ReplaceAll(rules, "LAST", fmt.Sprint(n-1)))
		a.editManifest("mappers = [", `mappers = [{ kind = "wide", relation = "wide", columns = { s = "s" } },`)
		a.append(`{"kind":"each","payload":{"all":[`+numbered(`{"n":%d}`, ",", n)+"]}}", observation("wide", fields{"s": strings.Repeat("x", 64*kib)}))
		return question
	}
}

const links = "relation q relation link(a: int, b: int) rule link(n - 1, n) :- r(n).\n"

var explainLimits = []limit{
	{name: "proof nodes", under: 333_000, over: 1_000_000, code: "rules.explain.limit", large: true, memory: 3072, seconds: 60,
		try: asking(links+"relation d(n: int) rule d(0). rule d(b) :- d(a), link(a, b). rule q :- d(LAST).", "why", "q")},
	{name: "proof steps", under: 1200, over: 3000, code: "rules.explain.limit", large: true, memory: 1024,
		try: asking("relation q rule q :- count : { r(a), r(b), a + b > 0 } > 0.", "why", "q")},
	{name: "proof values", under: 1000, over: 100_000, code: "rules.explain.limit", large: true, memory: 1536,
		try: asking(links+"relation d(n: int, s: text) rule d(0, s) :- wide(s). rule d(b, s) :- d(a, s), link(a, b). rule q :- d(LAST, _).", "why", "q", "--json")},
}

func TestEachLimitOnAnExplanationCutsItShort(t *testing.T) {
	needLargeLimits(t)
	const count = "relation q relation none(n: int) rule q :- c = count : { r(_) }, "
	for _, c := range []struct {
		rules, command string
		rows           int
		says           string
	}{
		{count + "c > 0.", "why", 500_000, "and 499950 more"},
		{count + "c < 0.", "why-not", 500_000, "and 499950 more"},
		{"relation q relation none(n: int) rule q :- r(a), r(b), r(c), none(a + b + c).", "why-not", 300, "not every match was tried"},
	} {
		a := limitsApp(t, "pass")
		p := a.startCapped(768, 30, asking(c.rules, c.command, "q")(a, c.rows)...).exits(fine).says(c.says)
		if len(p.output()) > 16*kib {
			t.Errorf("%s of %s printed %d bytes", c.command, c.rules, len(p.output()))
		}
	}
}
