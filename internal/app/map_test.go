package app_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

// mapperOf returns an app with one mapper, of kind "k" into r, and the given further keys.
func mapperOf(t testing.TB, columns, keys string) *app.App {
	t.Helper()
	return load(t, files("[[mappers]]\nkind = 'k'\nrelation = 'r'\n"+keys, "relation r("+columns+")"))
}

func observed(payload string) app.Observation {
	return app.Observation{Kind: "k", Payload: []byte(payload), Head: 7, Time: 1000, ID: "o1", Actor: "ops", Lineage: "acme:1", Tenant: "acme"}
}

func receipt(outcome, response string) app.Observation {
	return app.Observation{Kind: "effect.result", Intent: "intent.pay", Payload: fmt.Appendf(nil,
		`{"intent":"intent.pay","identity":{"order":"A"},"outcome":%q,"response":%s}`, outcome, response)}
}

func answered(body string) app.Observation {
	return receipt("done", `{"status":200,"headers":{"x-request-id":"q1"},"body":`+string(value.AppendQuoted(nil, body))+`}`)
}

// outcome spells the facts that an observation gives, or the code of its refusal.
func outcome(a *app.App, o app.Observation) string {
	m, err := a.Map(o)
	if err != nil {
		return diag.Code(err)
	}
	var facts []string
	for _, f := range m.Facts {
		facts = append(facts, f.Row.Fact(f.Relation.Name))
	}
	return strings.Join(facts, " ")
}

const (
	missing   = "mapper.field.missing"
	wrongType = "mapper.field.type"
	duplicate = "mapper.field.duplicate"
	tooLarge  = "mapper.payload.too_large"
)

func TestMapping(t *testing.T) {
	for _, c := range []struct {
		name, columns, keys string
		payloads            map[string]string
	}{
		{"int", "n: int", `columns = { n = "n" }`, map[string]string{
			`{"n":9007199254740993}`: "r(9007199254740993)", "\n{ \"n\" : 12.0 }\n": "r(12)", `{"n":1e3}`: "r(1000)", `{"n":-0.0}`: "r(0)",
			`{"n":9007199254740993.0}`: "r(9007199254740993)", `{"n":-9223372036854775808}`: "r(-9223372036854775808)", `{"n":1200E-2}`: "r(12)",
			`{"n":9223372036854775808}`: wrongType, `{"n":1.5}`: wrongType, `{"n":"12"}`: wrongType, `{"n":1e99999999999999999999}`: wrongType,
			`{"n":1.0000000000000000001}`: wrongType, `{"n":true}`: wrongType, `[1]`: wrongType, `"n"`: wrongType,
			`{}`: missing, `{"n":null}`: missing, `null`: missing, `{"N":1}`: missing,
			`{"n":1,"n":2}`: duplicate, `{"n":1,"\u006e":2}`: duplicate, `{"m":1,"m":2,"n":3}`: "r(3)",
		}},
		{"text", "s: text", `columns = { s = "s" }`, map[string]string{
			`{"s":"a\"\n\u0000"}`: `r("a\"\n\x00")`, `{"s":"\ud800"}`: `r("\xed\xa0\x80")`, "{\"s\":\"\xe9\"}": `r("\xe9")`,
			`{"s":12}`: wrongType, `{"s":{}}`: wrongType,
		}},
		{"float and bool", "f: float, b: bool", `columns = { f = "0", b = "1" }`, map[string]string{
			`[ 2 , false ]`: "r(2.0, false)", `[1e999,true]`: wrongType, `[1,0]`: wrongType, `[1]`: missing,
		}},
		{"paths", "a: int, b: int, c: int", `columns = { a = "x.1.y", b = "/p.q/~0~1", c = "*.#" }`, map[string]string{
			`{"z":{"#":9},"x":[0,{"y":1}],"p.q":{"~/":2},"*":{"#":3}}`: "r(1, 2, 3)",
			`{"x":{"1":{"y":1}},"p.q":{"~/":2},"z":[1]}`:               missing,
		}},
		{"variables", "h: int, t: int, i: text, a: text, l: text, n: text",
			`columns = { h = "$head", t = "$time", i = "$id", a = "$actor", l = "$lineage", n = "$tenant" }`,
			map[string]string{`null`: `r(7, 1000, "o1", "ops", "acme:1", "acme")`}},
		{"JSON text", "j: text", `columns = { j = { json = "v" } }`, map[string]string{
			`{"v": { "b" : [9007199254740993, "< \ud800"] }}`: `r("{\"b\":[9007199254740993,\"< \\ud800\"]}")`, `{"v":"a"}`: `r("\"a\"")`,
		}},
		{"defaults", "n: float, s: text", "columns = { n = 'a.n' }\ndefaults = { n = 5, s = 'fixed' }", map[string]string{
			`{}`: `r(5.0, "fixed")`, `{"a":null}`: `r(5.0, "fixed")`, `{"a":{"n":1}}`: `r(1.0, "fixed")`, `{"a":"x"}`: wrongType, `{"a":{"n":"1"}}`: wrongType,
		}},
		{"where", "", `where = { type = ["a", "b"], v.n = 1, "$tenant" = "acme" }`, map[string]string{
			`{"type":"b","v":{"n":1.0}}`: "r()", `{"type":"c","v":{"n":1}}`: "", `{"type":"a","v":{"n":"1"}}`: "", `{}`: "", `{"type":"c","type":"a"}`: duplicate,
		}},
		{"each", "o: text, i: int, s: text", "each = 'lines'\ncolumns = { o = '$.order', i = '$index', s = 'item.sku' }", map[string]string{
			`{"lines":[{"item":{"sku":"x"}}, {"item":{"sku":"y"}}],"order":"A"}`: `r("A", 0, "x") r("A", 1, "y")`,
			`{"order":"A","lines":[{"item":{"sku":"x"}},{}]}`:                    missing,
			`{"order":"A","lines":[ ]}`:                                          "",
			`{"lines":[]}`:                                                       missing, `{"order":"A"}`: missing, `{"order":"A","lines":null}`: missing, `{"order":"A","lines":{}}`: wrongType,
		}},
		{"each over scalars", "n: int", "each = '$'\ncolumns = { n = '.' }", map[string]string{`[1, 2]`: "r(1) r(2)", `[1,null]`: missing}},
		{"where with each", "n: int", "each = 'l'\nwhere = { open = true }\ncolumns = { n = 'n' }", map[string]string{
			`{"open":true,"l":[{"n":1,"open":false}]}`: "", `{"l":[{"n":1}]}`: "", `{"l":[{"n":1,"open":true},{"open":false},{"n":3}]}`: "r(1)",
			`{"open":true,"l":[{"n":1},{"n":2}]}`: "r(1) r(2)", `{"open":false,"l":[{"n":1}]}`: "", `{"open":false}`: "", `{}`: missing,
			`{"open":false,"l":[{"n":1,"open":true}]}`: "r(1)", `{"l":[{"open":true,"open":false}]}`: duplicate,
		}},
		{"where on the payload with each", "n: int", "each = 'l'\nwhere = { '$.open' = true, '$index' = 1 }\ncolumns = { n = 'n' }", map[string]string{
			`{"open":true,"l":[{"n":1},{"n":2,"open":false}]}`: "r(2)", `{"l":[{"n":1},{"n":2,"open":true}]}`: "",
		}},
		{"payload_limit", "", "payload_limit = '10B'\nwhere = { a = 1 }", map[string]string{`{"a":1}   `: "r()", `{"a":1}    `: tooLarge, `{"a":2}    `: ""}},
		{"default limit", "", "", map[string]string{`"` + strings.Repeat("x", 1<<20) + `"`: tooLarge}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := mapperOf(t, c.columns, c.keys)
			for payload, want := range c.payloads {
				if got := outcome(a, observed(payload)); got != want {
					t.Errorf("%.80s: got %s, want %s", payload, got, want)
				}
			}
		})
	}
}

func TestRefusalNamesLinePathAndValueAndYieldsNothing(t *testing.T) {
	a := mapperOf(t, "n: int", "columns = { n = 'n' }\n[[mappers]]\nkind = 'k'\nrelation = 'r'\neach = 'l'\ncolumns = { n = 'a.b' }")
	m, err := a.Map(observed(`{"n":1,"l":[{"a":{"b":1}},{"a":{"b":"` + "\u009b" + strings.Repeat("x", 500) + `"}}]}`))
	if err == nil || len(m.Facts) > 0 || len(err.Error()) > 250 {
		t.Fatalf("%v, %v", m, err)
	}
	for _, want := range []string{"tarski.toml:9", "a.b in element 1 of l", `"\u009bxxx`} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestKeysSayWhichRowsGo(t *testing.T) {
	replaced := func(key, payload string) []string {
		m, err := mapperOf(t, "o: text, n: int", "each = 'l'\ncolumns = { o = '$.o', n = '.' }\n"+key).Map(observed(payload))
		must(t, err)
		for _, f := range m.Facts {
			if slices.Contains(m.Replaces, f.Key) != (key != "") || (f.Key == "") != (key == "") {
				t.Errorf("%s: key %q, replaces %q", key, f.Key, m.Replaces)
			}
		}
		return m.Replaces
	}
	const full, empty, other = `{"o":"A","l":[1,2,1]}`, `{"o":"A","l":[]}`, `{"o":"B","l":[]}`
	for key, want := range map[string][2]int{"": {0, 0}, "key = []": {1, 1}, "key = ['o']": {1, 1}, "key = ['n', 'o']": {2, 0}} {
		if got := [2]int{len(replaced(key, full)), len(replaced(key, empty))}; got != want {
			t.Errorf("%s: replaces %v keys, want %v", key, got, want)
		}
	}
	if a := replaced("key = ['o']", full); !slices.Equal(a, replaced("key = ['o']", empty)) || slices.Equal(a, replaced("key = ['o']", other)) {
		t.Error("an empty list must replace its own order's rows, and no other's")
	}
}

func TestReceipts(t *testing.T) {
	const listed = "each = 'response.json.l'\ncolumns = { s = 's' }\nwhere = "
	otherIntent := answered(`{"id":"x"}`)
	otherIntent.Intent = "intent.other"
	const id, feed, body = `columns = { s = "response.json.id" }`, "each = 'response.json.items'\nkey = []\ncolumns = { s = '.' }", `columns = { s = "response.body" }`
	for _, c := range []struct {
		keys string
		o    app.Observation
		want string
	}{
		{id, answered("\uFEFF {\"id\":\"x\"}\n"), `r("x")`},
		{id, otherIntent, ""},
		{id, receipt("refused", `{"status":402,"body":"{\"id\":\"x\"}"}`), ""},
		{id, answered(`{"id":"x"`), wrongType},
		{id, answered(""), missing},
		{id, receipt("done", `{"status":200,"body_base64":"eyJpZCI6IukifQ=="}`), `r("\xe9")`},
		{id + "\ndefaults = { s = '' }", answered("<html>"), wrongType},
		{id + "\nwhere = { 'response.json.ok' = true }", answered("<html>"), wrongType},
		{id + "\nwhere = { 'response.json.ok' = true }", answered(`{"ok":false}`), ""},
		{id + "\nwhere = { 'response.status' = 402 }", receipt("refused", `{"status":402,"body":"{\"id\":\"x\"}"}`), `r("x")`},
		{id + "\nwhere = { outcome = 'refused' }", answered("<html>"), ""},
		{id + "\npayload_limit = 10", answered(`{"id":"x"}`), `r("x")`},
		{id + "\npayload_limit = 9", answered(`{"id":"x"}`), tooLarge},
		{feed, answered(`{"items":["a"]}`), `r("a")`},
		{listed + "{ state = 'x' }", answered(`{"l":[{"s":"a","state":"x"},{"s":"b"}]}`), `r("a")`},
		{listed + "{ outcome = 'won' }", answered(`{"l":[{"s":"a","outcome":"won"},{"s":"b"}]}`), `r("a")`},
		{listed + "{ outcome = 'won' }", receipt("refused", `{"status":402,"body":"no"}`), ""},
		{listed + "{ outcome = 'refused' }", answered(`{"l":[{"s":"a","outcome":"refused"}]}`), ""},
		{listed + "{ 'response.status' = 402 }", receipt("refused", `{"status":402,"body":"{\"l\":[{\"s\":\"a\"}]}"}`), `r("a")`},
		{listed + "{ 'response.json.ok' = true }", answered(`{"ok":false}`), ""},
		{listed + "{ intent = 'intent.other' }", answered("<html>"), ""},
		{feed, answered("<html>Sign in</html>"), wrongType},
		{feed, answered(`{"error":"sign in"}`), missing},
		{feed, answered(""), missing},
		{feed, answered(strings.Repeat("[", 1<<20)), wrongType},
		{body, answered("a\r\n"), `r("a\r\n")`},
		{body, receipt("done", `{"status":200,"body_base64":"/wA="}`), `r("\xff\x00")`},
		{body, receipt("done", `{"status":200}`), missing},
		{`columns = { s = "response.headers.X-Request-ID" }`, answered(""), `r("q1")`},
		{`columns = { s = "identity.order" }`, answered("<html>"), `r("A")`},
	} {
		a := load(t, files(payments+"[[mappers]]\nkind = 'effect.result'\nintent = 'intent.pay'\nrelation = 'r'\n"+c.keys, payRules+"relation r(s: text)"))
		if got := outcome(a, c.o); got != c.want {
			t.Errorf("%s\n%.200s\ngot %s, want %s", c.keys, c.o.Payload, got, c.want)
		}
		if m, err := a.Map(receipt("unknown", `{"status":500,"body":"{\"items\":[]}"}`)); err != nil || len(m.Facts)+len(m.Replaces) > 0 {
			t.Errorf("%s: a 500 gave %v, %v", c.keys, m, err)
		}
	}
}

func TestResolutionIsMappedLikeAnyObservation(t *testing.T) {
	a := load(t, files("[[mappers]]\nkind = 'effect.resolved'\nrelation = 'r'\ncolumns = { s = 'actor' }", "relation r(s: text)"))
	if got := outcome(a, app.Observation{Kind: "effect.resolved", Payload: []byte(`{"outcome":"failed","actor":"ops"}`)}); got != `r("ops")` {
		t.Error(got)
	}
}

func TestSharedTextCountsTowardsTheOutputLimit(t *testing.T) {
	a := mapperOf(t, "s: text, n: int", "each = 'l'\ncolumns = { s = '$.s', n = '$index' }")
	payload := `{"s":"` + strings.Repeat("x", 500_000) + `","l":[` + strings.Repeat("0,", 1000) + `0]}`
	if _, err := a.Map(observed(payload)); diag.Code(err) != "mapper.output.too_large" {
		t.Error(err)
	}
}

func TestIntsAgreeWithExactArithmetic(t *testing.T) {
	a := mapperOf(t, "n: int", "columns = { n = '$' }")
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,19})(\.[0-9]?0{0,3}[05])?([eE][-+]?[012]?[0-9])?`).Draw(t, "number")
		want := wrongType
		if exact, _ := new(big.Rat).SetString(number); exact.IsInt() && exact.Num().IsInt64() {
			want = "r(" + exact.Num().String() + ")"
		}
		if got := outcome(a, observed(number)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

// FuzzMap holds a declarative mapper and a script that says the same to the same rows.
func FuzzMap(f *testing.F) {
	const mapper = payments + "[[mappers]]\nkind = 'effect.result'\n"
	const rules = payRules + "relation r(s: text, n: int)"
	declared := load(f, files(mapper+"relation = 'r'\neach = 'response.json.l'\ncolumns = { s = 's', n = '$.response.json.n' }", rules))
	scripted := files(mapper+"script = 'mappings/m.star'\nrelations = ['r']", rules)
	scripted["mappings/m.star"] = []byte(`def map(obs): return [row("r", s = e["s"], n = obs.payload["response"].json["n"]) for e in obs.payload["response"].json["l"]]`)
	script := load(f, scripted)
	f.Add(`{"n":1e2,"l":[{"s":"\ud800\\"},{"x":[{}],"\u0073":"]"}]}`)
	f.Add(`<html>`)
	f.Fuzz(func(t *testing.T, body string) {
		a, b := outcome(declared, answered(body)), outcome(script, answered(body))
		if strings.HasPrefix(a, "r(") && a != b && b != duplicate && b != tooLarge && b != wrongType {
			t.Errorf("columns give %s, and the script %s", a, b)
		}
		if !json.Valid([]byte(strings.TrimPrefix(body, "\uFEFF"))) && (!strings.HasPrefix(a, "mapper.") || !strings.HasPrefix(b, "mapper.")) {
			t.Errorf("a body that is not JSON gave %q and %q", a, b)
		}
	})
}

func BenchmarkMap(b *testing.B) {
	refunds := load(b, read(b, "testdata/refunds"))
	run := func(name string, a *app.App, o app.Observation, rows int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if m, err := a.Map(o); len(m.Facts) != rows {
					b.Fatal(m, err)
				}
			}
		})
	}
	run("observation", refunds, app.Observation{Kind: "refund.requested", Payload: []byte(`{"order":{"id":"A-1042"},"customer":"c-77","amount":4200}`)}, 1)
	run("receipt", refunds, app.Observation{Kind: "effect.result", Intent: "intent.refund", Payload: []byte(`{"effect":"5f1d0c9e7a3b42d8a6c1e0f9b7d35a24",` +
		`"request_id":"5f1d0c9e7a3b42d8a6c1e0f9b7d35a24.1","attempt":1,"intent":"intent.refund","identity":{"order":"A-1042"},"caused_by":17,"outcome":"done","captured_at":1798876800000,` +
		`"request":{"method":"POST","url":"https://pay.example.com/v1/refunds","headers":{"content-type":"application/json"},"body":"{\"amount\":4200,\"order\":\"A-1042\"}"},` +
		`"response":{"status":200,"headers":{"content-type":"application/json","content-length":"15"},"body":"{\"id\":\"re_881\"}"},` +
		`"egress":{"host":"pay.example.com","address":"192.0.2.7:443","rule":"base_url"}}`)}, 1)
	list := mapperOf(b, "n: int", "each = '$'\ncolumns = { n = 'n' }")
	for _, n := range []int{1000, 100_000} {
		run(fmt.Sprint("each/", n), list, observed("["+strings.Repeat(`{"n":12},`, n-1)+`{"n":12}]`), n)
	}
}
