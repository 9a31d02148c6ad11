package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

const observationKind = "message.submitted"

//go:embed app
var appFiles embed.FS

// writeApp makes a new folder under parent that holds the app, set to post to sinkURL.
func writeApp(parent, sinkURL string) (string, error) {
	folder, err := os.MkdirTemp(parent, "tarski-")
	if err != nil {
		return "", err
	}
	app, _ := fs.Sub(appFiles, "app")              // it is embedded
	manifest, _ := fs.ReadFile(app, "tarski.toml") // and so is this
	if err = os.CopyFS(folder, app); err == nil {
		manifest = bytes.Replace(manifest, []byte("http://127.0.0.1:1"), []byte(sinkURL), 1)
		err = os.WriteFile(filepath.Join(folder, "tarski.toml"), manifest, 0o600)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
}

// tarskiCase is one way to use Tarski. Every setting is the default.
type tarskiCase struct {
	parent string
	// lineages is how many the operations are spread over, or 0 for a new one each.
	lineages int
	// httpCallers is how many callers append through the HTTP API, or 0 if they call Append.
	httpCallers int
}

type tarskiContender struct {
	tarskiCase
	folder  string
	runtime *tarski.Runtime

	api    *httptest.Server
	client *http.Client
	token  string
}

func (c tarskiCase) start(ctx context.Context, sinkURL string, _ int) (measure.Contender, error) {
	folder, err := writeApp(c.parent, sinkURL)
	if err != nil {
		return nil, err
	}
	runtime, err := tarski.Open(ctx, tarski.Config{App: folder, Store: filepath.Join(folder, "store.db")})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	t := &tarskiContender{tarskiCase: c, folder: folder, runtime: runtime}
	if c.httpCallers > 0 {
		t.token, t.client = rand.Text(), sink.Client(c.httpCallers)
		t.api = httptest.NewServer(runtime.Handler(t.token))
	}
	return t, nil
}

func (t *tarskiContender) lineage(n int) string {
	if t.lineages > 0 {
		n %= t.lineages
	}
	return "order-" + strconv.Itoa(n)
}

func (t *tarskiContender) Submit(ctx context.Context, n int) error {
	if t.api == nil {
		_, err := t.runtime.Append(ctx, t.lineage(n), tarski.Observation{Kind: observationKind, Payload: sink.NewMessage(n)})
		return err
	}
	return sink.Post(ctx, t.client, t.api.URL+"/v1/lineages/"+t.lineage(n)+"/observations", t.token, struct {
		Kind    string       `json:"kind"`
		Payload sink.Message `json:"payload"`
	}{observationKind, sink.NewMessage(n)})
}

func (t *tarskiContender) Drain(ctx context.Context, _ int) error { return t.runtime.Idle(ctx) }

// Verify requires that each lineage has the sink's receipt for each of its operations as a fact, and no others.
func (t *tarskiContender) Verify(ctx context.Context, total int) error {
	expected := map[string]map[any]any{}
	for n := range total {
		lineage, id := t.lineage(n), sink.NewMessage(n).ID
		if expected[lineage] == nil {
			expected[lineage] = map[any]any{}
		}
		expected[lineage][id] = sink.Receipt(id)
	}
	for lineage, receipts := range expected {
		rows, err := t.runtime.Facts(ctx, lineage, "delivered")
		if err != nil {
			return err
		}
		for _, row := range rows {
			if receipt, ok := receipts[row["id"]]; !ok || receipt != row["receipt"] {
				return fmt.Errorf("lineage %s has the wrong fact %v", lineage, row)
			}
			delete(receipts, row["id"])
		}
		if len(receipts) > 0 {
			return fmt.Errorf("lineage %s lacks %d receipts", lineage, len(receipts))
		}
	}
	return nil
}

func (t *tarskiContender) Close() error {
	if t.api != nil {
		t.api.Close()
	}
	return errors.Join(t.runtime.Close(), os.RemoveAll(t.folder))
}
