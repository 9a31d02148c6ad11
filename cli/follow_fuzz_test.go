package cli_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/cli"
)

// A follower stops at the event that ends its stream, if not before, and no event reaches the terminal as a control sequence.
func FuzzEventStream(f *testing.F) {
	f.Add(false, "event: record\r\nid: 1\r\n"+`data: {"head":1,"time":5,"kind":"k\u001b[2J","payload":{"a":1},"detail":"d"}`+"\r\n\r\n: live\n\n")
	f.Add(true, "event: snapshot\nid: 1-a\n"+`data: {"head":1,"columns":[{"name":"n","type":"int"}],"rows":[{"n":1}]}`+"\n\n: live\n\n"+
		"event: change\nid: 2-a\n"+`data: {"head":2,"removed":[{"n":1}],"added":[{"n":"\u001b"}]}`+"\n\n")
	f.Add(true, "event: change\n"+`data: {"head":2,"added":[{"n":1}]}`+"\n\n")
	var next atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if events := next.Swap(nil); events != nil {
			_, _ = io.WriteString(w, *events)
		}
		_, _ = io.WriteString(w, "\n\nevent: end\n"+`data: {"status":404,"code":"lineage.deleted","detail":"d"}`+"\n\n")
	}))
	f.Cleanup(server.Close)
	env := map[string]string{"TARSKI_TOKEN": "a-token-for-a-stand-in-server"}
	f.Fuzz(func(t *testing.T, facts bool, events string) {
		next.Store(&events)
		args := []string{"log"}
		if facts {
			args = []string{"facts", "r"}
		}
		var out strings.Builder
		status := cli.Run(t.Context(), cli.Process{
			Args: append(args, "--follow", "--server", server.URL), Stdout: &out, Stderr: &out, Getenv: func(name string) string { return env[name] },
		})
		if status == 0 || next.Load() != nil || strings.ContainsAny(out.String(), "\x1b\r") {
			t.Fatalf("it exited %d, and printed %q", status, &out)
		}
	})
}
