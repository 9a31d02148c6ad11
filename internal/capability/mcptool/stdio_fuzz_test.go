package mcptool

import (
	"bufio"
	"log/slog"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/effect"
)

// Whatever a server prints, a call ends with its own answer or an unknown outcome, and the secret is shown nowhere.
func FuzzServerOutput(f *testing.F) {
	// No escape ends in its first letter, so the log cannot spell it from a line that lacks it.
	const secret = "secret-canary-0123456789"
	f.Add("starting with " + secret + "\n" + `{"jsonrpc":"2.0","id":1,"result":{"text":"` + secret + `"}}`)
	f.Add(`{"level":"info"}` + "\r\n" + `{"jsonrpc":"2.0","id":2,"result":{}}` + "\n" + `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n" + `{"jsonrpc":"2.0","id":1,"res`)
	ref, _ := credential.ParseRef("KEY")
	id, _ := jsonrpc.MakeID(1.0)
	f.Fuzz(func(t *testing.T, output string) {
		var shown strings.Builder
		r := New(map[string]*Resource{"s": {Name: "s", Secrets: map[string]credential.Ref{"KEY": ref}}},
			Env{Getenv: func(string) string { return secret }, Log: slog.New(slog.NewTextHandler(&shown, nil))}).remotes["s"]
		env, err := r.environment()
		if err != nil {
			t.Fatal(err)
		}
		call := &tap{}
		p := &process{remote: r, env: env, cmd: &exec.Cmd{}, lines: bufio.NewScanner(strings.NewReader(output)), exited: make(chan struct{}), waiting: map[jsonrpc.ID]*tap{id: call}}
		for close(p.exited); err == nil; {
			_, err = p.Read(t.Context())
		}
		switch {
		case call.answer == nil:
			if call.failed == nil || call.failed.Outcome != effect.Unknown || call.failed.Code == "" {
				t.Fatalf("with no answer, the call ended as %+v", call.failed)
			}
		case call.answer.ID != id:
			t.Fatalf("the call got the answer to %v", call.answer.ID)
		case call.answer.Error != nil:
			shown.WriteString(call.rejection().Detail)
		default:
			shown.Write(call.answer.Result)
		}
		if strings.Contains(shown.String(), secret) {
			t.Fatalf("the secret is in %s", &shown)
		}
	})
}
