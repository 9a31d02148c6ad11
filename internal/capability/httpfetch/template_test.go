package httpfetch_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// summary spells a frozen request as its URL, headers and body, or a failure as its code.
func summary(req effect.Request, err error) string {
	if err != nil {
		return diag.Code(err)
	}
	in := gjson.ParseBytes(req.Input)
	parts := []string{strings.TrimPrefix(in.Get("url").Str, "https://api.example.com")}
	for name, v := range in.Get("headers").ForEach {
		parts = append(parts, name.Str+"="+v.Str)
	}
	return strings.TrimSpace(strings.Join(append(parts, in.Get("body").Str), " "))
}

const (
	refused  = "http.request.invalid"
	jsonBody = "/api/ content-type=application/json "
)

func TestTemplatesFillEachPlace(t *testing.T) {
	for _, c := range []struct{ request, v, want string }{
		{`path = "/a/$v/${n}x/$$/${tenant}/${effect.id}"`, "b c", "/api/a/b%20c/9007199254740993x/$/acme/e1"},
		{`path = "é b/%41/100%/$v.json"`, "../?#", "/api/%C3%A9%20b/%41/100%25/..%2F%3F%23.json"},
		{`path = "/a/$v"`, "", refused},
		{`path = "/a/$v/b"`, "..", refused},
		{`path = "/a/.$v"`, ".", refused},
		{`path = "/a/$v"`, "%2e%2e", "/api/a/%252e%252e"},
		{`path = "/a?x=$v&page=${v?}", query = { "$top" = 5, y = ["$v", true], z = "${v?}" }`, "", "/api/a?x=&%24top=5&y=&y=true"},
		{`path = "/a?page=${v?}"`, "&b=$n", "/api/a?page=%26b%3D%24n"},
		{`url = "$v", query = { b = 2 }`, "https://API.example.com:443/x y?a=1", "/x%20y?a=1&b=2"},
		{`url = "$v"`, "https://api.example.com/a/%2E./b", refused},
		{`url = "$v"`, "https://api.example.com/orders/#12", refused},
		{`url = "$v"`, "/x", refused},
		{`url = "$v"`, "", refused},
		{`url = "https://$v.example.com/x"`, "api", "/x"},
		{`url = "https://$v.example.com/x"`, "evil.test/", refused},
		{`path = "/", headers = { If-Match = "${v?}", X-N = "$n", X-V = "$v" }`, "", "/api/ x-n=9007199254740993 x-v="},
		{`path = "/", headers = { X-V = "$v" }`, "a\r\nX-Admin: 1", refused},
		{`path = "/", headers = { X-V = "$v" }`, "a ", refused},
		{`path = "/", idempotency_key = "k-$v"`, "1", "/api/ idempotency-key=k-1"},
		{`path = "/", idempotency_key = "$v"`, "", refused},
		{`path = "/", json = { n = "$n", s = "#$n", a = [1.5, { v = "$v" }, ""], d = 2030-01-02, e = {} }`, `"`,
			jsonBody + `{"a":[1.5,{"v":"\""},""],"d":"2030-01-02","e":{},"n":9007199254740993,"s":"#9007199254740993"}`},
		{`path = "/", json = { a = "${v?}", b = ["${v?}", 1] }`, "", jsonBody + `{"b":[1]}`},
		{`path = "/", json = {}`, "", jsonBody + `{}`},
		{`path = "/", form = { "m[v]" = "$v", n = "$n" }`, "a&b=+", "/api/ content-type=application/x-www-form-urlencoded m%5Bv%5D=a%26b%3D%2B&n=9007199254740993"},
		{`path = "/", body = '{"a":"\"$v","n":$n}'`, `","b":"`, jsonBody + `{"a":"\"\",\"b\":\"","n":9007199254740993}`},
		{`path = "/", body = '{"a":$v}'`, `[1, {"b":2}]`, jsonBody + `{"a":[1, {"b":2}]}`},
		{`path = "/", body = '{"a":$v}'`, `1,"admin":true`, refused},
		{`path = "/", body = '{"a":$v}'`, ``, refused},
		{`path = "/", body = '{"a":$v}'`, strings.Repeat("[", 1<<22), refused},
		{`path = "/", body = "$v"`, `{"a":1}`, jsonBody + `{"a":1}`},
		{`path = "/", body = "$v", headers = { content-type = "application/json" }`, `{} {}`, refused},
		{`path = "/", body = "$v", headers = { content-type = "application/x-ndjson" }`, "{}\n{}", "/api/ content-type=application/x-ndjson {}\n{}"},
		{`path = "/", body = "{}\n[$v]", headers = { content-type = "application/x-ndjson" }`, "[\n{}\n]", "/api/ content-type=application/x-ndjson {}\n[[ {} ]]"},
		{`path = "/", body = "a=$v", headers = { Content-Type = "application/x-www-form-urlencoded" }`, "&b", "/api/ content-type=application/x-www-form-urlencoded a=%26b"},
		{`path = "/", body = "<a>$v</a>"`, "</a>&", "/api/ <a>&lt;/a&gt;&amp;</a>"},
		{`path = "/", body = "[$n] $v", headers = { content-type = "text/plain" }`, `"`, `/api/ content-type=text/plain [9007199254740993] "`},
		{`path = "/$v"`, strings.Repeat("a", 64<<10), refused},
		{`path = "/", headers = { a = "$v" }`, strings.Repeat("a", 64<<10), refused},
		{`path = "/", body = "$v"`, strings.Repeat("a", 10<<20+1), refused},
	} {
		a := newApp(t, `base_url = "https://api.example.com/api/"`, `request = { method = "post", `+c.request+` }`, httpfetch.Env{})
		if got := summary(a.Freeze(args(c.v))); got != c.want {
			t.Errorf("%s with %.40q:\ngot  %.200s\nwant %s", c.request, c.v, got, c.want)
		}
	}
}

func TestAnIntentWithNoTemplateSpellsItsRequest(t *testing.T) {
	var columns []value.Column
	for name := range strings.FieldsSeq("order method path url query headers body idempotency_key") {
		columns = append(columns, value.Column{Name: name})
	}
	_, binder, problems := load(t, `base_url = "https://api.example.com/api"`, "", columns)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	type row = map[string]string
	for _, c := range []struct {
		row  row
		want string
	}{
		{row{"path": "/a/b?c=1", "query": `{"d":"x&y","e":[9007199254740993,true],"f":null}`}, "/api/a/b?c=1&d=x%26y&e=9007199254740993&e=true"},
		{row{"url": "https://api.example.com", "headers": `{"X-A":"b"}`, "body": "$x", "idempotency_key": "k"}, "/ idempotency-key=k x-a=b $x"},
		{row{"path": "/", "body": `{"a":1}`}, jsonBody + `{"a":1}`},
		{row{"path": "@evil.test/"}, "/api/@evil.test/"},
		{row{"path": "/a\r\nb"}, "/api/a%0D%0Ab"},
		{row{}, refused},
		{row{"path": "/", "url": "https://api.example.com"}, refused},
		{row{"path": "/../admin"}, refused},
		{row{"path": "https://evil.test/"}, refused},
		{row{"path": "/", "method": "GET / HTTP/1.1"}, refused},
		{row{"path": "/", "method": "trace"}, refused},
		{row{"path": "/", "query": "a=1"}, refused},
		{row{"path": "/", "query": `{"a":{}}`}, refused},
		{row{"path": "/", "headers": `{"a":"b"`}, refused},
		{row{"path": "/", "headers": `{"Host":"evil.test"}`}, refused},
		{row{"path": "/", "headers": `{"Authorization":"Bearer x"}`}, refused},
		{row{"path": "/", "headers": `{"Idempotency-Key":"a"}`, "idempotency_key": "b"}, refused},
	} {
		if c.row["method"] == "" {
			c.row["method"] = "POST"
		}
		var args effect.Args
		for _, column := range columns {
			args.Row = append(args.Row, value.Text(c.row[column.Name]))
		}
		if got := summary(binder.Freeze(args)); got != c.want {
			t.Errorf("%q:\ngot  %s\nwant %s", c.row, got, c.want)
		}
	}
}

var awkward = []string{`"`, "../", "a/b", "?a=b", "#", "&x=1", "a\r\nX-B: c", "$v ${n}", "<script>", "%41+ ;", `\`, "\x00", "é😀", "\xe9", "..", " a", ""}

// FuzzAValueArrivesAsItself asks net/http's server what it received.
func FuzzAValueArrivesAsItself(f *testing.F) {
	for _, v := range awkward {
		f.Add(v)
	}
	type arrival struct {
		*http.Request
		body []byte
	}
	arrivals := make(chan arrival, 1)
	p := serve(f, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r, body}
	})
	query := func(text string) (any, error) { return url.ParseQuery(text) }
	object := func(a arrival) (v any, err error) { return v, json.Unmarshal(a.body, &v) }
	inQuery := func(v string) any { return url.Values{"a": {v}, "b": {"1"}} }
	inObject := func(v string) any { return map[string]any{"a": v, "b": "-" + v} }
	places := []struct {
		request string
		read    func(arrival) (any, error)
		want    func(v string) any
		// barred says whether a value cannot be sent in this place.
		barred func(v string) bool
	}{
		{`path = "/x/$v/y"`, func(a arrival) (any, error) {
			segments := strings.Split(a.RequestURI, "/")
			var err error
			segments[2], err = url.PathUnescape(segments[2])
			return segments, err
		}, func(v string) any { return []string{"", "x", v, "y"} }, func(v string) bool { return slices.Contains([]string{"", ".", ".."}, v) }},
		{`path = "/?a=$v&b=1"`, func(a arrival) (any, error) { return query(a.URL.RawQuery) }, inQuery, nil},
		{`path = "/", query = { a = "$v", b = 1 }`, func(a arrival) (any, error) { return query(a.URL.RawQuery) }, inQuery, nil},
		{`path = "/", form = { a = "$v", b = 1 }`, func(a arrival) (any, error) { return query(string(a.body)) }, inQuery, nil},
		{`path = "/", headers = { a = "$v" }`, func(a arrival) (any, error) { return []any{a.Header["A"], len(a.Header)}, nil },
			func(v string) any { return []any{[]string{v}, 4} },
			func(v string) bool {
				return strings.Trim(v, " \t") != v || strings.ContainsFunc(v, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
			}},
		{`path = "/", json = { a = "$v", b = "-$v" }`, object, inObject, nil},
		{`path = "/", body = '{"a":"$v","b":"-$v"}'`, object, inObject, nil},
	}
	var apps []*app
	for _, place := range places {
		apps = append(apps, newApp(f, local(p.URL), `request = { method = "POST", `+place.request+` }`, httpfetch.Env{}))
	}
	f.Fuzz(func(t *testing.T, v string) {
		v = v[:min(len(v), 4096)]
		for i, place := range places {
			req, err := apps[i].Freeze(args(v))
			if barred := place.barred != nil && place.barred(v); barred != (diag.Code(err) == refused) {
				t.Fatalf("%s with %q: %v", place.request, v, err)
			} else if barred {
				continue
			}
			expect(t, apps[i].attempt(t.Context(), req), effect.Done, "")
			arrived := <-arrivals
			got, err := place.read(arrived)
			// encoding/json cannot return bytes that are not UTF-8.
			if err == nil && !utf8.ValidString(v) && bytes.HasPrefix(arrived.body, []byte("{")) {
				got = map[string]any{"a": value.Unquote(gjson.GetBytes(arrived.body, "a").Raw), "b": value.Unquote(gjson.GetBytes(arrived.body, "b").Raw)}
				place.want = func(v string) any { return inObject(value.Unquote(string(value.AppendQuoted(nil, v)))) }
			}
			if diff := cmp.Diff(place.want(v), got); diff != "" || err != nil {
				t.Errorf("%s with %q: %v %s", place.request, v, err, diff)
			}
		}
	})
}

func FuzzATemplateThatLoadsMakesAWellFormedRequest(f *testing.F) {
	for _, v := range awkward {
		f.Add("/a/$v?b=${v?}", `{"a":"$v","n":$n}`, v)
		f.Add("https://$v.example.com/${n}%", `[$v]`, v)
		f.Add("$v", "$v", v)
	}
	r, _, _ := load(f, example, get, columns)
	f.Fuzz(func(t *testing.T, target, body, v string) {
		headers := map[string]any{"content-type": "application/json"}
		for _, request := range []httpfetch.RequestConfig{{Path: target}, {URL: target}, {Path: "/", Body: body, Headers: headers}} {
			request.Method = "POST"
			binder, problems := r.Bind(httpfetch.BindingConfig{Request: &request}, columns)
			if len(problems) > 0 {
				continue
			}
			req, err := binder.Freeze(args(v))
			if err != nil {
				if code := diag.Code(err); code != refused && code != "http.egress.denied" {
					t.Fatal(err)
				}
				continue
			}
			u, err := url.Parse(gjson.GetBytes(req.Input, "url").Str)
			if err != nil || !json.Valid(req.Input) || u.User != nil || u.Fragment != "" || request.URL == "" && u.Host != "api.example.com" {
				t.Fatalf("%v: %s", err, req.Input)
			}
			sent := gjson.GetBytes(req.Input, "body").Str
			if strings.Contains(strings.ReplaceAll(body, "$$", ""), "$") && sent != "" && !strings.Contains(body, "\n") && !json.Valid([]byte(sent)) {
				t.Fatalf("%q with %q gave %s", body, v, sent)
			}
		}
	})
}
