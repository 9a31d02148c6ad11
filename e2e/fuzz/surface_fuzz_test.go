package fuzz

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
)

const brief = 20 * time.Millisecond

// An append stores as many observations as encoding/json finds, or none, and the lineage then replays.
func FuzzObservations(f *testing.F) {
	f.Add(`{"kind":"asked","id":7,"source":"s","payload":{"order":"a\ud800","cents":9007199254740993}}`)
	f.Add("\ufeff[{\"kind\":\"asked\",\"payload\":{\"order\":\"\xff\",\"cents\":1e2}},\r\n{\"kind\":\"other\"}]")
	f.Add("{\"kind\":\"patient\",\"payload\":{\"id\":1,\"ssn\":\"x\"}}\n{\"kind\":\"effect.result\"}\n")
	f.Fuzz(func(t *testing.T, body string) {
		s := newSite(t, network(nil))
		before := s.stored()
		w := s.do("POST", "/v1/lineages/main/observations", "", nil, body, time.Minute)
		if s.refused(w, before) {
			return
		}
		var want int64
		for d := json.NewDecoder(diag.Text(strings.NewReader(body))); d.More(); want++ {
			var raw json.RawMessage
			if err := d.Decode(&raw); err != nil {
				t.Fatalf("taken, though %v", err)
			}
			if raw[0] == '[' {
				want += gjson.GetBytes(raw, "#").Int() - 1
			}
		}
		if got := gjson.Get(w.Body.String(), "results.#"); got.Exists() && got.Int() != want || !got.Exists() && want != 1 {
			t.Fatalf("%d observations gave %s", want, w.Body)
		}
		if want == 0 {
			return
		}
		if log := s.ok("GET", "/v1/lineages/main/log", ""); !json.Valid([]byte(log)) || !utf8.ValidString(log) {
			t.Fatalf("the log is not JSON: %q", log)
		}
		if replay := s.ok("GET", "/v1/replay", ""); strings.Contains(replay, `"ok":false`) || !strings.Contains(replay, `"ok":true`) {
			t.Fatal(replay)
		}
	})
}

// Every route answers any name, query, trace header and body, or refuses with a code and stores nothing.
func FuzzRoutes(f *testing.F) {
	var routes [][2]string
	for path, methods := range gjson.Get(newSite(f, network(nil)).ok("GET", "/openapi.json", ""), "paths").ForEach {
		for method := range methods.ForEach {
			routes = append(routes, [2]string{strings.ToUpper(method.Str), path.Str})
		}
	}
	const parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
	for i, route := range routes {
		seed := [3]string{"main", "", ""}
		for part, example := range map[string][3]string{
			"/facts/":        {"ward", "limit=1&at=2&cursor=", ""},
			"/v1/why":        {"", "lineage=main&of=share(a,_,true)", ""},
			"/v1/tools/":     {"list", "", `{"lineage":"main","input":{"where":{"order":"a"},"limit":1}}`},
			"/v1/effects/c":  {"", "", `{"lineage":"main","state":"queued","intent":"intent.refund","reason":"r"}`},
			"/reconcile/":    {"", "", `{"all":true,"outcome":"succeeded","result":{"id":"x"}}`},
			"/work-queues/{": {"pay", "", `{"concurrency":2,"rate":"5/s","paused":true}`},
			"/fork":          {"main", "", `{"name":"copy","at":2}`},
			"/v1/plan":       {"", "", `{"files":{"tarski.toml":"","ontology/a.dh":"relation a()"}}`},
		} {
			if strings.Contains(route[1], part) {
				seed = example
			}
		}
		f.Add(uint8(i), seed[0], "patient", seed[1], parent, seed[2])
	}
	placeholder := regexp.MustCompile(`\{\w+\}`)
	f.Fuzz(func(t *testing.T, n uint8, name, relation, query, parent, body string) {
		s, route := busySite(t), routes[int(n)%len(routes)]
		effect := gjson.Get(s.ok("GET", "/v1/effects", ""), "effects.0.id").Str
		path := placeholder.ReplaceAllLiteralString(strings.NewReplacer("{relation}", relation, "{id}", effect, "{attempt}", effect+".1").Replace(route[1]), name)
		before := s.stored()
		w := s.do(route[0], path, query, http.Header{"Traceparent": {parent}, "Last-Event-Id": {relation}}, body, brief)
		hides(t, w.Body.String(), name+relation+query+body)
		if strings.HasPrefix(path, "/v1/tools/") || path == "/mcp" { // a call that is given up on stays admitted
			before = s.stored()
		}
		if path != "/mcp" && !s.refused(w, before) && route[0] == "GET" && s.stored() != before {
			t.Fatalf("GET %s wrote", path)
		}
		if w.Header().Get("Content-Type") == "application/json" && !json.Valid(w.Body.Bytes()) {
			t.Fatalf("%s gave %s", path, w.Body)
		}
	})
}

// A cursor is refused, or gives a page that ends the whole listing.
func FuzzCursor(f *testing.F) {
	lists := [][2]string{{"/v1/lineages/main/facts/asked", "rows"}, {"/v1/effects", "effects"}, {"/v1/lineages", "lineages"}, {"/v1/lineages/main/log", "records"}}
	s := busySite(f)
	for i, list := range lists {
		f.Add(uint8(i), gjson.Get(s.ok("GET", list[0]+"?limit=1", ""), "cursor").String())
	}
	f.Fuzz(func(t *testing.T, n uint8, cursor string) {
		s.t = t
		list := lists[int(n)%len(lists)]
		w := s.do("GET", list[0], "cursor="+url.QueryEscape(cursor), nil, "", time.Minute)
		if s.refused(w, s.stored()) {
			return
		}
		whole := list[0]
		if list[1] == "rows" { // their cursor may name a head
			whole += "?at=" + gjson.Get(w.Body.String(), "head").Raw
		}
		all, page := gjson.Get(s.ok("GET", whole, ""), list[1]), gjson.Get(w.Body.String(), list[1])
		if !all.IsArray() || !strings.HasSuffix(all.Raw, strings.TrimPrefix(page.Raw, "[")) {
			t.Fatalf("%s is not the end of %s", page, all)
		}
	})
}

// Whatever a sender signs is stored as long as it is JSON, and no other body is under that signature.
func FuzzWebhook(f *testing.F) {
	for hook := range uint8(3) {
		f.Add(hook, `{"id":"e1","n":1}`, `{"id":"e1","n":2}`, ",v1=00")
	}
	f.Add(uint8(2), `payload=%7B%22n%22%3A1%7D`, "", "")
	f.Fuzz(func(t *testing.T, n uint8, body, other, more string) {
		s := newSite(t, network(nil))
		hook, header, signature := "standard", webhooktest.Standard(hookSecret, "d1", now, []byte(body)), "Webhook-Signature"
		switch n % 3 {
		case 1:
			hook, header, signature = "stripe", webhooktest.Stripe(hookSecret, now, []byte(body)), "Stripe-Signature"
		case 2:
			hook, header, signature = "github", webhooktest.GitHub(hookSecret, "d1", "issues", []byte(body)), "X-Hub-Signature-256"
		}
		send := func(header http.Header, body string) bool {
			before := s.stored()
			return !s.refused(s.do("POST", "/hooks/"+hook, "", header, body, time.Minute), before)
		}
		for _, text := range []string{more, header.Get(signature) + more} {
			altered := header.Clone()
			if altered.Set(signature, text); other != body && send(altered, other) {
				t.Fatalf("%q was taken under the signature of %q", other, body)
			}
		}
		if !send(header, body) && hook == "standard" && gjson.Valid(body) && json.Valid([]byte(body)) {
			t.Fatalf("%q was turned away", body)
		}
	})
}

// A message gets a JSON-RPC answer or none, which shows nothing classified.
func FuzzMCPMessage(f *testing.F) {
	for _, rest := range []string{
		`"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`,
		`"tools/list"`, `"resources/list"`, `"resources/read","params":{"uri":"ui://tarski/list"}`,
		`"tools/call","params":{"name":"list","arguments":{"where":{"cents":5},"limit":1}}`,
		`"tools/call","params":{"name":"tarski_facts","arguments":{"relation":"patient","at":2}}`,
	} {
		f.Add("lineage=ward", `{"jsonrpc":"2.0","id":1,"method":`+rest+`}`)
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-06-18"}}
	f.Fuzz(func(t *testing.T, query, message string) {
		w := busySite(t).do("POST", "/mcp", query, header, message, 10*brief)
		hides(t, w.Body.String(), query+message)
		answer := gjson.Parse(w.Body.String())
		if w.Code >= 500 || answer.Get("error.data.code").Str == "internal" ||
			w.Body.Len() > 0 && !answer.Get("code").Exists() && answer.Get("result").Exists() == answer.Get("error").Exists() {
			t.Fatalf("%d %s", w.Code, w.Body)
		}
	})
}

// The console shows what it is given as text, takes no form without its token, and no cookie that it did not make.
func FuzzConsole(f *testing.F) {
	const markup = `<fuzz>`
	pages := []string{"", "effects", "effect", "hold", "approvals", "queue", "run", "lineages", "lineage", "facts", "proof", "rules", "go"}
	for i := range pages {
		f.Add(uint8(i), "lineage=main&relation=asked&name=pay&of=asked(a,5)&id=EFFECT&q="+markup, "reason="+markup+"&do=cancel&rate=1/s", "admin~n~9999999999~x")
	}
	form := http.Header{"Authorization": nil, "Content-Type": {"application/x-www-form-urlencoded"}}
	csrf := regexp.MustCompile(`name="csrf" value="([^"]+)"`)
	f.Fuzz(func(t *testing.T, n uint8, query, fields, cookie string) {
		s, path := busySite(t), "/"+pages[int(n)%len(pages)]
		query = strings.ReplaceAll(query, "EFFECT", gjson.Get(s.ok("GET", "/v1/effects", ""), "effects.0.id").Str)
		session := must(http.ParseSetCookie(s.do("POST", "/sign-in", "", form, "token="+token, time.Minute).Header().Get("Set-Cookie")))
		visit := func(method, path, cookie, body string) string {
			header := form.Clone()
			header.Set("Cookie", session.Name+"="+cookie)
			w := s.do(method, path, query, header, body, 10*brief)
			page := string(must(io.ReadAll(w.Body)))
			if hides(t, page, query+fields); w.Code == http.StatusInternalServerError || strings.Contains(page, markup) {
				t.Fatalf("%s %s: %d %s", method, path, w.Code, page)
			}
			return page
		}
		before := s.stored()
		visit("GET", path, session.Value, "")
		if visit("POST", path, session.Value, fields); s.stored() != before {
			t.Fatal("a form without its token was acted on")
		}
		if page := visit("GET", "/lineages", cookie, ""); csrf.MatchString(page) {
			t.Fatalf("the cookie %q signed in", cookie)
		}
		if found := csrf.FindStringSubmatch(visit("GET", path, session.Value, "")); found != nil {
			visit("POST", path, session.Value, "csrf="+found[1]+"&"+query+"&"+fields)
		}
	})
}
