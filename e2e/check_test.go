//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckPassesAWholeAppAndAManifestWithNoRulesAndTouchesNoStore(t *testing.T) {
	t.Parallel()
	for name, warnings := range map[string][]string{"refunds": nil, "calendar": {"binding.intent.undeclared"}} {
		a := emptyFolder(t)
		must(t, os.CopyFS(a.dir, os.DirFS(filepath.Join("..", "internal", "app", "testdata", name))))
		if summary := a.run(fine, "check").says(warnings...).stdout.String(); strings.Count(summary, "\n") != 1 {
			t.Errorf("%s: the summary is not one line: %q", name, summary)
		}
		report := a.rows("check")[0]
		same(t, []string{report.at("ok")}, "true")
		same(t, pick(report.list("warnings"), "code"), warnings...)
		if _, err := os.Stat(filepath.Join(a.dir, ".tarski")); err == nil {
			t.Errorf("%s: check made .tarski", name)
		}
	}
}

func TestCheckReportsEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	a := emptyFolder(t)
	a.run(badInput, "check").says("app.missing", "tarski init")
	a.write("tarski.toml", "\napp_idd = \"x\"\n")
	a.write("ontology/a.dh", `relation order(id: text)
relation open(id: text)
relation shut(id: text)
rule open(id) :- ordr(id).
rule shut(id) :- not order(id).
`)
	a.run(badInput, "check").says("tarski.toml:2:1", `"app_id"`, "ontology/a.dh:4:18", `"order"`, "3 errors")
	report := decodeLines(t, a.run(badInput, "check", "--json").stdout.String())[0]
	same(t, []string{report.at("ok")}, "false")
	same(t, pick(report.list("errors"), "position.file position.line code"),
		"tarski.toml 2 manifest.key.unknown", "ontology/a.dh 4 rules.relation.unknown", "ontology/a.dh 5 rules.variable.unsafe")
}
