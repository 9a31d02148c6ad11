package mcp_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"
)

// openClassified opens a desk whose amounts are sensitive, with a principal that may reveal them and one that may not.
func openClassified(t *testing.T) desk {
	files := maps.Clone(deskApp)
	manifest := bytes.Replace(files["tarski.toml"].Data, []byte(`key = ["order"]`), []byte(`sensitive = ["cents"]`), 1)
	files["tarski.toml"] = &fstest.MapFile{Data: append(manifest, `
[tools.ask]
observe = "requested"

[principals]
agent = { token_ref = "MCP_TEST_AGENT", allow = ["tool:*"], lineages = ["main"] }
officer = { token_ref = "MCP_TEST_OFFICER", allow = ["tool:*", "reveal"], lineages = ["main"] }
`...)}
	return openApp(t, files)
}

func (d desk) observe(order, cents int) {
	d.t.Helper()
	has(d.t, d.call("ask", fmt.Sprintf(`{"order": %d, "cents": %d}`, order, cents)), "code", "", "output", "")
}

func TestAnApprovalConfirmsNoGuessAtAMaskedValue(t *testing.T) {
	d := openClassified(t)
	d.observe(1, 7654321)
	agent, officer, head := d.with(admin, "?principal=agent"), d.with(admin, "?principal=officer"), d.head()
	right := agent.approve(1, 7654321, head)
	has(t, right, "code", `"approval.masked"`, "@this", agent.approve(1, 5, head).Raw)
	if stale := officer.approve(1, 5, head); !strings.Contains(stale.Get("detail").Str, "read it again") {
		t.Errorf("a stale approval gives %s", stale.Raw)
	}
	has(t, officer.approve(1, 7654321, head), "@keys", `["head"]`)
}

func TestAJournaledQueryIsMaskedByColumn(t *testing.T) {
	d := openClassified(t)
	d.observe(1, 7654321)
	d.observe(2, 7654322)
	revealed := d
	revealed.reveal = true
	const first = `{"limit": 1, "idempotency_key": "k"}`
	has(t, revealed.call("everything", first), "rows", `[{"order":1,"cents":7654321}]`)
	page := d.call("everything", first)
	has(t, page, "rows", `[{"order":1,"cents":"[masked]"}]`, "@keys", `["rows","cursor","head"]`)
	has(t, d.call("everything", first), "@this", page.Raw)
	has(t, d.call("everything", `{"cursor": `+page.Get("cursor").Raw+`}`), "rows", `[{"order":2,"cents":"[masked]"}]`)
	has(t, d.call("everything", `{"where": {"cents": 7654321}}`), "rows", "[]")
}

func TestARefusedPayloadIsNotQuoted(t *testing.T) {
	d := openClassified(t)
	missing := d.call("ask", `{"cents": 7654321}`)
	has(t, missing, "code", `"mapper.field.missing"`)
	if !strings.HasPrefix(missing.Get("detail").Str, "order is missing") {
		t.Errorf("the field is not named in %s", missing.Raw)
	}
	_, appended := d.http(http.MethodPost, "/v1/lineages/main/observations", nil, `{"kind": "requested", "payload": {"cents": 7654321}}`)
	for _, refusal := range []string{missing.Raw, appended.Raw, d.call("ask", `{"order": 1, "cents": [7654321]}`).Raw} {
		if strings.Contains(refusal, "7654321") || !strings.Contains(refusal, `"code"`) {
			t.Errorf("the refusal is %s", refusal)
		}
	}
}
