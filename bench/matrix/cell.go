package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/everything"
	"github.com/tarski/tarski/bench/internal/sink"
)

// bench is a runtime with default settings on an empty store, and one way to reach it.
type bench struct {
	way
	runtime *tarski.Runtime
	// direct is the way for what is not timed.
	direct  way
	callers int
}

// cell times one feature through one interface at size n.
func (o *options) cell(ctx context.Context, f feature, wayName string, n int, tools string) (took time.Duration, err error) {
	folder, err := os.MkdirTemp(o.Folder, "tarski-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	provider, model := sink.Start(n*f.posts), httptest.NewServer(http.HandlerFunc(complete))
	defer provider.Close()
	defer model.Close()

	var settings string
	if wayName == mcpServer {
		settings = mcpTools
	}
	if err := everything.Write(folder, provider.URL, model.URL, settings); err != nil {
		return 0, err
	}
	code := everything.NewCode(provider.URL)
	rt, err := tarski.Open(ctx, tarski.Config{App: folder, Register: code.Definitions()})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	token := rand.Text()
	server := httptest.NewServer(rt.Handler(token))
	defer server.Close()

	api := overHTTP{server.URL, token, sink.Client(o.callers), o.callers}
	b := bench{runtime: rt, direct: inGo{rt, code, o.callers}, callers: o.callers, way: map[string]way{
		goAPI: inGo{rt, code, o.callers}, httpAPI: api, mcpServer: overMCP{api}, commandLine: byCommand{tools, server.URL, token},
	}[wayName]}
	timed, err := f.prepare(ctx, b, n)
	if err != nil {
		return 0, err
	}
	runtime.GC()
	began := time.Now()
	if err := timed(); err != nil {
		return 0, err
	}
	took = time.Since(began)
	if f.check != nil {
		err = f.check(ctx, b, n)
	}
	return took, errors.Join(err, provider.Verify())
}

// complete is a model behind the Chat Completions API, as slow as the sink.
func complete(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(sink.Delay)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"model":"stand-in","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Yes."}}],`+
		`"usage":{"prompt_tokens":4,"completion_tokens":1,"total_tokens":5}}`) // a caller that misses it fails its own check
}
