package tarski_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
)

func TestALargeOutputIsClaimedAndAMissingBlobOnlyStallsItsRun(t *testing.T) {
	var made atomic.Int32
	large := strings.Repeat("report ", 50_000)
	report := tarski.NewTool("report", func(context.Context, struct{}) (string, error) { made.Add(1); return large, nil }, tarski.Declaration{})
	resume := tarski.NewSignal[bool]("resume")
	review := tarski.NewWorkflow("review", func(f *tarski.Flow, _ struct{}) (bool, error) {
		text, err := report.Execute(f, "report", struct{}{})
		if err == nil {
			_, err = resume.Next(f).Get()
		}
		return text == large, err
	})
	store := filepath.Join(t.TempDir(), "store.db")
	config := tarski.Config{Store: store, Register: []tarski.Definition{report, review, tarski.Digest(report, func(s string) any { return len(s) })}}
	rt := open(t, config)
	if err := review.Start(t.Context(), rt, "r", struct{}{}); err != nil || rt.Idle(t.Context()) != nil {
		t.Fatal(err)
	}
	if log := askAPI(t, rt, "/v1/lineages/r/log", ""); len(log) > 10_000 || !strings.Contains(log, `"size":350002,"digest":350000}`) {
		t.Fatalf("got %.3000s", log)
	}
	before := storeBytes(t, store)
	if out, err := report.InvokeTransient(t.Context(), rt, struct{}{}); out != large || !bytes.Equal(before, storeBytes(t, store)) {
		t.Fatalf("the ambient call lost its output or left a trace: %v", err)
	}
	must(t, rt.Close())
	db, err := sql.Open("sqlite", store)
	if err == nil {
		_, err = db.ExecContext(t.Context(), `DELETE FROM chunks`)
	}
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}

	rt = open(t, config)
	must(t, resume.Send(t.Context(), rt, "r", "", true))
	if run := askAPI(t, rt, "/v1/runs/r", ""); !strings.Contains(run, `"state":"stalled"`) || !strings.Contains(run, "claim.unavailable") {
		t.Fatalf("got %s", run)
	}
	if put := askAPI(t, rt, "/v1/blobs", `"`+large+`"`); !strings.Contains(put, "sha256:") || rt.Close() != nil {
		t.Fatal(put)
	}
	if whole, err := review.Run(t.Context(), open(t, config), "r", struct{}{}); !whole || err != nil || made.Load() != 2 {
		t.Fatalf("got %v, %v, after %d calls", whole, err, made.Load())
	}
}

func TestOnlyARealClaimIsRedeemed(t *testing.T) {
	echo := tarski.NewTool("echo", identity[json.RawMessage], tarski.Declaration{})
	panics := tarski.Digest(echo, func(json.RawMessage) any { panic("no digest") })
	lookalike := `{"claim":{"ref":"sha256:` + strings.Repeat("0", 64) + `","size":1}}`
	for above, claimed := range map[int]bool{-1: false, 0: false, 10: true} {
		rt := open(t, tarski.Config{Store: tarski.InMemory, Register: []tarski.Definition{echo, panics, tarski.ClaimCheck{Above: above}}})
		if out, err := echo.Call(t.Context(), rt, "main", "", []byte(lookalike)); string(out) != lookalike {
			t.Errorf("above %d: got %s, %v", above, out, err)
		}
		if log := askAPI(t, rt, "/v1/lineages/main/log", ""); strings.Contains(log, "digest_error") != claimed {
			t.Errorf("above %d: got %s", above, log)
		}
	}
}

func TestAMapperSeesAnOutputOfAnySize(t *testing.T) {
	app := apptest.Folder(t, map[string]string{
		"ontology/a.dh": "relation intent.echo(text: text)\nrelation echoed(text: text)\n" + `rule intent.echo("longer than ten bytes").`,
		"tarski.toml": `mappers = [{ kind = "effect.result", relation = "echoed", columns = { text = "output.text" } }]
capabilities.intents."intent.echo" = { capability = "tool.call", tool = "echo" }`,
	})
	rt := open(t, tarski.Config{App: app, Register: []tarski.Definition{tarski.NewTool("echo", identity[json.RawMessage], tarski.Declaration{}), tarski.ClaimCheck{Above: 10}}})
	if _, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "begin"}); err != nil || rt.Idle(t.Context()) != nil {
		t.Fatal(err)
	}
	if rows, err := rt.Facts(t.Context(), "main", "echoed"); len(rows) != 1 {
		t.Fatalf("got %v, %v", rows, err)
	}
}
