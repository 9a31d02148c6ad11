package tarski_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski"
)

func TestZeroConfigStoresUnderTheWorkingDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	note := tarski.Observation{Kind: "note", ID: "n-1"}
	rt := open(t, tarski.Config{})
	first, err := rt.Append(t.Context(), "main", note)
	if err != nil || !first.Unmapped || first.Duplicate {
		t.Fatalf("first append: %+v, %v", first, err)
	}
	if _, err := tarski.Open(t.Context(), tarski.Config{}); tarski.ErrorCode(err) != "store.locked" {
		t.Errorf("a second Open: %v", err)
	}
	must(t, rt.Close())
	if _, err := rt.Append(t.Context(), "main", note); tarski.ErrorCode(err) != "runtime.closed" {
		t.Errorf("an append after Close: %v", err)
	}
	if _, err := os.Stat(filepath.Join(".tarski", "store.db")); err != nil {
		t.Error(err)
	}
	again, err := open(t, tarski.Config{}).Append(t.Context(), "main", note)
	if err != nil || !again.Duplicate || again.Head != first.Head {
		t.Errorf("after reopening: %+v, %v", again, err)
	}
}

func TestRefusedAppendsStoreNothing(t *testing.T) {
	dir := writeApp("http://127.0.0.1:1")
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	rt := open(t, tarski.Config{App: dir})
	for _, c := range []struct {
		code, lineage string
		observation   tarski.Observation
	}{
		{"observation.invalid", "main", tarski.Observation{}},
		{"observation.invalid", "main", tarski.Observation{Kind: "k", Payload: make(chan int)}},
		{"observation.invalid", "main", tarski.Observation{Kind: "k", Payload: json.RawMessage(`{`)}},
		{"observation.kind.reserved", "main", tarski.Observation{Kind: "effect.result"}},
		{"mapper.field.missing", "main", tarski.Observation{Kind: "user.joined", Payload: struct{}{}}},
		{"mapper.field.type", "main", tarski.Observation{Kind: "user.joined", Payload: map[string]int{"email": 1}}},
		{"lineage.name.invalid", "a/b", tarski.Observation{Kind: "k"}},
		{"lineage.name.invalid", "_system", tarski.Observation{Kind: "k"}},
	} {
		if _, err := rt.Append(t.Context(), c.lineage, c.observation); tarski.ErrorCode(err) != c.code {
			t.Errorf("%+v: got %v, want %s", c.observation, err, c.code)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rt.Append(ended, "main", tarski.Observation{Kind: "k"}); err == nil {
		t.Error("an append with an ended context was taken")
	}
	// Head 1 is the activation of the program.
	if got, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "k"}); err != nil || got.Head != 2 {
		t.Errorf("the first good append: %+v, %v", got, err)
	}
}
