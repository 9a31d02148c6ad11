package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski"
)

func TestLookingLeavesNoTraceAndDriftIsRepairedOnTheRecord(t *testing.T) {
	var mu sync.Mutex
	held, methods := []byte(`{"count":5}`), ""
	warehouse := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if methods += " " + r.Method; r.Method == http.MethodPut {
			held, _ = io.ReadAll(r.Body)
		}
		_, _ = w.Write(held)
	}))
	defer warehouse.Close()

	dir := t.TempDir()
	manifest, err := os.ReadFile("tarski.toml")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "tarski.toml"), bytes.Replace(manifest, []byte("http://127.0.0.1:8789"), []byte(warehouse.URL), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	store := filepath.Join(dir, "store.db")
	rt, err := tarski.Open(t.Context(), tarski.Config{App: dir, Store: store, Register: []tarski.Definition{repair}})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	onDisk := func() []byte {
		db, _ := os.ReadFile(store)
		wal, _ := os.ReadFile(store + "-wal")
		return append(db, wal...)
	}

	for _, c := range []struct {
		count            int
		verdict, methods string
		recorded         bool
	}{
		{5, "no drift", "GET", false},
		{7, "repaired: 5 is now 7", "GET GET PUT", true},
		{7, "no drift", "GET", false},
	} {
		before := onDisk()
		verdict, err := audit(t.Context(), rt, stock{"widget", c.count})
		mu.Lock()
		if recorded := !bytes.Equal(before, onDisk()); verdict != c.verdict || strings.TrimSpace(methods) != c.methods || recorded != c.recorded {
			t.Errorf("%+v: %q, %v, after%s; recorded: %v", c, verdict, err, methods, recorded)
		}
		methods = ""
		mu.Unlock()
	}
}
