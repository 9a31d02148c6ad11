package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhyAndWhyNotCommands(t *testing.T) {
	withAndWithoutAServer(t, func(a *archive, _ func()) {
		a.run(0, "why intent.remind(a,_)", "rule at ontology/a.dh:3:1", `asked("a", 50)  -- asked at head 2`, "it is due at")
		a.run(0, "why intent.remind(a,_) --json", `"holds":true`, `"evidence":[{"node":1,"head":2,"kind":"asked"`)
		a.run(0, "why asked(b,5) --at 2", "does not hold")
		a.run(0, "why-not intent.remind(b,_)", "cents > 10", "5 > 10")
		a.run(2, "why asekd", `did you mean "asked"`)
		a.run(2, "why eff_none", "effect.not_found")
		var effect struct{ ID string }
		if err := json.Unmarshal([]byte(a.run(0, "effects list --json")), &effect); err != nil {
			a.Fatal(err)
		}
		a.run(0, "effects cancel --reason withdrawn "+effect.ID)
		a.run(0, "why "+effect.ID, "admitted at head 3", "50 > 10", `because "withdrawn"`, "failed: cancelled")
	})
}

func TestPlanSaysWhatActivationThenDoes(t *testing.T) {
	withAndWithoutAServer(t, func(a *archive, stop func()) {
		log := a.run(0, "log --json")
		a.run(0, "plan", "no changes")
		a.edit("ontology/a.dh", "after: text", "after: text, extra: int")
		a.edit("ontology/a.dh", `"7d"`, `"7d", 1`)
		a.run(2, "plan", "program.intent.changed", "intent.remind_v2")
		a.run(2, "plan --json", `"refusals":[{`)
		a.edit("ontology/a.dh", "intent.remind", "intent.remind_v2")
		a.edit("tarski.toml", "intent.remind", "intent.remind_v2")
		planned := a.run(0, "plan", "1 intent would be admitted (blocked program.backfill)", "1 open effect would no longer be derived")
		if strings.Contains(planned, "app.differs") {
			a.Error(planned)
		}
		stop()
		if a.run(0, "log --json") != log {
			a.Error("planning wrote to the log")
		}
		a.run(3, "run")
		var blocked struct{ ID string }
		if err := json.Unmarshal([]byte(a.run(0, "effects list --json --code program.backfill")), &blocked); err != nil || !strings.Contains(planned, blocked.ID) {
			a.Errorf("%s is not in the plan: %v\n%s", blocked.ID, err, planned)
		}
		a.run(0, "replay", "1 of 1 lineage replayed clean", "2 admissions")
	})
}

func TestLineageCommands(t *testing.T) {
	withAndWithoutAServer(t, func(a *archive, _ func()) {
		a.run(0, "lineage fork main try --at 2", "ends at head 3")
		a.run(2, "lineage fork main try", "lineage.exists")
		a.run(0, "lineage export main @main.out")
		a.run(2, "lineage export try @main.out", "file.exists")
		a.run(2, "lineage export absent @absent.out", "lineage.not_found")
		if _, err := os.Stat(a.path("absent.out")); err == nil {
			a.Error("a failed export left a file")
		}
		a.run(2, "lineage import @main.out", "lineage.exists")
		a.run(0, "lineage import @main.out copy --json", `"detached":true`)
		a.stdin = a.run(0, "lineage export --lineage try")
		a.run(0, "lineage import - --lineage piped", "imported piped")
		a.edit("main.out", `{"end":true}`, "")
		a.run(2, "lineage import @main.out cut", "main.out:4: lineage.import.invalid", "cut short")
		a.run(0, "lineage list --prefix p", "piped", "never dispatches")
		a.run(0, "replay", "4 of 4 lineages")
		if a.run(0, "log --json --lineage copy") != a.run(0, "log --json") {
			a.Error("the import's records differ")
		}
	})
}

func TestReplayAndExportFailOnAChangedStoreFile(t *testing.T) {
	a := newArchive(t)
	a.run(0, "append @fixtures/week.jsonl")
	a.stdin = `{"kind":"asked","payload":{"order":"z","cents":70}}`
	a.run(0, "append - --lineage early")
	a.edit(".tarski/store.db", `"cents":70`, `"cents":99`)
	a.run(1, "replay", `lineage "early", head 1`, "store.corrupt", "1 of 2 lineages")
	a.run(1, "replay --json", `{"lineage":"early","ok":false`, `{"lineage":"main","ok":true`)
	a.run(0, "replay --lineage main")
	a.run(1, "lineage export early @early.out", "store.corrupt")
}

func TestVerifyCommand(t *testing.T) {
	a := newArchive(t)
	a.run(1, "verify", "FAIL week", "fixture.expected.missing")
	a.run(0, "verify --update", "updated week")
	a.run(0, "verify @fixtures/week.jsonl", "1 of 1 fixture passed")
	a.edit("ontology/a.dh", "> 10", "< 10")
	a.run(1, "verify", `- missing    {"order":"a","after":"7d"}`, `+ unexpected {"intent":"intent.remind","identity":{"order":"b"`)
	a.run(1, "verify --json", `"passed":false`, `"kind":"missing"`)
	a.run(2, "verify weak", `did you mean "week"`)
	a.edit("fixtures/week.jsonl", `"payload"`, `"paylaod"`)
	a.run(2, "verify", "fixtures/week.jsonl:1:17", `did you mean "payload"`)
	if _, err := os.Stat(a.path(".tarski")); err == nil {
		t.Error("verify made a store")
	}
}

func TestRunAndAppendSayThatAForkNeverDispatches(t *testing.T) {
	s := newShop(t)
	const order = `{"kind":"order.placed","payload":{"order":"a","cents":5}}`
	s.want(t, 0, order, "run", "-")
	export := filepath.Join(t.TempDir(), "main.export")
	s.want(t, 0, "", "lineage", "export", "main", export)
	// The first session of another store has the number of the one that sent it.
	s = newShop(t)
	s.want(t, 0, "", "lineage", "import", export, "copy")
	for _, command := range [][]string{{"run"}, {"append", "-"}} {
		if out := s.want(t, 0, order, append(command, "--lineage", "copy")...); !strings.Contains(out, "never dispatches") || strings.Contains(out, "succeeded") {
			t.Error(out)
		}
	}
}
