package tarski_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski"
)

// The backup is opened as it is, with no restore command.
func TestARunThatFinishedAfterABackupRepeatsNoStep(t *testing.T) {
	t.Parallel()
	var tr trace
	tool := tr.tool()
	child := sequence(tool, "c")
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, _ string) (string, error) {
		if _, err := tool.Execute(f, "first", "first"); err != nil {
			return "", err
		}
		if _, err := proceed.Next(f).Get(); err != nil {
			return "", err
		}
		for _, word := range []string{"a", "b"} {
			if _, err := tool.Execute(f, word, word); err != nil {
				return "", err
			}
		}
		return child.Execute(f, "child", "")
	})
	store := newDeploys(t)
	rt := store.of(tool, child, parent)
	must(t, parent.Start(t.Context(), rt, "run", ""))
	must(t, rt.Idle(t.Context()))
	backup := askAPI(t, rt, "/v1/backup", "")
	must(t, proceed.Send(t.Context(), rt, "run", "go", "go"))
	must(t, rt.Idle(t.Context()))
	tr.expect(t, "first a b c")
	if answer := askAPI(t, rt, "/v1/restore", backup); !strings.Contains(answer, "restore.unsupported") {
		t.Errorf("an embedded runtime answered a restore with %s", answer)
	}

	store.path = filepath.Join(t.TempDir(), "backup.db")
	must(t, os.WriteFile(store.path, []byte(backup), 0o600))
	rt = store.of(tool, child, parent)
	askAPI(t, rt, "/v1/restore/end", "{}")
	must(t, proceed.Send(t.Context(), rt, "run", "go", "go"))
	for _, word := range []string{"a", "b", "c"} {
		must(t, rt.Idle(t.Context()))
		var page struct {
			Effects []struct {
				Attempt string `json:"attempt_id"`
				Request string
			}
		}
		must(t, json.Unmarshal([]byte(askAPI(t, rt, "/v1/effects?state=blocked&code=store.restored", "")), &page))
		if len(page.Effects) != 1 || page.Effects[0].Request != word {
			t.Fatalf("blocked: %+v, want %s", page.Effects, word)
		}
		askAPI(t, rt, "/v1/reconcile/"+page.Effects[0].Attempt+"/resolve", `{"outcome":"succeeded","result":"`+word+`"}`)
	}
	if out, err := parent.Result(t.Context(), rt, "run"); out != " c" || err != nil {
		t.Errorf("the run gave %q, %v", out, err)
	}
	tr.expect(t, "first a b c")
	if replayed := askAPI(t, rt, "/v1/replay", ""); strings.Contains(replayed, `"ok":false`) || !strings.Contains(replayed, `"ok":true`) {
		t.Error(replayed)
	}
}
