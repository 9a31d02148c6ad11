package httpfetch_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

func variables(pairs map[string]string) httpfetch.Env {
	return httpfetch.Env{Getenv: func(name string) string { return pairs[name] }}
}

func TestACredentialIsSentInItsHeader(t *testing.T) {
	for _, c := range []struct{ setting, secret, header, want string }{
		{"", "sk-123456", "Authorization", "Bearer sk-123456"},
		{"", "Basic bWU6cGFzcw==", "Authorization", "Basic bWU6cGFzcw=="},
		{`credential_header = "X-API-Key"`, "sk-123456", "X-Api-Key", "sk-123456"},
	} {
		seen := make(chan string, 1)
		p := serve(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get(c.header) })
		a := newApp(t, local(p.URL)+"credential_ref = \"KEY_${tenant}\"\n"+c.setting, get, variables(map[string]string{"KEY_acme": c.secret}))
		expect(t, a.send(""), effect.Done, "")
		if got := <-seen; got != c.want {
			t.Errorf("%s: got %q, want %q", c.header, got, c.want)
		}
	}
}

func TestAMissingCredentialOpensNothing(t *testing.T) {
	n := &network{answers: "93.184.216.34"}
	env := n.env()
	env.Getenv = func(string) string { return "" }
	a := newApp(t, example+"\ncredential_ref = \"API_KEY\"", get, env)
	if gate := a.Gate("api", "acme"); gate.Code != "http.credential.unresolved" || !strings.Contains(gate.Detail, "API_KEY") {
		t.Errorf("gate: %+v", gate)
	}
	expect(t, a.send(""), effect.NotTaken, "http.credential.unresolved")
	if n.dialled != nil {
		t.Errorf("dialled %v", n.dialled)
	}
}

func TestRotatingARejectedCredentialChangesOnlyItsStamp(t *testing.T) {
	p := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer new-secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	dir := t.TempDir()
	write(t, filepath.Join(dir, "key"), "old-secret\n")
	a := newApp(t, local(p.URL)+`credential_ref = "file:key"`, post, httpfetch.Env{Dir: dir})
	rejected := a.send("x")
	expect(t, rejected, effect.Refused, "http.credential.rejected")
	if gate := a.Gate("api", "acme"); gate != (effect.Gate{Stamp: rejected.Rejected}) {
		t.Errorf("gate %+v, rejected %q", gate, rejected.Rejected)
	}

	write(t, filepath.Join(dir, "key"), "new-secret\n")
	if a.Gate("api", "acme").Stamp == rejected.Rejected {
		t.Error("the stamp did not change")
	}
	done := a.send("x")
	expect(t, done, effect.Done, "")
	if field(done, "request") != field(rejected, "request") {
		t.Errorf("the request changed: %s", done.Receipt)
	}
}

func TestAnEchoedCredentialIsInNoResult(t *testing.T) {
	const secret = `canary/7f3a+9c"51&e0`
	quoted, _ := json.Marshal(secret)
	encoded := base64.StdEncoding.EncodeToString([]byte("Bearer " + secret))
	echoes := strings.Join([]string{secret, string(quoted), url.QueryEscape(secret), encoded}, " ")
	for name, raw := range map[string]string{
		"success":     reply(200, "X-Echo: "+echoes+"\r\n", echoes),
		"refusal":     reply(401, "X-Echo: "+echoes+"\r\n", echoes),
		"status line": "HTTP/1.1 500 " + echoes + "\r\n\r\n",
		"not HTTP":    echoes + "\r\n\r\n",
		"bad header":  "HTTP/1.1 200 OK\r\n" + echoes + "\r\n\r\n",
		"bad length":  "HTTP/1.1 200 OK\r\nContent-Length: " + echoes + "\r\n\r\n",
		"bad trailer": "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + echoes + "\r\n\r\n",
		"cut":         "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + echoes,
	} {
		t.Run(name, func(t *testing.T) {
			url := serveRaw(t, func(c net.Conn, in *bufio.Reader) { answer(c, in, raw) })
			a := newApp(t, local(url)+`credential_ref = "KEY"`, post, variables(map[string]string{"KEY": secret}))
			got := a.send("x")
			all := fmt.Sprintf("%s %s %s %v", got.Receipt, got.Detail, got.Rejected, a.Gate("api", "acme"))
			if strings.Contains(all, "7f3a") || strings.Contains(all, encoded[12:24]) {
				t.Errorf("leaked in %s", all)
			}
			if strings.Contains(raw, "X-Echo") && strings.Count(all, "[redacted]") != 8 {
				t.Errorf("want each echo marked in %s", all)
			}
		})
	}
}

func TestACredentialEchoedAsAHeaderNameIsDropped(t *testing.T) {
	url := serveRaw(t, func(c net.Conn, in *bufio.Reader) { answer(c, in, reply(200, "X-Canary-7F3A: 1\r\n", "")) })
	got := newApp(t, local(url)+`credential_ref = "KEY"`, get, variables(map[string]string{"KEY": "Canary-7F3A"})).send("")
	if field(got, "response.headers") != `{"content-length":"0"}` {
		t.Errorf("receipt: %s", got.Receipt)
	}
}
