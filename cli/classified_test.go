package cli_test

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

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
