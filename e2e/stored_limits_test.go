//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

var buildSizes = sync.OnceValue(func() error { return build(binary+"-sizes", "./testdata/sizes") })

// withWorkflows has the app's capped commands run by a binary that has some.
func (a *app) withWorkflows() {
	must(a.t, buildSizes())
	a.env = append(a.env, "PROGRAM="+binary+"-sizes")
}

// running has a server, under a cap of so many MiB, do the work.
func running(workflow string, memory int) func(*app, int) []string {
	return func(a *app, n int) []string {
		a.withWorkflows()
		a.serveCapped(memory, 60)
		return []string{"workflows", "start", workflow, strconv.Itoa(n), "--lineage", "run", "--wait"}
	}
}

// admitting returns a command that adds n admissions of 16 KiB, each too small to be kept in chunks.
func admitting(a *app, n int) []string {
	a.write("ontology/b.dh", "relation text(s: text)\nrelation intent.keep(n: int, content: text)\nrule intent.keep(n, s) :- r(n), text(s).")
	a.write("tarski.toml", `
mappers = [{ kind = "one", relation = "r", columns = { n = "n" } }, { kind = "text", relation = "text", columns = { s = "s" } }]
capabilities.intents."intent.keep" = { capability = "blob.put", identity_keys = ["n"] }`)
	a.write("in.jsonl", observation("text", fields{"s": strings.Repeat("x", 8*kib)})+numbered(fmt.Sprintf(`{"kind":"one","payload":{"n":%d%%06d}}`, 1+len(a.ran)), "\n", n))
	return []string{"append", "in.jsonl"}
}

var storedLimits = []limit{
	{name: "blob", under: 16 << 30, over: 1 << 40, code: "blob.too_large", large: true, seconds: 300, try: func(a *app, n int) []string {
		a.write("zeros", "")
		must(a.t, os.Truncate(filepath.Join(a.dir, "zeros"), int64(n)))
		return []string{"blobs", "put", "zeros"}
	}},
	{name: "frame", under: 30_000, over: 60_000, code: "store.write.too_large", large: true, memory: 4096, seconds: 60, try: admitting},
	{name: "copy", under: 3, over: 4, code: "lineage.too_large", large: true, memory: 4096, seconds: 60, try: func(a *app, n int) []string {
		for range n {
			a.run(fine, admitting(a, 10_000)...)
		}
		return []string{"lineage", "fork", "main", "copy"}
	}},
	{name: "workflow output", under: 256*mib - kib, over: 400 * mib, code: "the limit is 256", large: true, memory: 4096, seconds: 60, try: running("gives", 4096)},
	{name: "step output", under: 256*mib - kib, over: 400 * mib, code: "the limit is 256", large: true, try: running("steps", 4096)},
	{name: "state value", under: mib - kib, over: 8 * mib, code: "state.value.too_large", large: true, try: running("saves", 384)},
	{name: "state key", under: 512, over: mib, code: "state.key.invalid", large: true, try: running("names", 384)},
}
