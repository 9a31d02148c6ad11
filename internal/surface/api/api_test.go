package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/api/apitest"
)

type openAPI struct {
	Paths map[string]map[string]struct {
		Security    []json.RawMessage
		RequestBody struct{ Content map[string]json.RawMessage }
		Responses   map[string]struct{ Content map[string]json.RawMessage }
	}
	Components struct{ Schemas map[string]json.RawMessage }
}

func TestEveryRouteButHealthAndHooksNeedsTheToken(t *testing.T) {
	s := serve(t, notesApp)
	paths := decoded[openAPI](t, s.do("GET", "/openapi.json", "")).Paths
	if len(paths) < 20 {
		t.Fatalf("the document has only %d paths", len(paths))
	}
	for path, methods := range paths {
		if path == "/healthz" || strings.HasPrefix(path, "/hooks/") {
			continue
		}
		for method, operation := range methods {
			if len(operation.Security) == 0 {
				t.Errorf("%s %s is described as open", method, path)
			}
			for authorization, code := range map[string]string{
				"": "auth.token.missing", "Bearer": "auth.token.missing", "Basic " + token: "auth.token.missing",
				"Bearer " + token + "x": "auth.token.invalid", "Bearer " + token[1:]: "auth.token.invalid",
			} {
				r := s.doAs(authorization, strings.ToUpper(method), strings.NewReplacer("{", "", "}", "").Replace(path), "")
				if wantProblem(t, r, 401, code); r.Header.Get("WWW-Authenticate") != "Bearer" || r.Header.Get(api.AppHeader) != "" {
					t.Errorf("%s %s has the headers %v", method, path, r.Header)
				}
			}
		}
	}
	wantProblem(t, s.doAs("", "GET", "/nowhere", ""), 401, "auth.token.missing")
	decoded[api.Health](t, s.doAs("", "GET", "/healthz", ""))
	decoded[api.Session](t, s.doAs("bearer "+token, "GET", "/v1/session", ""))
}

func TestAnEmptyTokenAdmitsNobody(t *testing.T) {
	handler := api.Handler(openNode(t, notesApp), "")
	for _, authorization := range []string{"", "Bearer", "Bearer ", "Bearer x"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest("GET", "/v1/effects", nil)
		r.Header.Set("Authorization", authorization)
		if handler.ServeHTTP(w, r); w.Code != http.StatusUnauthorized {
			t.Errorf("%q got status %d", authorization, w.Code)
		}
	}
}

func TestMistakesAreProblemsWithACode(t *testing.T) {
	s := serve(t, notesApp)
	for _, c := range []struct {
		method, path, body string
		status             int
		code, hint         string
	}{
		{"GET", "/v1/nowhere", "", 404, "route.unknown", "/openapi.json"},
		{"GET", "/v1/lineages//facts/note", "", 404, "route.unknown", ""},
		{"GET", observations, "", 405, "route.method", ""},
		{"GET", "/v1/lineages/a%20b/log", "", 400, "lineage.name.invalid", "starts with"},
		{"GET", "/v1/lineages/main/facts/notes", "", 404, "rules.relation.unknown", `"note"`},
		{"GET", "/v1/lineages/main/facts/note?limit=-1", "", 400, "request.invalid", ""},
		{"GET", "/v1/lineages/main/facts/note?cursor=x", "", 400, "cursor.invalid", ""},
		{"GET", "/v1/effects?stat=failed", "", 400, "request.invalid", `"state"`},
		{"GET", "/v1/effects?state=failed&state=open", "", 400, "request.invalid", ""},
		{"POST", "/v1/effects/cancel", "", 400, "selection.missing", ""},
		{"POST", "/v1/effects/cancel", `{"lineage":"main"}`, 400, "selection.missing", ""},
		{"POST", "/v1/effects/cancel", `{"all":true,"intnet":"x"}`, 400, "request.invalid", ""},
		{"POST", "/v1/effects/cancel", `{"all":true}{"intent":"x"}`, 400, "request.invalid", ""},
		{"POST", "/v1/reconcile/resolve", `{"all":true,"outcome":"maybe"}`, 400, "reconcile.invalid", ""},
		{"POST", "/v1/reconcile/resolve", `{"state":"failed","outcome":"retry"}`, 400, "request.invalid", ""},
		{"POST", "/v1/idle", `{"within":"soon"}`, 400, "request.invalid", ""},
		{"POST", "/v1/idle", "", 409, "runtime.not_started", ""},
	} {
		t.Run(c.method+" "+c.path, func(t *testing.T) {
			if p := wantProblem(t, s.do(c.method, c.path, c.body), c.status, c.code); !strings.Contains(p.Hint, c.hint) {
				t.Errorf("the hint is %q", p.Hint)
			}
		})
	}
	if allow := s.do("PUT", observations, "").Header.Get("Allow"); allow != "POST" {
		t.Errorf("Allow is %q", allow)
	}
	s.node.Close()
	wantProblem(t, s.do("POST", observations, `{"kind":"a"}`), 503, "runtime.closed")
}

func TestBodiesHaveLimits(t *testing.T) {
	handler := api.Handler(openNode(t, notesApp), token)
	send := func(path string, length int64, body io.Reader) apitest.Reply {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", path, body)
		r.Header.Set("Authorization", "Bearer "+token)
		r.ContentLength = length
		handler.ServeHTTP(w, r)
		return apitest.Reply{Status: w.Code, Header: w.Header(), Body: w.Body.String()}
	}
	wantProblem(t, send(observations, api.MaxObservationBytes+1, nil), 413, "request.too_large")
	wantProblem(t, send("/v1/idle", -1, strings.NewReader(strings.Repeat(" ", 16<<20+1))), 413, "request.too_large")
	wantProblem(t, send(observations, -1, strings.NewReader(`{"kind":"a","payload":`+strings.Repeat("[", 1<<20))), 400, "observation.invalid")
	wantProblem(t, send(observations, -1, strings.NewReader(`{"kind":"note.added","payload":"`+strings.Repeat("x", 1<<20)+`"}`)), 413, "mapper.payload.too_large")
}

func TestTheDocumentsAreComplete(t *testing.T) {
	r := serve(t, notesApp).do("GET", "/openapi.json", "")
	document := decoded[openAPI](t, r)
	for _, ref := range regexp.MustCompile(`#/components/schemas/([^"]*)`).FindAllStringSubmatch(r.Body, -1) {
		if document.Components.Schemas[ref[1]] == nil {
			t.Errorf("there is no schema %q", ref[1])
		}
	}
	for _, path := range []string{"/hooks/{name}", "/v1/blobs", "/v1/imports", "/v1/lineages/{name}/a2ui"} {
		if document.Paths[path]["post"].RequestBody.Content == nil {
			t.Errorf("POST %s has no body", path)
		}
	}
	for path, methods := range document.Paths {
		if get, found := methods["get"]; found && get.Responses["200"].Content == nil {
			t.Errorf("GET %s has no answer", path)
		}
	}
}
