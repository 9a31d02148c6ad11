package schema_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/schema"
)

func TestValidate(t *testing.T) {
	s, err := schema.Compile("./schemas/an order.json", map[string][]byte{
		"schemas/an order.json": []byte(`{"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
			"id": {"$ref": "parts/id.json"}, "day": {"format": "date"}, "any": true, "lines": {"items": {"type": "string"}}}}`),
		"schemas/parts/id.json": []byte(`{"type": "integer", "maximum": 9007199254740992}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	for document, want := range map[string]string{
		` {"id": 9007199254740992, "day": "2024-02-29", "any": [null, true, {}]} `: "",
		`{"id": 9007199254740993}`:        "at '/id': maximum",
		`{"id": 1.5}`:                     "at '/id': got number, want integer",
		`{}`:                              "at the top: missing property 'id'",
		`{"id": 1, "z": 1, "b": 2}`:       "'b', 'z' not allowed",
		`{"id": 1, "day": "2023-02-29"}`:  "at '/day'",
		`{"id": 1, "lines": [1,2,3,4,5]}`: "at '/lines/2': got number, want string; and 2 more",
		`{"id": "x", "i\u0064": 1}`:       `at "/id": the key is there twice`,
		`{"id": 1e999999999}`:             `at "/id": a number may have`,
		"{\"id\": 1}\n{}":                 "not JSON at line 2",
		``:                                "not JSON",
		`{"id": 1, "any": ` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}": "nested 128 deep",
	} {
		err := s.Validate([]byte(document))
		if want == "" && err != nil || want != "" && (diag.Code(err) != "schema.mismatch" || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.60s: got %v, want %q", document, err, want)
		}
	}
}

func TestASchemaThatCannotBeUsedIsNamed(t *testing.T) {
	onDisk := filepath.Join(t.TempDir(), "real.json")
	if err := os.WriteFile(onDisk, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	defer server.Close()
	for text, want := range map[string]string{
		"{\n\"type\": }":                                      "s.json: not JSON at line 2",
		`{"required": "id"}`:                                  "s.json is not a JSON Schema: at '/required'",
		`{"$ref": "#/$defs/gone"}`:                            "/$defs/gone",
		`{"$ref": "other.json"}`:                              "other.json: a schema refers to this",
		`{"$ref": "` + server.URL + `"}`:                      "not among the files",
		`{"$ref": "file://` + filepath.ToSlash(onDisk) + `"}`: "not among the files",
	} {
		_, err := schema.Compile("s.json", map[string][]byte{"s.json": []byte(text)})
		if diag.Code(err) != "schema.invalid" || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := schema.Compile("s.json", nil); diag.Code(err) != "schema.file.missing" {
		t.Errorf("got %v", err)
	}
}
