//go:build unix

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
)

// The canary has signs that each encoding spells differently, round a core that only base64 changes.
const (
	canaryCore = "CanaryQ7xZ41mKp09TvB"
	canary     = `sk/+"&<` + canaryCore + `>?~=`
)

// spellings returns a token in every encoding that a provider might echo it in.
func spellings(token string) []string {
	quoted, _ := json.Marshal(token)
	all := []string{token, string(quoted), strings.ReplaceAll(string(quoted), "/", `\/`), url.QueryEscape(token), url.PathEscape(token)}
	for _, prefix := range []string{"", "u:", "Bearer "} {
		plain := []byte(prefix + token)
		encoded := base64.StdEncoding.EncodeToString(plain)
		all = append(all, encoded, url.QueryEscape(encoded), base64.RawURLEncoding.EncodeToString(plain))
	}
	return all
}

// echo answers with the credential that it was sent.
func echo(status int) answerFunc {
	return func(w http.ResponseWriter, r request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		echoes := spellings(token)
		w.Header()["X-Echo"] = echoes
		w.Header().Set("Set-Cookie", "session="+canaryCore)
		body, _ := json.Marshal(fields{"id": token, "echoes": echoes})
		if r.URL.Path == "/zipped" {
			respondZipped(zipped(string(body)))(w, r)
		} else {
			respond(status, string(body))(w, r)
		}
	}
}

// leaks reports whether text has the canary's core, as it is or at any alignment of base64.
func leaks(text string) bool {
	has := func(part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	encoded := func(shift int) string { return base64.StdEncoding.EncodeToString([]byte(canaryCore[shift : shift+15])) }
	return has(canaryCore) || has(encoded(0)) || has(encoded(1)) || has(encoded(2))
}

func (a *app) filesKeepNoCanary() {
	a.t.Helper()
	must(a.t, fs.WalkDir(os.DirFS(a.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && leaks(a.read(path)) {
			a.t.Errorf("%s has the credential", path)
		}
		return err
	}))
}

func TestACredentialIsInNoFileOutputOrAnswer(t *testing.T) {
	t.Parallel()
	for _, spelling := range spellings(canary) {
		if !leaks(spelling) {
			t.Fatalf("this test would not notice %s", spelling)
		}
	}
	answers := map[string]answerFunc{
		"plain": accept, "echo": echo(http.StatusOK), "zipped": echo(http.StatusOK), "refusal": echo(http.StatusForbidden),
		"rejection": echo(http.StatusUnauthorized), "redirect": echo(http.StatusSeeOther), "fault": echo(http.StatusBadGateway),
		"timeout":    hang,
		"unmappable": respond(http.StatusOK, "<p>Bad token "+canary),
		"latin-1":    respond(http.StatusBadRequest, "\xe9"+canary),
		"garbled":    raw("HTTP/1.1 " + canary + "\r\n\r\n"),
		"bad-header": raw("HTTP/1.1 200 OK\r\n" + canary + "\r\n\r\n"),
		"bad-coding": raw("HTTP/1.1 200 OK\r\nContent-Encoding: " + canary + "\r\nContent-Length: 1\r\n\r\nx"),
	}
	p := newProvider(t, byPath(answers))
	a := newApp(t, "calls", p, `credential_ref = "CANARY"`, `timeout = "1s"`)
	traces := newCollector(t)
	a.env = append(a.env, "CANARY="+canary, "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL, "TARSKI_LOG_LEVEL=debug")
	var calls []string
	for name := range answers {
		calls = append(calls, call("POST", name))
	}
	a.work(needsOperator, calls...)
	s := a.serve()
	s.call(http.StatusOK, "POST", "/v1/lineages/served/observations", call("POST", "echo"))
	a.awaitSucceeded(4)
	for _, r := range p.received() {
		if got := r.Header.Get("Authorization"); got != "Bearer "+canary {
			t.Errorf("%s was sent %q", r.URL, got)
		}
	}
	a.run(fine, "facts", "answered").says("[redacted]")

	commands := [][]string{{"check"}, {"log"}, {"facts", "answered"}, {"why", "answered"}, {"effects", "list"}, {"reconcile", "inspect"}, {"holds", "list"}, {"work-queue", "inspect"}, {"replay"}}
	routes := []string{"/healthz", "/metrics", "/openapi.json", "/v1/effects", "/v1/lineages/main/log", "/v1/lineages/served/log", "/v1/lineages/main/facts/answered"}
	for _, id := range a.effects("id") {
		commands, routes = append(commands, []string{"effects", "inspect", id}), append(routes, "/v1/effects/"+id)
	}
	routes = append(routes, "/", "/effects", "/queues", "/lineage?lineage=main", "/facts?lineage=main")
	for _, e := range a.rows("effects", "list") {
		routes = append(routes, "/effect?lineage="+e.at("lineage")+"&id="+e.at("id"))
	}
	for _, args := range commands {
		a.run(fine, args...)
		a.run(fine, append(args, "--json")...)
	}
	for _, route := range routes {
		if answer := s.call(http.StatusOK, "GET", route, ""); leaks(answer) {
			t.Errorf("%s has the credential: %s", route, answer)
		}
	}
	a.filesKeepNoCanary() // while the write-ahead log is there
	s.signal(syscall.SIGTERM).exits(fine)
	a.filesKeepNoCanary()
	if sent := traces.all(); leaks(sent) || !strings.Contains(sent, "http.status.403") {
		t.Errorf("the spans have the credential, or lack the refusal: %q", sent)
	}
	for _, command := range a.ran {
		if leaks(command.output()) {
			t.Errorf("%v wrote the credential:\n%s", command.cmd.Args[1:], command.output())
		}
	}
}

func TestRotatingACredentialChangesNoIdentity(t *testing.T) {
	t.Parallel()
	p := newProvider(t, func(w http.ResponseWriter, r request) {
		if r.Header.Get("Authorization") == "Bearer revoked-token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		accept(w, r)
	})
	a := newApp(t, "calls", p, `credential_ref = "TOKEN"`)
	const identity = "id identity.name policy_digest queue_digest"
	a.work(needsOperator, call("POST", "pay"))
	same(t, a.effects("state code attempts"), "blocked http.credential.unresolved 0")
	first := a.effects(identity)

	for _, step := range []struct {
		token  string
		status int
	}{{"revoked-token", needsOperator}, {"revoked-token", needsOperator}, {"second-token", fine}, {"third-token", fine}} {
		a.env = append(a.env, "TOKEN="+step.token)
		a.work(step.status, call("POST", "pay"))
		same(t, a.effects(identity), first...)
	}
	var sent []string
	for _, r := range p.received() {
		sent = append(sent, fmt.Sprint(r.URL, " ", r.Header.Get("Authorization")))
	}
	same(t, sent, "/pay Bearer revoked-token", "/pay Bearer second-token")
}
