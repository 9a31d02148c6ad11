package api_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A route that does not say what it needs answers 500, and so fails here.
func TestEveryRouteRefusesAPrincipalThatHasNothing(t *testing.T) {
	t.Setenv("NOBODY_TOKEN", "nobody's")
	files := maps.Clone(notesApp)
	files["tarski.toml"] = slices.Concat(files["tarski.toml"], []byte("[principals.nobody]\ntoken_ref = \"NOBODY_TOKEN\"\nallow = []\n"))
	s := serve(t, files)
	open := map[string]string{"/healthz": `"ok"`, "/openapi.json": `"openapi"`, "/v1/tools": `{"tools":[]}`, "/v1/workflows": `{"workflows":[]}`}
	for path, methods := range decoded[openAPI](t, s.do("GET", "/openapi.json", "")).Paths {
		if strings.HasPrefix(path, "/hooks/") {
			continue
		}
		for method := range methods {
			body := ""
			if strings.HasSuffix(path, "/start") {
				body = `{"lineage":"main"}`
			}
			r := s.doAs("Bearer nobody's", strings.ToUpper(method), regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "main"), body)
			var problem struct{ Code string }
			if want, listed := open[path]; listed && (r.Status != 200 || !strings.Contains(r.Body, want)) ||
				!listed && (r.Status != 403 || json.Unmarshal([]byte(r.Body), &problem) != nil || !strings.HasSuffix(problem.Code, ".denied")) {
				t.Errorf("%s %s: %d %.200s", method, path, r.Status, r.Body)
			}
		}
	}
}
