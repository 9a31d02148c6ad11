package cli_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

const canary = "canary-4111-1111"

const clinicManifest = `
[[mappers]]
kind = "patient"
relation = "patient"
columns = { id = "id", ssn = "person.ssn" }
sensitive = ["person.ssn"]
secret = ["token"]

[[mappers]]
kind = "walk_in"
relation = "note"
columns = { who = "id", text = "person.ssn" }
sensitive = ["text"]
secret = ["token"]

[[mappers]]
kind = "note"
relation = "note"
columns = { who = "who", text = "text" }

[[mappers]]
kind = "effect.result"
intent = "intent.enrol"
relation = "enrolled"
columns = { id = "identity.id", echo = "response.json.ssn" }

[capabilities]
http_clients = ["registry"]

[capabilities.intents."intent.enrol"]
capability = "http.fetch"
resource = "registry"
work_queue = "enrolments"
request = { method = "POST", path = "/$id", json = { ssn = "$ssn" } }

[capabilities.intents."intent.trace"]
capability = "log.dev"

[capabilities.intents."intent.fax"]
capability = "http.fetch"
resource = "registry"
request = { method = "POST", path = "/refuses", json = { ssn = "$ssn" } }

[webhooks.lab]
verify = "bearer"
secret_ref = "LAB_TOKEN"
kind = "result"
lineage = "lab"

[[mappers]]
kind = "result"
relation = "note"
columns = { who = "who", text = "text" }
sensitive = ["text"]
secret = ["token"]

[resources.http.registry]
base_url = "%s"
tls = "allow_http"
private_network = ["127.0.0.1/32"]

[work_queues.enrolments]
partition_by = ["ssn"]
ordering = "fifo"

[tools.patients]
query = "patient"

[tools.admit]
observe = "walk_in"

[principals.clerk]
token_ref = "CLERK_TOKEN"
allow = ["read", "operate", "append:*", "tool:*", "start", "resume"]
`

const clinicRules = `
relation patient(id: text, ssn: text)
relation note(who: text, text: text)
relation enrolled(id: text, echo: text)
relation everyone(count: int, all: text)
relation waiting(id: text)
relation intent.enrol(id: text, ssn: text)
relation intent.trace(line: text)
relation intent.fax(ssn: text)

rule intent.enrol(id, upper) :- patient(id, ssn), upper = concat("ssn ", ssn).
rule intent.trace(concat("saw ", ssn)) :- patient(_, ssn).
rule intent.fax(ssn) :- patient("ada", ssn), not enrolled("ada", _).
rule everyone(n, all) :- n = count : { patient(_, _) }, all = list s : { patient(_, s) }.
rule waiting(id) :- patient(id, ssn), ssn != "", not enrolled(id, _).
invariant no_minors(ssn) never intent.enrol("minor", ssn).
`

type person struct {
	Name string `json:"name"`
	SSN  string `json:"ssn" tarski:"sensitive"`
}

type unknownPerson struct {
	Who person `json:"who"`
}

func (e *unknownPerson) Error() string   { return "nobody has " + e.Who.SSN }
func (*unknownPerson) ErrorCode() string { return "person.unknown" }

var (
	findPerson = tarski.NewTool("find", func(_ context.Context, name string) (person, error) {
		if name == "nobody" {
			return person{}, &unknownPerson{person{name, canary}}
		}
		return person{name, canary}, nil
	}, tarski.Declaration{Errors: []error{&unknownPerson{}}})
	// Nothing in the types of these two is classified.
	repeatText = tarski.NewTool("repeat", func(_ context.Context, text string) (string, error) { return strings.Repeat(text, 30_000), nil }, tarski.Declaration{})
	keepText   = tarski.NewWorkflow("keep", func(f *tarski.Flow, text string) (string, error) {
		if _, err := repeatText.Execute(f, "repeat", text); err != nil {
			return "", err
		}
		_, err := tarski.State[string]{Key: "last"}.Save(f, "save", text)
		return text, err
	})
	consent = tarski.NewSignal[person]("consent")
	intake  = tarski.NewWorkflow("intake", func(f *tarski.Flow, _ struct{}) (string, error) {
		p, err := consent.Next(f).Get()
		if err != nil {
			return "", err
		}
		return keepText.Execute(f, "keep", p.SSN)
	})
	recall = tarski.NewWorkflow("recall", func(f *tarski.Flow, _ struct{}) (string, error) {
		last, err := tarski.State[string]{Key: "last"}.Load(f, "load")
		return last.Value, err
	})
)

// clinic is a runtime that has had the canary through all that it does.
type clinic struct {
	*testing.T
	dir string
	rt  *tarski.Runtime
}

func openClinic(t *testing.T) clinic {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if w.Header().Set("Echo", string(body)); r.URL.Path == "/parks" {
			body = bytes.Replace(body, []byte(`"ssn"`), []byte(`"other"`), 1)
		} else if r.URL.Path == "/refuses" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = w.Write(body)
	}))
	t.Cleanup(provider.Close)
	c := clinic{T: t, dir: t.TempDir()}
	c.must(os.Mkdir(filepath.Join(c.dir, "ontology"), 0o700))
	c.must(os.WriteFile(filepath.Join(c.dir, "tarski.toml"), fmt.Appendf(nil, clinicManifest, provider.URL), 0o600))
	c.must(os.WriteFile(filepath.Join(c.dir, "ontology", "clinic.dh"), []byte(clinicRules), 0o600))
	log, err := os.Create(filepath.Join(c.dir, "diagnostics.log"))
	c.must(err)
	t.Setenv("CLERK_TOKEN", "the-clerk")
	t.Setenv("TARSKI_TOKEN", "the-admin")
	t.Setenv("TARSKI_KEY", "")
	t.Setenv("LAB_TOKEN", "the-lab")
	c.rt, err = tarski.Open(t.Context(), tarski.Config{
		App: c.dir, Listen: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(log, nil)),
		Register: []tarski.Definition{findPerson, repeatText, keepText, intake, recall},
	})
	c.must(err)
	t.Cleanup(func() { _, _ = c.rt.Close(), log.Close() })

	for i, id := range []string{"ada", "parks", "behind", "minor"} {
		ssn := fmt.Sprint(canary, "-", []int{0, 1, 1, 2}[i])
		_, err = c.rt.Append(t.Context(), "main", tarski.Observation{Kind: "patient", Payload: map[string]any{"id": id, "person": map[string]string{"ssn": ssn}}})
		c.must(err)
	}
	_, err = c.rt.Append(t.Context(), "notes", tarski.Observation{Kind: "note", Payload: struct {
		Who  string `json:"who"`
		Text string `json:"text" tarski:"sensitive"`
	}{"ada", canary}})
	c.must(err)
	c.command(0, "tools", "call", "admit", `{"id":"eve","person":{"ssn":"`+canary+`"}}`, "--lineage", "desk")
	wantText(t, c.request("the-lab", "/hooks/lab", `{"who":"ada","text":["`+canary+`"]}`, false), "quarantined")
	c.must(intake.Start(t.Context(), c.rt, "ward:1", struct{}{}))
	c.command(0, "workflows", "signal", "ward:1", "consent", `{"ssn":"`+canary+`"}`)
	kept, err := intake.Result(t.Context(), c.rt, "ward:1")
	c.must(err)
	recalled, err := recall.Run(t.Context(), c.rt, "ward:2", struct{}{})
	if c.must(err); kept != canary || recalled != canary {
		t.Fatalf("Go code got %q and %q", kept, recalled)
	}
	c.must(c.rt.Idle(t.Context()))
	return c
}

func (c clinic) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c clinic) command(status int, args ...string) string {
	c.Helper()
	var out, problems bytes.Buffer
	got := cli.Run(c.Context(), cli.Process{Args: append(args, "--app", c.dir), Stdin: strings.NewReader(""), Stdout: &out, Stderr: &problems, Getenv: os.Getenv})
	if got != status {
		c.Errorf("%v: status %d: %s%s", args, got, &out, &problems)
	}
	return out.String() + problems.String()
}

// request returns an answer or, of a stream, what was already on disk.
func (c clinic) request(token, path, body string, reveal bool) string {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(c.Context(), method, c.rt.URL()+path, strings.NewReader(body))
	c.must(err)
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Tarski-Reveal", fmt.Sprint(reveal))
	answer, err := http.DefaultClient.Do(r)
	c.must(err)
	defer answer.Body.Close()
	var got []byte
	for part := make([]byte, 1<<20); err == nil; {
		var n int
		n, err = answer.Body.Read(part)
		if got = append(got, part[:n]...); strings.Contains(path, "/events") && bytes.Contains(got, []byte("minor")) {
			break
		}
	}
	return string(got)
}

var encoded = regexp.MustCompile(`[A-Za-z0-9+/_-]{20,}`)

// leaks looks for the canary as it is, in base64, and in zstd frames, as chunks are stored.
func leaks(text string) bool {
	for _, run := range encoded.FindAllString(text, -1) {
		plain, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(run))
		text += string(plain)
	}
	const magic = "\x28\xb5\x2f\xfd"
	frames, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	defer frames.Close()
	for _, frame := range strings.Split(text, magic)[1:] {
		plain, _ := frames.DecodeAll([]byte(magic+frame), nil)
		text += string(plain)
	}
	return strings.Contains(text, canary)
}

func (c clinic) searchFiles() {
	c.must(filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); err == nil && leaks(string(content)) {
			c.Errorf("the canary is in %s", entry.Name())
		}
		return err
	}))
}

func TestASensitiveValueIsInNoFileAndOnNoSurfaceUnlessRevealed(t *testing.T) {
	c := openClinic(t)
	var parked struct{ Effect string }
	c.must(json.NewDecoder(strings.NewReader(c.command(0, "reconcile", "inspect", "--json"))).Decode(&parked))
	var failed struct{ ID string }
	c.must(json.NewDecoder(strings.NewReader(c.command(0, "effects", "list", "--state", "failed", "--json"))).Decode(&failed))
	unmappable := filepath.Join(t.TempDir(), "bad.jsonl")
	c.must(os.WriteFile(unmappable, []byte(`{"kind":"patient","payload":{"id":"zed","person":{"ssn":["`+canary+`"]}}}`), 0o600))
	c.command(0, "lineage", "fork", "main", "copy")
	c.must(os.WriteFile(filepath.Join(c.dir, "ontology", "more.dh"), []byte("relation open(x: text)\nrule open(s) :- patient(_, s)."), 0o600))

	// Each of these shows the canary when it is revealed, so each could leak it.
	for _, line := range []string{
		"0 log", "0 log --lineage notes", "0 log --lineage ward:1", "0 log --lineage ward:2", "0 log --lineage desk", "0 log --lineage copy",
		"0 log --lineage lab", "0 holds list --lineage lab", "2 effects retry " + failed.ID,
		"0 facts patient", "0 facts patient --at 3", "0 facts enrolled", "0 facts everyone", "0 facts intent.enrol", "0 facts effect.of.enrol",
		"0 facts note --lineage notes", "0 facts note --lineage desk", "0 facts invariant.no_minors", "0 effects list", "0 effects inspect " + parked.Effect, "0 reconcile inspect",
		"0 work-queue inspect", "0 holds list", "0 why everyone(_,_)", "0 why waiting(_)", "0 why " + parked.Effect, "0 why intent.enrol(_,_)",
		`0 why-not waiting("ada")`, `0 why-not intent.enrol("minor",_)`, "0 plan", "0 workflows inspect ward:1", "0 workflows inspect ward:2",
		`0 tools call find "ada" --lineage calls`, `1 tools call find "nobody" --lineage calls`, "0 tools call patients",
		`0 tools call state.load {"key":"last"} --lineage ward:3`, "2 append " + unmappable,
	} {
		status, args := int(line[0]-'0'), strings.Fields(line[2:])
		if shown := c.command(status, args...) + c.command(status, append(args, "--json")...); leaks(shown) {
			t.Errorf("%s leaks: %.2000s", line, shown)
		}
		if shown := c.command(status, append(args, "--json", "--reveal")...); !leaks(shown) {
			t.Errorf("%s --reveal has no canary: %.1000s", line, shown)
		}
	}
	for path, body := range map[string]string{
		"/v1/lineages/main/export": "", "/v1/lineages/main/facts/patient?limit=1": "", "/v1/lineages/main/events": "",
		"/v1/lineages/main/events?relation=patient": "", "/v1/runs": "", "/v1/effects": "", "/v1/holds": "", "/v1/reconcile": "",
		"/v1/effects/retry":               `{"state":"failed"}`,
		"/v1/tools/find/invoke-transient": `{"input":"ada"}`, "/v1/tools/patients/invoke-transient": `{"input":{"limit":1}}`,
		"/v1/tools/state.load/invoke-transient": `{"lineage":"ward:3","input":{"key":"last"}}`,
		"/v1/workflows/recall/start":            `{"lineage":"ward:2","wait":true}`,
	} {
		if shown := c.request("the-clerk", path, body, false) + c.request("the-admin", path, body, false); leaks(shown) {
			t.Errorf("%s leaks: %.2000s", path, shown)
		}
		wantText(t, c.request("the-clerk", path, body, true), "auth.denied")
		if shown := c.request("the-admin", path, body, true); !leaks(shown) {
			t.Errorf("%s has no canary when it is revealed: %.1000s", path, shown)
		}
	}

	wantText(t, c.command(0, "facts", "enrolled", "--json"), `{"id":"ada","echo":"[masked]"}`)
	wantText(t, c.command(0, "facts", "everyone", "--json"), `{"count":4,"all":"[masked]"}`)
	wantText(t, c.command(0, "tools", "call", "find", `"ada"`, "--json"), `{"name":"ada","ssn":"[masked]"}`)
	wantText(t, c.command(1, "why", `patient(_, "a guess")`), "classification.masked")
	if guess := c.request("the-clerk", "/v1/tools/patients/invoke-transient", `{"input":{"where":{"ssn":"`+canary+`-0"}}}`, false); strings.Contains(guess, "ada") {
		t.Errorf("a filter confirmed a guess: %s", guess)
	}
	var page struct{ Cursor string }
	c.must(json.Unmarshal([]byte(c.request("the-clerk", "/v1/lineages/main/facts/patient?limit=1", "", false)), &page))
	wantText(t, c.request("the-clerk", "/v1/lineages/main/facts/patient?limit=1&cursor="+page.Cursor, "", false), `"behind"`)

	export := filepath.Join(c.dir, "main.jsonl")
	c.command(0, "lineage", "export", "main", export)
	c.command(0, "lineage", "import", export, "again")
	wantText(t, c.command(0, "facts", "patient", "--lineage", "again", "--reveal"), canary)
	c.command(0, "replay")
	c.searchFiles()
	c.must(c.rt.Close())
	c.searchFiles()
	log, _ := os.ReadFile(filepath.Join(c.dir, "diagnostics.log"))
	wantText(t, string(log), "intent.trace", "an effect did not go through")
}

func TestAStoreOpensOnlyUnderItsOwnKey(t *testing.T) {
	c := openClinic(t)
	c.must(c.rt.Close())
	file := filepath.Join(c.dir, ".tarski", "key")
	key, err := os.ReadFile(file)
	c.must(err)
	wantText(t, c.command(0, "facts", "patient", "--reveal"), canary)
	if shown := c.command(0, "facts", "note", "--lineage", "notes"); leaks(shown) {
		t.Errorf("a binary without the Go type leaks: %s", shown)
	}
	c.must(os.Remove(file))
	for given, want := range map[string]string{"": "key.missing", strings.Repeat("ab", 32): "key.wrong", "hunter2": "key.unusable"} {
		t.Setenv("TARSKI_KEY", given)
		wantText(t, c.command(1, "facts", "patient"), want)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a new key was made over old data")
	}
	t.Setenv("TARSKI_KEY", string(key))
	wantText(t, c.command(0, "facts", "patient", "--reveal"), canary)
}

func TestALiteralOnASecretPathIsRefusedAndNotStored(t *testing.T) {
	c := openClinic(t)
	payload := func(token string) string { return `{"id":"zoe","person":{"ssn":"1"},"token":"` + token + `"}` }
	wantText(t, c.request("the-admin", "/v1/lineages/fresh/observations", `{"kind":"patient","payload":`+payload("sk_live_1")+`}`, false), "secret.literal")
	wantText(t, c.command(2, "tools", "call", "admit", payload("sk_live_1"), "--lineage", "fresh"), "secret.literal")
	wantText(t, c.request("the-lab", "/hooks/lab", payload("sk_live_1"), false), "secret.literal")
	if list := c.command(0, "lineage", "list"); strings.Contains(list, "fresh") {
		t.Errorf("something was stored: %s", list)
	}
	c.command(0, "tools", "call", "admit", payload("secret:ZOE_TOKEN"), "--lineage", "fresh")
}
