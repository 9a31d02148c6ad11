package fuzz

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/blob"
	secrets "github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/surface/mcp"
)

func clientOf(handler http.Handler) *client.Client {
	return &client.Client{Find: func(context.Context) (client.Target, error) {
		return client.Target{Handler: handler, Token: token}, nil
	}}
}

// Standard output has only JSON-RPC answers, one a line, and no line of input keeps the next from being answered.
func FuzzMCPStdio(f *testing.F) {
	f.Add("\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}` + "\r\n\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"tarski_facts","arguments":{"relation":"patient"}}}`)
	f.Add(`{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}` + "\n" +
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	f.Add("[]\n{\"id\":3,\n" + `{"jsonrpc":"2.0","id":4,"result":{}}` + "\n{}")
	const last = `"the last request"`
	f.Fuzz(func(t *testing.T, input string) {
		if strings.HasPrefix(input, "\xff\xfe") || strings.HasPrefix(input, "\xfe\xff") {
			t.Skip("the last request would have to be in UTF-16 too")
		}
		s := busySite(t)
		var out strings.Builder
		in := strings.NewReader(input + "\n" + `{"jsonrpc":"2.0","method":"ping","id":` + last + "}")
		must(0, mcp.Relay(t.Context(), in, &out, func(ctx context.Context, header http.Header, message []byte) (*http.Response, error) {
			return clientOf(s.handler).Relay(ctx, mcp.Path, client.Query{"lineage": "ward", "wait": "10ms"}, header, message)
		}))
		hides(t, out.String(), input)
		answered := false
		for line := range strings.Lines(out.String()) {
			answer := gjson.Parse(line)
			if !json.Valid([]byte(line)) || answer.Get("jsonrpc").Str != "2.0" || answer.Get("error.data.code").Str == "internal" ||
				answer.Get("result").Exists() == answer.Get("error").Exists() && !answer.Get("method").Exists() {
				t.Fatalf("it printed %q", line)
			}
			answered = answered || answer.Get("id").Raw == last
		}
		if !answered {
			t.Fatalf("the last request has no answer in %s", &out)
		}
	})
}

// The client takes a list for whole only if it has its last line.
func FuzzListAnswer(f *testing.F) {
	f.Add(true, `{"head":7,"rows":[`+"\n"+`{"n":1},`+"\n"+`{"n":2}`+"\n]}\n")
	f.Add(true, `{"rows":[`+"\n"+`],"problem":{"code":"store.corrupt","detail":"d","position":{"line":1}}}`+"\n")
	f.Add(false, `{"status":404,"code":"lineage.unknown","detail":"d"}`)
	f.Fuzz(func(t *testing.T, ok bool, answer string) {
		list, err := clientOf(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if !ok {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, answer)
		})).List(t.Context(), "/", nil, new(api.Facts))
		if err == nil {
			defer list.Close()
			err = list.Each(func([]byte) error { return nil })
		}
		if err != nil && err.Error() == "" || err == nil && (!ok || !strings.Contains(answer, "\n]")) {
			t.Fatalf("the error is %v", err)
		}
	})
}

// A blob's ref reads back as itself. A credential's that is refused may be the secret, and is not quoted.
func FuzzRefs(f *testing.F) {
	for _, text := range []string{" SHA256:" + strings.Repeat("aB", 32), "KEY_${tenant}", "file:a/../${tenant}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := blob.ParseRef(text); err != nil {
			coded(t, err)
		} else if !strings.EqualFold(ref.String(), strings.TrimSpace(text)) {
			t.Fatalf("it was read as %s", ref)
		}
		if _, err := secrets.ParseRef(text + credential); err != nil {
			hides(t, err.Error(), "")
		}
	})
}
