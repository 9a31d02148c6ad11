package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tarski/tarski/internal/surface/api"
)

func note(n int) string { return fmt.Sprintf(`{"kind":"note.added","payload":{"n":%d}}`, n) }

func TestEveryFormOfAFileGivesTheSameRows(t *testing.T) {
	one, two := `{"kind":"note.added","payload":{"n":1,"text":"é"}}`, note(2)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one + "\r\n" + two)
	s, lineage := serve(t, notesApp), 0
	for name, text := range map[string]string{
		"lines":         one + "\n" + two + "\n",
		"as on Windows": "\ufeff" + one + "\r\n\r\n  \r\n" + two,
		"UTF-16":        utf16,
		"an array":      "[" + one + "," + two + "]",
		"pretty":        strings.NewReplacer("{", "{\n  ", ",", " ,\n  ").Replace("\n[ " + one + "," + two + "\n]\n"),
		"as jq prints":  strings.ReplaceAll(one+"\n"+two, "{", "{\n"),
	} {
		lineage++
		base := fmt.Sprintf("/v1/lineages/l%d", lineage)
		const answer = `{"head":3,"duplicate":false,"results":[{"head":2,"duplicate":false},{"head":3,"duplicate":false}]}` + "\n"
		if r := s.do("POST", base+"/observations", text); r.Body != answer {
			t.Errorf("%s: %s", name, r.Body)
		}
		rows := decoded[api.Facts](t, s.do("GET", base+"/facts/note", "")).Rows
		if got := fmt.Sprintf("%s", rows); got != `[{"n":1,"text":"é"} {"n":2,"text":""}]` {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestARefusalNamesItsLineAndStoresNothing(t *testing.T) {
	s, good := serve(t, notesApp), note(1)
	for _, c := range []struct {
		text, code string
		line       int
		says       string
	}{
		{"", "observation.invalid", 0, "no observation"},
		{good + "\n\n" + `{"kind":"a","paylod":{}}`, "observation.invalid", 3, `did you mean "payload"`},
		{good + "\n" + `{"kind":"a",` + "\n" + `"k\u0069nd":"b"}`, "observation.invalid", 3, "twice"},
		{good + "\n" + `{"kind":"a","id":1.5}`, "observation.invalid", 2, "must be a string"},
		{good + "\n" + `{"payload":{}}`, "observation.invalid", 2, `no "kind"`},
		{good + "\n" + `{"kind":"a"` + "\n" + good, "observation.invalid", 2, "not JSON"},
		{good + "\n" + `{"kind":"a"`, "observation.invalid", 2, "not JSON"},
		{good + ",\n" + good, "observation.invalid", 1, "not JSON"},
		{good + "\n]", "observation.invalid", 2, "not JSON"},
		{good + "\n7", "observation.invalid", 2, "is an object"},
		{"[" + good + ",\n" + good + "\n" + good + "]", "observation.invalid", 3, "not JSON"},
		{"[" + good + ",\n]", "observation.invalid", 2, "not JSON"},
		{"[" + good + "\n}", "observation.invalid", 2, "not JSON"},
		{"[" + good, "observation.invalid", 1, "not JSON"},
		{"[" + good + "]\n" + good, "observation.invalid", 2, "not JSON"},
		{"[\n" + good + ",\n\n" + `{"kind":"effect.result"}]`, "observation.kind.reserved", 4, "effect.result"},
		{good + "\r\n\r\n" + `{"kind":"note.added","payload":{"n":"x"}}`, "mapper.field.type", 3, `"x"`},
	} {
		p := wantProblem(t, s.do("POST", observations, c.text), 400, c.code)
		if p.Position.Line != c.line || !strings.Contains(p.Detail+p.Hint, c.says) {
			t.Errorf("%q: want line %d and %q, got %+v", c.text, c.line, c.says, p)
		}
	}
	if log := decoded[api.Log](t, s.do("GET", "/v1/lineages/main/log", "")); len(log.Records) > 0 {
		t.Errorf("stored: %v", log.Records)
	}
}

func TestTheAnswerFollowsTheFormOfTheRequest(t *testing.T) {
	s := serve(t, notesApp)
	for _, c := range [][2]string{
		{`{"kind":"note.added","id":9007199254740993,"payload":{"n":1}}`, `{"head":2,"duplicate":false}`},
		{`{"kind":"note.added","id":"9007199254740993","payload":{"n":1},"source":null}`, `{"head":2,"duplicate":true}`},
		{`[{"kind":"note.added","id":9007199254740992,"payload":{"n":1}}]`, `{"head":3,"duplicate":false,"results":[{"head":3,"duplicate":false}]}`},
		{`[]`, `{"head":0,"duplicate":false,"results":[]}`},
	} {
		if r := s.do("POST", observations, c[0]); r.Body != c[1]+"\n" {
			t.Errorf("%s: got %s", c[0], r.Body)
		}
	}
	slip := decoded[api.Appended](t, s.do("POST", observations, note(5)+"\n"+`{"kind":"note.add"}{"kind":"note.add"}`))
	if !slip.Unmapped || len(slip.Notices) != 1 || slip.Notices[0].Position.Line != 2 || !strings.Contains(slip.Notices[0].Hint, "note.added") {
		t.Errorf("an unmapped kind: %+v", slip)
	}
	if log := decoded[api.Log](t, s.do("GET", "/v1/lineages/main/log?after=4&limit=1", "")); len(log.Records) != 1 || string(log.Records[0].Payload) != "{}" {
		t.Errorf("a missing payload: %+v", log)
	}
}

func TestIntegersAndOddBytesSurvive(t *testing.T) {
	s := serve(t, notesApp)
	const odd = `\u0000 ` + "\xe9" + ` \ud800 <&>`
	const shown = `\u0000 \udce9 \ud800 <&>`
	text := "\ufeff" + `{"kind":"note.added","id":"` + odd + `","source":"` + odd + `","payload":{"n":9007199254740993,"text":"` + odd + `"}}
		{"kind":"note.added","id":"` + strings.Replace(odd, "d800", "d801", 1) + `","payload":{"n":9007199254740992}}`
	if a := decoded[api.Appended](t, s.do("POST", observations, text)); a.Head != 3 {
		t.Fatalf("ids that differ in a lone surrogate: %+v", a)
	}
	rows := decoded[api.Facts](t, s.do("GET", "/v1/lineages/main/facts/note", "")).Rows
	if got := fmt.Sprintf("%s", rows); got != `[{"n":9007199254740992,"text":""} {"n":9007199254740993,"text":"`+shown+`"}]` {
		t.Error(got)
	}
	log := s.do("GET", "/v1/lineages/main/log", "").Body
	for _, want := range []string{`"id":"` + shown, `"source":"` + shown, `{"n":9007199254740993,"text":"` + shown} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s: %s", want, log)
		}
	}
}

// BenchmarkAppend is a whole append, with the commit shared among 64 callers.
func BenchmarkAppend(b *testing.B) {
	handler := api.Handler(openNode(b, notesApp), token)
	var next atomic.Int64
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			w := httptest.NewRecorder()
			r, _ := http.NewRequest("POST", observations, strings.NewReader(note(int(next.Add(1)))))
			r.Header.Set("Authorization", "Bearer "+token)
			if handler.ServeHTTP(w, r); w.Code != http.StatusOK {
				b.Error(w.Body)
			}
		}
	})
}
