package tarski_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
)

const tenantsManifest = `
[[mappers]]
kind = "order.placed"
relation = "placed"
columns = { order = "order", by = "$actor" }

[capabilities.intents."intent.remind"]
capability = "timer.schedule"

[principals.acme]
token_ref = "file:acme.token"
allow = ["append:order.*", "read", "operate", "start", "resume", "cancel", "tool:*"]
lineages = ["acme:*"]

[principals.viewer]
token_ref = "VIEWER_TOKEN"
allow = ["read", "tool:peek"]
lineages = ["acme:*", "main"]

[principals.robot]
token_ref = "ROBOT_TOKEN"
allow = ["tool:*", "operate"]
`

const tenantsRules = `
relation placed(order: text, by: text)
relation intent.remind(order: text, after: text)
rule intent.remind(order, "30d") :- placed(order, _).
invariant cursed(order) never intent.remind(order, _), order == "cursed".
`

// tenants serves an app in which acme:1, acme:2, bolt:1 and main each have an effect, and acme:1 and bolt:1 a hold.
type tenants struct {
	t       *testing.T
	dir     string
	handler http.Handler
	// ran has the tools that ran.
	ran chan string
}

func openTenants(t *testing.T) *tenants {
	t.Helper()
	s := &tenants{t: t, ran: make(chan string, 100)}
	t.Setenv("VIEWER_TOKEN", "viewer")
	t.Setenv("ROBOT_TOKEN", "robot")
	s.dir = apptest.Folder(t, map[string]string{"tarski.toml": tenantsManifest, "ontology/orders.dh": tenantsRules, "acme.token": "\ufeffacme\r\n"})
	var rt *tarski.Runtime
	tool := func(name string, mode tarski.Mode) tarski.Definition {
		return tarski.NewTool(name, func(ctx context.Context, _ struct{}) (string, error) {
			s.ran <- name
			_, err := rt.Facts(ctx, "main", "placed") // a tool is not held to its caller's authority
			return tarski.Key(ctx), err
		}, tarski.Declaration{Mode: mode})
	}
	wait := tarski.NewWorkflow("wait", func(f *tarski.Flow, _ struct{}) (int, error) { return tarski.NewSignal[int]("go").Next(f).Get() })
	rt = open(t, tarski.Config{
		App: s.dir, Logger: slog.New(slog.DiscardHandler),
		Register: []tarski.Definition{tool("pay", tarski.Journaled), tool("peek", tarski.Ambient), tool("pry", tarski.Ambient), wait},
	})
	s.handler = rt.Handler("root")
	for _, name := range []string{"acme:1", "acme:2", "bolt:1", "main"} {
		s.want("root", "POST /v1/lineages/"+name+"/observations", order("o"), "200")
	}
	s.want("root", "POST /v1/lineages/acme:1/observations", order("cursed"), "200")
	s.want("root", "POST /v1/lineages/bolt:1/observations", order("cursed"), "200")
	return s
}

func order(name string) string {
	return fmt.Sprintf(`{"kind":"order.placed","payload":{"order":%q}}`, name)
}

// want makes a request, and requires its status and, for a problem, its code.
func (s *tenants) want(token, request, body, want string) gjson.Result {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Tarski-User", "mallory")
	r.Header.Set("Idempotency-Key", "k")
	s.handler.ServeHTTP(w, r)
	answer, got := gjson.Parse(w.Body.String()), fmt.Sprint(w.Code)
	if w.Code != http.StatusOK {
		got += " " + answer.Get("code").Str
	}
	if got != want {
		s.t.Errorf("%s as %s: want %s, got %d %.300s", request, token, want, w.Code, w.Body)
	}
	return answer
}

// shows requires part of the answer to a GET.
func (s *tenants) shows(token, path, part, want string) {
	s.t.Helper()
	if got := s.want(token, "GET "+path, "", "200").Get(part + "|@ugly").Raw; got != want {
		s.t.Errorf("%s as %s: %s is %s, not %s", path, token, part, got, want)
	}
}

func (s *tenants) heads() string {
	return s.want("root", "GET /v1/lineages", "", "200").Get("lineages.#.[name,head]").Raw
}

func TestAPrincipalSeesAndChangesOnlyItsLineages(t *testing.T) {
	s := openTenants(t)
	s.want("root", "POST /v1/workflows/wait/start", `{"lineage":"bolt:run"}`, "200")
	s.want("acme", "POST /v1/workflows/wait/start", `{"lineage":"acme:run"}`, "200")
	s.shows("acme", "/v1/lineages", "lineages.#.name", `["acme:1","acme:2","acme:run"]`)
	s.shows("acme", "/v1/lineages?limit=2", "cursor", `"acme:2"`)
	s.shows("acme", "/v1/lineages?limit=1&cursor=acme:2", "[lineages.#.name,cursor]", `[["acme:run"],""]`)
	s.shows("acme", "/v1/effects", "effects.#.lineage", `["acme:1","acme:2"]`)
	s.shows("acme", "/v1/holds", "holds.#.lineage", `["acme:1"]`)
	s.shows("acme", "/v1/runs", "runs.#", `1`)
	s.shows("acme", "/v1/session", "held", `1`)
	s.shows("viewer", "/v1/tools", "tools.#.name", `["peek"]`)

	before := s.heads()
	effect := s.want("root", "GET /v1/effects?lineage=bolt:1", "", "200").Get("effects.0.id").Str
	hold := s.want("root", "GET /v1/holds?lineage=bolt:1", "", "200").Get("holds.0.id").Str
	for _, request := range []string{
		"GET /v1/effects/" + effect, "GET /v1/why?subject=" + effect, "POST /v1/effects/" + effect + "/cancel",
		"GET /v1/holds/" + hold, "POST /v1/holds/" + hold + "/waive",
	} {
		s.want("acme", request, "", "404 "+map[bool]string{true: "hold", false: "effect"}[strings.Contains(request, hold)]+".not_found")
	}
	s.want("acme", "GET /v1/effects?cursor=0/bolt:1", "", "400 cursor.invalid")
	for request, body := range map[string]string{
		"GET /v1/lineages/bolt:1/facts/placed": "", "GET /v1/lineages/bolt:1/facts/placed?at=2": "", "GET /v1/lineages/acmecorp:1/log": "",
		"GET /v1/lineages/bolt:1/events": "", "GET /v1/lineages/bolt:1/export": "", "GET /v1/runs/bolt:run": "",
		"GET /v1/lineages/_system/log": "", "GET /v1/lineages/_denials/log": "",
		"GET /v1/effects?lineage=bolt:1": "", "GET /v1/effects/" + effect + "?lineage=bolt:1": "", "GET /v1/holds?lineage=bolt:1": "",
		"GET /v1/why?subject=placed(_,_)": "", "GET /v1/why-not?fact=placed(_,_)": "", "GET /v1/replay": "", "GET /v1/replay?lineage=main": "",
		"GET /v1/work-queues": "", "GET /v1/waiting": "", "POST /v1/work-queues/workflows": "", "POST /v1/idle": "",
		"GET /v1/blobs/sha256:" + strings.Repeat("0", 64): "", "POST /v1/blobs": "x", "POST /v1/imports?name=acme:3": "",
		"POST /v1/plan?lineage=acme:1": `{"files":{"tarski.toml":""}}`, "POST /v1/effects/cancel": `{"all":true,"lineage":"bolt:1"}`,
		"POST /v1/lineages/bolt:1/fork": `{"name":"acme:3"}`, "POST /v1/lineages/acme:1/fork": `{"name":"bolt:3"}`,
		"POST /v1/lineages/bolt:1/observations": order("x"), "POST /v1/lineages/acme:1/observations": order("x") + "\n" + `{"kind":"other"}`,
		"POST /v1/tools/peek/call": `{"lineage":"bolt:1"}`, "POST /v1/tools/peek/invoke-transient": "",
	} {
		s.want("acme", request, body, "403 auth.denied")
	}
	if after := s.heads(); after != before || len(s.ran) > 0 {
		t.Errorf("refused calls ran %d tools, and made %s of %s", len(s.ran), after, before)
	}

	s.want("acme", "POST /v1/effects/cancel", `{"all":true}`, "200")
	s.shows("root", "/v1/effects?state=open", "effects.#.lineage", `["bolt:1","main"]`)
	s.want("acme", "POST /v1/lineages/acme:1/fork", `{"name":"acme:3"}`, "200")
	s.shows("acme", "/v1/replay?lineage=acme:1", "lineages.#.ok", `[true]`)
}

func TestToolsReachNoOtherTenantsStateAndNoBlob(t *testing.T) {
	s := openTenants(t)
	s.want("root", "POST /v1/tools/state.save/call", `{"lineage":"bolt:1","input":{"key":"k","value":1}}`, "200")
	s.want("acme", "POST /v1/tools/state.load/invoke-transient", `{"lineage":"bolt:acme:1","input":{"key":"k"}}`, "403 auth.denied")
	s.want("acme", "POST /v1/tools/state.load/execute", `{"lineage":"bolt","input":{"key":"k"}}`, "403 effect.denied")
	if own := s.want("acme", "POST /v1/tools/state.load/call", `{"lineage":"acme:bolt:1","input":{"key":"k"}}`, "200"); own.Get("output.found").Raw != "false" {
		t.Errorf("acme loaded %s", own.Raw)
	}
	get := fmt.Sprintf(`{"lineage":"acme:1","input":{"ref":%s}}`, s.want("root", "POST /v1/blobs", "bolt's", "200").Get("ref").Raw)
	s.want("acme", "POST /v1/tools/blob.get/invoke-transient", get, "403 auth.denied")
	s.want("robot", "POST /v1/tools/blob.get/invoke-transient", get, "200")
}

func TestNoVerbImpliesAnother(t *testing.T) {
	s := openTenants(t)
	s.want("robot", "GET /v1/lineages/main/facts/placed", "", "403 auth.denied")
	s.want("robot", "POST /v1/lineages/main/fork", `{"name":"copy"}`, "403 auth.denied")
	s.want("viewer", "POST /v1/effects/cancel", `{"all":true}`, "403 auth.denied")
	s.want("robot", "POST /v1/tools/peek/call", "", "200")
	s.want("robot", "POST /v1/work-queues/workflows", `{"paused":true}`, "404 queue.unknown")
}

func TestRecordsNameThePrincipalAndKeysAreItsOwn(t *testing.T) {
	s := openTenants(t)
	s.want("acme", "POST /v1/lineages/acme:9/observations", order("x"), "200")
	s.shows("acme", "/v1/lineages/acme:9/facts/placed", "rows.#.by", `["acme"]`)
	s.want("acme", "POST /v1/effects/cancel", `{"all":true,"lineage":"acme:9"}`, "200")
	s.want("acme", "POST /v1/workflows/wait/start", `{"lineage":"acme:9"}`, "200")
	s.want("acme", "POST /v1/runs/acme:9/signal", `{"name":"other"}`, "200")
	s.want("acme", "POST /v1/runs/acme:9/cancel", "", "200")
	s.shows("acme", "/v1/lineages/acme:9/log", "records.#.actor", `["acme","acme","acme","acme","acme"]`)

	var keys []string
	for _, token := range []string{"acme", "robot", "acme"} {
		keys = append(keys, s.want(token, "POST /v1/tools/pay/call", `{"lineage":"acme:1"}`, "200").Get("output").Str)
	}
	if keys[0] == keys[1] || keys[0] != keys[2] || len(s.ran) != 2 {
		t.Errorf("%d calls ran, as %q", len(s.ran), keys)
	}
}

func TestADenialIsRecordedAndAViolationIsNot(t *testing.T) {
	s := openTenants(t)
	const inside = `{"lineage":"acme:2"}`
	before := s.heads()
	s.want("acme", "POST /v1/tools/peek/execute", inside, "400 effect.mode.violation")
	s.want("acme", "POST /v1/tools/pay/invoke-transient", inside, "400 effect.mode.violation")
	for _, call := range []string{"pry/call", "pry/invoke-transient", "pry/execute", "pay/invoke-transient", "missing/call"} {
		s.want("viewer", "POST /v1/tools/"+call, inside, "403 auth.denied")
	}
	if after := s.heads(); after != before {
		t.Errorf("%s became %s", before, after)
	}

	s.want("viewer", "POST /v1/tools/pay/call", `{"lineage":"acme:2","input":{"card":"4242"}}`, "403 effect.denied")
	s.want("viewer", "POST /v1/workflows/wait/start", inside, "403 effect.denied")
	s.want("viewer", "POST /v1/runs/acme:2/signal", `{"name":"go"}`, "403 effect.denied")
	s.want("viewer", "POST /v1/runs/acme:2/cancel", "", "403 effect.denied")
	const denials = `records.#(kind=="effect.denied")#`
	s.shows("acme", "/v1/lineages/acme:2/log", denials+".payload.action", `["tool","start","resume","cancel"]`)
	s.shows("acme", "/v1/lineages/acme:2/log", denials+"|0.[actor,payload]", `["viewer",{"principal":"viewer","action":"tool","subject":"pay","lineage":"acme:2"}]`)

	// These may write into no lineage, and make none.
	before = s.heads()
	s.want("acme", "POST /v1/tools/pay/execute", `{"lineage":"bolt:1"}`, "403 effect.denied")
	s.want("acme", "POST /v1/tools/pay/call", "", "403 effect.denied")
	s.want("acme", "POST /v1/workflows/wait/start", `{"lineage":"_system"}`, "403 effect.denied")
	s.want("viewer", "POST /v1/workflows/wait/start", `{"lineage":"acme:new"}`, "403 effect.denied")
	s.shows("root", "/v1/lineages/_denials/log", denials+".payload.lineage", `["bolt:1","main","_system","acme:new"]`)
	if after := s.heads(); after != `[["_denials",5],`+before[1:] || len(s.ran) > 0 {
		t.Errorf("%s became %s, and %d tools ran", before, after, len(s.ran))
	}
	s.shows("root", "/v1/replay", "lineages.#.ok", `[true,true,true,true,true]`)
}

func TestADenialDoesNotDisturbARun(t *testing.T) {
	s := openTenants(t)
	const start = `{"lineage":"acme:run","wait":true}`
	s.want("acme", "POST /v1/workflows/wait/start", `{"lineage":"acme:run"}`, "200")
	s.want("viewer", "POST /v1/runs/acme:run/signal", `{"name":"go","payload":1}`, "403 effect.denied")
	s.want("viewer", "POST /v1/runs/acme:run/cancel", "", "403 effect.denied")
	s.want("acme", "POST /v1/runs/acme:run/signal", `{"name":"go","payload":2}`, "200")
	if run := s.want("acme", "POST /v1/workflows/wait/start", start, "200"); run.Get("output").Raw != "2" {
		t.Errorf("the run is %s", run.Raw)
	}
}

func TestTokensAreReadAfreshAndAdmitOnePrincipalOrNone(t *testing.T) {
	s := openTenants(t)
	const look, invalid = "GET /v1/lineages", "401 auth.token.invalid"
	rotate := func(token string) { apptest.Write(t, s.dir, "acme.token", token) }
	rotate("next")
	s.want("acme", look, "", invalid)
	s.want("next", look, "", "200")
	rotate("\n")
	s.want("next", look, "", invalid)
	s.want("", look, "", "401 auth.token.missing")
	for _, shared := range []string{"viewer", "root"} {
		s.want(shared, look, "", "200")
		rotate(shared)
		s.want(shared, look, "", invalid)
	}
	t.Setenv("VIEWER_TOKEN", "")
	s.want("viewer", look, "", invalid)
}
