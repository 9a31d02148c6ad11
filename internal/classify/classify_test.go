package classify_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
)

type card struct {
	Number string `json:"number" tarski:"sensitive"`
	Brand  string `json:"brand"`
}

type Audit struct {
	Score int `tarski:"internal"`
}

type tree struct {
	Name     string `json:"name" tarski:"sensitive"`
	Children []tree `json:"children,omitempty"`
}

type selfEncoding struct {
	Pin string `tarski:"sensitive"`
}

func (s selfEncoding) MarshalJSON() ([]byte, error) { return json.Marshal("pin " + s.Pin) }

func TestTagsAreFollowedAsJSONIsLaidOut(t *testing.T) {
	c := card{"4111", "visa"}
	const masked = `{"number":"[masked]","brand":"visa"}`
	for want, v := range map[string]any{
		masked:                 &c,
		`[[` + masked + `]]`:   [][1]*card{{&c}},
		`{"a":` + masked + `}`: map[string]card{"a": c},
		`{"Score":"[masked]","Other":1}`: struct {
			*Audit
			Other int
		}{&Audit{7}, 1},
		`{"x":[null,` + masked + `],"y":{"number":"open"}}`: map[string]any{"x": []any{nil, c}, "y": map[string]string{"number": "open"}},
		`{"V":` + masked + `}`:                              struct{ V any }{&c},
		`{"name":"[masked]","children":["[masked]"]}`:       tree{"a", []tree{{Name: "b"}}},
		`["[masked]"]`: []selfEncoding{{"1234"}},
	} {
		fields, err := classify.OfValue(v)
		data, _ := json.Marshal(v)
		if got := string(fields.Mask(data)); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestAMisspeltTagIsAnError(t *testing.T) {
	_, err := classify.OfValue([]struct {
		A string `tarski:"sensitve"`
	}{})
	if diag.Code(err) != "classification.tag.invalid" {
		t.Fatal(err)
	}
}

func TestNoSpellingOrShapeGetsPastAMask(t *testing.T) {
	fields := classify.Fields{{Path: []string{"user", "ssn"}, Class: classify.Sensitive}}
	for _, document := range []string{
		`{"USER":{"Ssn":"canary"}}`, `{"user":{"\u0073sn":"canary"}}`, `{"user":{"ssn":1,"ssn":"canary"}}`, `{"user":[{"ssn":["canary"]}]}`,
		`{"user":"{\"ssn\":\"canary\"}"}`, `"canary"`, ` { "user" : { "ssn" : "canary" } } `,
		`{"user":` + strings.Repeat("[", 500) + `{"ssn":"canary"}` + strings.Repeat("]", 500) + `}`,
	} {
		if got := fields.Mask([]byte(document)); strings.Contains(string(got), "canary") || !json.Valid(got) {
			t.Errorf("%.60s gives %.60s", document, got)
		}
	}
}

func TestASecretFieldHoldsOnlyReferences(t *testing.T) {
	fields := classify.Fields{{Path: []string{"key"}, Class: classify.Secret}}
	for document, allowed := range map[string]bool{
		`{}`: true, `{"key":null}`: true, `{"key":""}`: true, `{"key":["secret:A","secret:file:b"]}`: true,
		`{"key":"sk_live_1"}`: false, `{"key":1234}`: false, `{"key":"secret:A","KEY":"sk_live_1"}`: false, `{"key":{"a":"sk_live_1"}}`: false,
	} {
		if err := fields.CheckSecrets([]byte(document)); (err == nil) != allowed || err != nil && strings.Contains(err.Error(), "sk_live") {
			t.Errorf("%s: %v", document, err)
		}
	}
}
