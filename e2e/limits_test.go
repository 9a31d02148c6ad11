//go:build linux

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var largeLimits = flag.Bool("large-limits", false, "also try the limits that take seconds or gigabytes")

func needLargeLimits(t *testing.T) {
	t.Helper()
	if !*largeLimits {
		t.Skip("needs -large-limits")
	}
	patience = 15 * time.Minute
}

const (
	kib = 1 << 10
	mib = 1 << 20
)

// limit is one that the docs state. try makes an input of size n and returns the command that meets it.
type limit struct {
	name        string
	under, over int
	code        string
	try         func(a *app, n int) []string
	// flaw is set if an input under the limit fails too, with this code.
	flaw string
	// memory caps the writable address space in MiB, and seconds the processor time. Both are for either side.
	memory, seconds int
	large           bool
}

func limitsApp(t *testing.T, script string) *app {
	a := emptyFolder(t)
	a.write("ontology/a.dh", "relation r(n: int)\n")
	a.write("mappings/m.star", "def map(obs):\n  n = obs.payload['n']\n  "+script+"\n")
	a.write("tarski.toml", `
mappers = [
  { kind = "one", relation = "r", columns = { n = "n" } },
  { kind = "each", relation = "r", each = "all", columns = { n = "n" }, payload_limit = "200MiB" },
  { kind = "script", script = "mappings/m.star", relations = ["r"] },
]
tools.rows = { mode = "ambient", query = "r" }
`)
	return a
}

func nested(open, middle, end string, n int) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

func numbered(format, between string, n int) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, between)
}

// writing tries a command on one more file.
func writing(name string, text func(n int) string, command ...string) func(*app, int) []string {
	return func(a *app, n int) []string {
		a.write(name, text(n))
		return command
	}
}

func rules(text func(n int) string) func(*app, int) []string {
	return writing("ontology/b.dh", text, "check")
}

func appending(text func(n int) string) func(*app, int) []string {
	return writing("in.jsonl", text, "append", "in.jsonl")
}

func scripting(script string) func(*app, int) []string {
	return func(a *app, n int) []string {
		a.dir = limitsApp(a.t, script).dir
		return appending(func(n int) string { return observation("script", fields{"n": n}) })(a, n)
	}
}

func padded(kind string) func(n int) string {
	return func(n int) string { return observation(kind, fields{"n": 1, "pad": strings.Repeat("x", n)}) }
}

func megabytes(n int) string { return strings.Repeat(padded("other")(mib-kib)+"\n", n) }

func subtractions(n int) string { return "def map(obs): return 1" + strings.Repeat("-1", n) }

func comment(sign string) func(n int) string {
	return func(n int) string { return sign + strings.Repeat("x", n) }
}

func deriving(rule string) func(*app, int) []string {
	return func(a *app, n int) []string {
		a.write("ontology/b.dh", rule)
		return appending(func(n int) string { return observation("one", fields{"n": n}) })(a, n)
	}
}

// chaining has each admission cause the next ones, up to number n.
func chaining(next ...string) func(*app, int) []string {
	text := "relation intent.keep(i: int, content: text)\nrule intent.keep(1, \"\") :- r(_)."
	for _, i := range next {
		text += fmt.Sprintf("\nrule intent.keep(%s, s) :- effect.of.keep(_, i, s), r(n), %[1]s <= n.", i)
	}
	return func(a *app, n int) []string {
		a.write("tarski.toml", a.read("tarski.toml")+`capabilities.intents."intent.keep" = { capability = "blob.put" }`)
		deriving(text)(a, n)
		return []string{"run", "in.jsonl"}
	}
}

var limits = []limit{
	{name: "manifest", under: mib - kib, over: 20 * mib, code: "app.too_large", try: writing("tarski.toml", comment("#"), "check")},
	{name: "manifest nesting", under: 0, over: 500_000, code: "manifest.syntax", try: writing("tarski.toml", func(n int) string { return "plugins = " + nested("[", "[]", "]", n) }, "check")},
	{name: "manifest key path", under: 0, over: 500_000, code: "app.too_large", try: writing("tarski.toml", func(n int) string { return strings.Repeat("a.", n) + "app_id = 'a'" }, "check")},
	{name: "manifest keys", under: 29_990, over: 90_000, code: "app.too_large", large: true, try: writing("tarski.toml", func(n int) string {
		return "[[mappers]]\nkind = 'k'\nrelation = 'r'\ncolumns.n = 'n'\n[mappers.where]\n" + numbered("k%d=1", "\n", n)
	}, "check")},
	{name: "app files", under: 16*mib - kib, over: 100 * mib, code: "app.too_large", try: rules(comment("--")), large: true},
	{name: "folder depth", under: 14, over: 200, code: "app.too_large", try: func(a *app, n int) []string {
		return writing("ontology/"+strings.Repeat("d/", n)+"c.dh", comment("--"), "check")(a, 0)
	}},
	{name: "folder entries", under: 9_900, over: 30_000, code: "app.too_large", large: true, try: func(a *app, n int) []string {
		for i := range n {
			a.write(fmt.Sprintf("ontology/%d.dh", i), "")
		}
		return []string{"check"}
	}},
	{name: "name", under: 200, over: mib, code: "rules.limit", try: rules(func(n int) string { return "relation " + strings.Repeat("a", n) + "()" })},
	{name: "columns", under: 64, over: 100_000, code: "rules.limit", try: rules(func(n int) string { return "relation w(" + numbered("c%d: int", ", ", n) + ")" })},
	{name: "conditions", under: 127, over: 100_000, code: "rules.limit", try: rules(func(n int) string {
		return "relation d(n: int)\nrule d(n) :- r(n), " + numbered("not r(n + %d)", ", ", n) + "."
	})},
	{name: "statement", under: 115, over: 127, code: "rules.limit", try: rules(func(n int) string {
		return "relation d(n: int)\nrule d(n) :- r(n), n > 0" + strings.Repeat(", n > "+strings.Repeat("1 + ", 40)+"1", n) + "."
	})},
	{name: "expression nesting", under: 60, over: 1_000_000, code: "rules.limit", try: rules(func(n int) string {
		return "relation d(n: int)\nrule d(n) :- r(n), n > " + nested("(", "1", ")", n) + "."
	})},
	{name: "aggregate nesting", under: 4, over: 60, code: "rules.limit", try: rules(func(n int) string {
		return "relation q rule q :- " + nested("count : { r(_), ", "r(_)", " } > 0", n) + "."
	})},
	{name: "recursion", under: 1_900_000, over: 1 << 60, code: "rules.eval.runaway", large: true, memory: 768,
		try: deriving("relation d(n: int)\nrule d(0) :- r(_).\nrule d(i + 1) :- d(i), r(n), i < n.")},
	{name: "recursion matches", under: 2000, over: 1 << 60, code: "rules.eval.runaway", large: true,
		try: deriving("relation d(n: int)\nrule d(1) :- r(_).\nrule d(i + j) :- d(i), d(j), r(n), i + j < n.")},
	{name: "recursion pairs", under: 3000, over: 1 << 60, code: "rules.eval.runaway", large: true,
		try: deriving("relation d(n: int)\nrule d(0) :- r(_). rule d(1) :- r(_).\nrule d(i + 1) :- d(i), d(i - 1), r(n), i < n.")},
	{name: "recursion text", under: 11_000, over: 1 << 60, code: "rules.eval.runaway", large: true,
		try: deriving(`relation d(i: int, s: text) rule d(0, "") :- r(_). rule d(i + 1, concat(s, "x")) :- d(i, s), r(n), i < n.`)},
	{name: "recursion errors", under: 99_999, over: 1_000_000, code: "rules.eval.runaway", flaw: "rules.eval.div", large: true,
		try: deriving("relation d(n: int)\nrule d(0) :- r(_).\nrule d(i + 1) :- d(i), r(n), i < n.\nrule d(1 / (i - i)) :- d(i).")},
	{name: "chain", under: 1000, over: 1 << 60, code: "1 hold in force", try: chaining("i + 1")},
	{name: "branching chain", under: 100_000, over: 1 << 60, code: "1 hold in force", large: true, memory: 1024, seconds: 60, try: chaining("2 * i", "2 * i + 1")},
	{name: "built text", under: 23, over: 60, code: "rules.eval.", large: true, memory: 768,
		try: deriving(`relation d(i: int, s: text) rule d(0, "x") :- r(_). rule d(i + 1, concat(s, s)) :- d(i, s), r(n), i < n.`)},
	{name: "lineage name", under: 200, over: 100_000, code: "lineage.name.invalid", try: func(a *app, n int) []string {
		return append(appending(padded("one"))(a, 0), "--lineage", strings.Repeat("a", n))
	}},
	{name: "observation kind", under: 200, over: mib, code: "observation.invalid", try: appending(func(n int) string {
		return observation(strings.Repeat("a", n), fields{})
	})},
	{name: "observation id", under: kib, over: mib, code: "observation.invalid", try: appending(func(n int) string {
		return `{"kind":"other","id":"` + strings.Repeat("a", n) + `"}`
	})},
	{name: "payload", under: mib - kib, over: 8 * mib, code: "mapper.payload.too_large", try: appending(padded("one"))},
	{name: "payload nesting", under: 9_990, over: 1_000_000, code: "observation.invalid", try: appending(func(n int) string {
		return `{"kind":"one","payload":{"n":1,"deep":` + nested("[", "", "]", n) + "}}"
	})},
	{name: "nesting for a script", under: 63, over: 9_000, code: "mapper.payload.too_large", try: appending(func(n int) string {
		return `{"kind":"script","payload":{"n":1,"deep":` + nested("[", "", "]", n) + "}}"
	})},
	{name: "append bytes", under: 255, over: 600, code: "request.too_large", try: appending(megabytes), large: true, memory: 2048, seconds: 60},
	{name: "append count", under: 2_000_000, over: 10_000_000, code: "request.too_large", large: true, memory: 2048, seconds: 90,
		try: appending(func(n int) string { return strings.Repeat(`{"kind":"other"}`+"\n", n) })},
	{name: "rows of an observation", under: 1_000_000, over: 5_000_000, code: "mapper.output.too_large", large: true, memory: 1536, try: appending(func(n int) string {
		return `{"kind":"each","payload":{"all":[` + numbered(`{"n":%d}`, ",", n) + "]}}"
	})},
	{name: "script steps", under: 100_000, over: 1 << 60, code: "mapper.script.steps", try: scripting("for i in range(n): pass")},
	{name: "script text", under: 250 * mib, over: 1000 * mib, code: "mapper.script.memory", try: scripting("s = 'x' * n"), large: true, memory: 768},
	{name: "script list", under: 1000, over: 1_000_000_000, code: "mapper.script.memory", try: scripting("s = [0] * n")},
	{name: "script range", under: 4_000_000, over: 1 << 40, code: "mapper.script.memory", try: scripting("s = enumerate(range(n))"), large: true, memory: 768},
	{name: "script doubling", under: 27, over: 60, code: "mapper.script.memory", try: scripting("s = 'x'\n  for i in range(n): s += s"), large: true, memory: 1024},
	{name: "script product", under: 19, over: 60, code: "mapper.script.memory", try: scripting("s = 2\n  for i in range(n): s = s * s")},
	{name: "script closures", under: 200, over: 50_000, code: "mapper.script.memory", large: true, memory: 768,
		try: scripting("def keep(s): return lambda: s\n  s = [keep('x' * 1000000) for i in range(n)]")},
	{name: "script slices", under: 150, over: 50_000, code: "mapper.script.memory", try: scripting("l = [0] * 100000\n  s = [l[:] for i in range(n)]"), large: true, memory: 768},
	{name: "script substrings", under: 200, over: 50_000, code: "mapper.script.memory", try: scripting("s = [('x' * 1000000)[:1] for i in range(n)]"), large: true, memory: 768},
	{name: "script versions", under: 200, over: 50_000, code: "mapper.script.memory", large: true, memory: 768,
		try: scripting("s, d = 'x' * 1000000, {}\n  for i in range(n): s += 'x'; d[i] = s")},
	{name: "script printing", under: 21, over: 60, code: "mapper.script.memory", try: scripting("s = [0]\n  for i in range(n): s = [s, s]\n  str(s)"), large: true},
	{name: "script formatting", under: 250, over: 50_000, code: "mapper.script.memory", try: scripting("s = '{0}' * n\n  s.format('x' * 1000000)"), large: true, memory: 1536},
	{name: "script nesting", under: 50, over: 1_000_000, code: "mapper.script.invalid", try: writing("mappings/m.star", func(n int) string {
		return "def map(obs): return " + nested("(", "[]", ")", n)
	}, "check")},
	{name: "script expression", under: 9_900, over: 400_000, code: "mapper.script.invalid", try: writing("mappings/m.star", subtractions, "check")},
	{name: "script size", under: 2_000_000, over: 7_000_000, code: "mapper.script.invalid", large: true, memory: 1024, try: writing("mappings/m.star", func(n int) string {
		return "def map(obs): return [" + strings.Repeat("1,", n) + "]"
	}, "check")},
	{name: "fixture", under: 63, over: 300, code: "fixture.too_large", large: true, memory: 1024,
		try: writing("fixtures/f.jsonl", megabytes, "verify", "--update")},
	{name: "fixture nesting", under: 60, over: 1_000_000, code: "fixture.invalid", try: writing("fixtures/f.jsonl", func(n int) string {
		return `{"kind":"other","payload":` + nested("[", "", "]", n) + "}"
	}, "verify", "--update")},
	{name: "fixture time", under: 100_000, over: 1_000_000_000, code: "fixture.too_long", large: true, memory: 768, try: func(a *app, n int) []string {
		a.write("tarski.toml", a.read("tarski.toml")+`schedules.s = { cron = "* * * * * *", kind = "tick" }`)
		return writing("fixtures/f.jsonl", func(n int) string { return fmt.Sprintf(`{"advance":"%ds"}`, n) }, "verify", "--update")(a, n)
	}},
	{name: "token", under: 4096, over: 100_000, code: "token.invalid", try: func(a *app, n int) []string {
		a.env = append(a.env, "TARSKI_TOKEN="+strings.Repeat("t", n))
		return []string{"run"}
	}},
}

func TestEachLimitAdmitsWhatIsUnderAndRefusesWhatIsFarOver(t *testing.T) {
	for _, l := range slices.Concat(limits, storedLimits, remoteLimits, explainLimits) {
		t.Run(l.name, func(t *testing.T) {
			if l.large {
				needLargeLimits(t)
			}
			if under := l.capped(t, l.under); l.flaw == "" {
				under.exits(fine)
			} else if strings.Contains(under.says(l.flaw).output(), l.code) {
				t.Errorf("under the limit: %.500s", under.output())
			}
			if over := l.capped(t, l.over).says(l.code); over.status() == fine || len(over.output()) > 16*kib || strings.Contains(over.output(), "goroutine ") {
				t.Errorf("status %d, and %d bytes of output", over.status(), len(over.output()))
			}
		})
	}
}

// startCapped starts a command that the kernel ends if it takes too many MiB or seconds of processor time.
func (a *app) startCapped(memory, seconds int, command ...string) *process {
	return a.feedCapped(memory, seconds, "", command...)
}

func (a *app) serveCapped(memory, seconds int) *server {
	return a.ready(a.startCapped(memory, seconds, "serve", "--listen", "127.0.0.1:0"))
}

func (a *app) feedCapped(memory, seconds int, stdin string, command ...string) *process {
	caps := fmt.Sprintf(`ulimit -t %d && ulimit -d %d && exec "${PROGRAM:-$0}" "$@"`, seconds, memory*kib)
	return startProcess(a.t, a.dir, append(a.env, "GOMAXPROCS=2"), stdin, "sh", append([]string{"-c", caps, binary}, command...)...)
}

func (l limit) capped(t *testing.T, n int) *process {
	t.Helper()
	a := limitsApp(t, "pass")
	p := a.startCapped(cmp.Or(l.memory, 384), cmp.Or(l.seconds, 20), l.try(a, n)...)
	t.Logf("%d: status %d in %v", n, p.status(), p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime())
	return p
}
