package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/app/apptest"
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
	c := clinic{T: t, dir: apptest.Folder(t, map[string]string{"tarski.toml": fmt.Sprintf(clinicManifest, provider.URL), "ontology/clinic.dh": clinicRules})}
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

func (c clinic) must(err error) { c.Helper(); must(c, err) }

func (c clinic) command(status int, args ...string) string {
	c.Helper()
	stdout, stderr := runTo(c.T, status, cli.Process{Args: append(args, "--app", c.dir), Stdin: strings.NewReader(""), Getenv: os.Getenv})
	return stdout + stderr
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
