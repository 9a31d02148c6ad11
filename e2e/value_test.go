//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestIntegersAreExactAllTheWayRound(t *testing.T) {
	t.Parallel()
	p := newProvider(t, func(w http.ResponseWriter, r request) { fmt.Fprint(w, r.body) })
	a := newApp(t, "numbers", p)
	numbers := []string{"9007199254740993", "9007199254740992", "9223372036854775807", "-9007199254740993"}
	var observations, requests, echoes []string
	for _, n := range numbers {
		observations = append(observations, `{"kind": "number", "payload": {"n": `+n+`}}`)
		requests = append(requests, fmt.Sprintf(`/%[1]s?n=%[1]s %[1]s {"n":%[1]s}`, n))
		echoes = append(echoes, n+" "+n)
	}
	a.work(fine, observations[1:]...)
	s := a.serve()
	s.call(http.StatusOK, "POST", "/v1/lineages/main/observations", observations[0])
	a.awaitSucceeded(len(numbers))

	var got []string
	for _, r := range p.received() {
		got = append(got, r.RequestURI+" "+r.Header.Get("X-N")+" "+r.body)
	}
	same(t, got, requests...)
	same(t, a.facts("echoed", "sent received"), echoes...)
	same(t, a.facts("odd_one", "n"), numbers[0])
	same(t, a.effects("identity.n"), numbers...)
	same(t, pick(a.receipts(), "identity.n"), numbers...)
	a.run(fine, "facts", "echoed").says(numbers...)
	if page := s.call(http.StatusOK, "GET", "/v1/lineages/main/facts/odd_one", ""); !strings.Contains(page, numbers[0]) {
		t.Errorf("the API answered %s", page)
	}
	a.feed(`{"kind": "number", "payload": {"n": 9223372036854775808}}`, "append", "-").exits(badInput).says("mapper.field.type")
}

// carried returns the place that a request of the "values" app is for, and all that it carries there.
func carried(r request) string {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	place, values := segments[1], r.URL.Query()
	if place == "path" && len(segments) == 4 && segments[3] == "end" {
		segment, _ := url.PathUnescape(segments[2])
		values.Add("v", segment)
	}
	for name, lines := range r.Header {
		if name == "X-Value" {
			values["v"] = append(values["v"], lines...)
		} else if strings.HasPrefix(name, "X-") {
			values[name] = lines
		}
	}
	var members map[string]string
	if place == "form" {
		values, _ = url.ParseQuery(r.body)
	} else if json.Unmarshal([]byte(r.body), &members) == nil {
		for name, v := range members {
			values.Add(name, v)
		}
	}
	return fmt.Sprintf("%s %q", place, values)
}

func TestAValueArrivesAsThatValueAndNothingMore(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "values", p)
	// Each value has the place, if any, where it cannot be written and so is not sent.
	values := map[string]string{
		`a", "admin": "true`: "", `back\`: "", "../../admin": "", "a?admin=1": "", "a#b": "", "a&admin=1": "", "a+b c;d": "",
		"%2e%2e%2f": "", "$other": "", "${effect.id}": "", "$$": "", "<script>alert(1)</script>": "", "é😀": "",
		"..": "path", "a\r\nX-Admin: 1": "header", "\x1b[2J": "header",
	}
	var observations, want, refused []string
	for v, unfit := range values {
		observations = append(observations, observation("value", fields{"v": v, "other": "leaked"}))
		for _, place := range []string{"path", "query", "header", "json", "body", "form"} {
			if place == unfit {
				refused = append(refused, "intent."+place+" "+v+" http.request.invalid")
			} else {
				want = append(want, fmt.Sprintf("%s %q", place, url.Values{"v": {v}}))
			}
		}
	}
	a.work(fine, observations...)
	var got []string
	for _, r := range p.received() {
		got = append(got, carried(r))
	}
	same(t, got, want...)
	same(t, pick(a.rows("effects", "list", "--state", "failed"), "intent identity.v code"), refused...)
	for _, args := range [][]string{{"log"}, {"facts", "value"}, {"effects", "list"}} {
		a.run(fine, args...)
	}
	a.printedOnlyText()
}
