package fuzz

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/schedule"
	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/fixture"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/schema"
	"github.com/tarski/tarski/internal/value"
)

// Any bytes survive being written as a JSON string, and encoding/json reads text as we do.
func FuzzQuoting(f *testing.F) {
	f.Add("a\"\\\n\x00é😀")
	f.Add("\xed\xa0\x80\xed\xb0\x80\xff")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := value.AppendQuoted(nil, text)
		var theirs string
		if err := json.Unmarshal(quoted, &theirs); err != nil || value.Unquote(string(quoted)) != text || utf8.ValidString(text) && theirs != text {
			t.Fatalf("%q is written %s (%v)", text, quoted, err)
		}
		if portable := value.Portable(quoted); !utf8.Valid(portable) || !json.Valid(portable) {
			t.Fatalf("%q is shown as %q", text, portable)
		}
	})
}

func keyOf(text string) (*manifest.File, bool) {
	file, err := manifest.Parse(diag.Source{Text: text})
	return file, err == nil
}

// Durations, rates and sizes are never negative, and read the same once written out.
func FuzzQuantities(f *testing.F) {
	for _, text := range []string{"1.5d2h", "250 ms", "100/s", "5/10m", "64KiB", "1,000"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := value.ParseDuration(text)
		if theirs, refused := time.ParseDuration(text); err == nil && (d < 0 || must(value.ParseDuration(d.String())) != d) || refused == nil && theirs >= 0 && d != theirs {
			t.Fatalf("the duration is %v (%v)", d, err)
		}
		if rate, err := effect.ParseRate(text); err == nil && (rate.Interval() <= 0 || must(effect.ParseRate(rate.String())) != rate) {
			t.Fatalf("the rate is %v", rate)
		}
		if file, ok := keyOf(fmt.Sprintf("size = %q", text)); ok {
			if size := file.Root.Get("size").Size(1); size <= 0 || size >= 2<<30 {
				t.Fatalf("the size is %d", size)
			}
		}
	})
}

func TestAStrayCharacterInAManifestIsNamed(t *testing.T) {
	if _, err := manifest.Parse(diag.Source{Text: "app_id =\u00a0'a'"}); err == nil || !strings.Contains(err.Message, "U+00A0") {
		t.Error(err)
	}
}

// A schedule's times go forward with none skipped, and its glob matches as path.Match does.
func FuzzSchedule(f *testing.F) {
	f.Add("30 2 * * MON-FRI", uint8(1), uint32(1_900_000_000), "shop:*", "shop:a")
	f.Add("*/20 0 0 L,15W * ?", uint8(2), uint32(1_800_000_000), "*a*b", "cab")
	f.Add("@Daily", uint8(3), uint32(1_325_100_000), "a.b", "a-b")
	zones := []string{"UTC", "Europe/Paris", "Australia/Lord_Howe", "Pacific/Apia"}
	f.Fuzz(func(t *testing.T, cron string, zone uint8, seconds uint32, glob, name string) {
		file, ok := keyOf(fmt.Sprintf("[s]\nkind = 'k'\ncron = %q\ntimezone = %q\nlineage = %q", cron, zones[int(zone)%len(zones)], glob))
		if !ok {
			return
		}
		s := schedule.Read(file.Root.Get("s"))
		if file.Problems().Err() != nil {
			return
		}
		from := time.Unix(int64(seconds), 0)
		if next := s.Next(from); !next.IsZero() && (!next.After(from) || !s.Next(from.Add(next.Sub(from)/2)).Equal(next)) {
			t.Fatalf("after %v comes %v, and from half way %v", from, next, s.Next(from.Add(next.Sub(from)/2)))
		}
		if want, _ := path.Match(glob, name); lineage.CheckName(name) == nil && !strings.Contains(glob, `\`) && s.Matches(name) != want {
			t.Fatalf("%q matches %q: %v", glob, name, !want)
		}
	})
}

// A fact given to why or why-not reads back as it is printed, and the two agree on whether it holds.
func FuzzFact(f *testing.F) {
	f.Add(`r("a,\"b", 1_000, 1.5, true)`)
	f.Add(`d('a', _).`)
	f.Add(`d(a, 2)`)
	program := rulestest.Load(f, "relation r(s: text, n: int, x: float, b: bool)\nrelation d(s: text, n: int)\n"+
		`rule r("a", 1, 1.5, true). rule d(s, n + 1) :- r(s, n, _, _), not r(s, 2, _, _).`)
	db := engine.Compile(program, nil).New()
	db.Settle()
	f.Fuzz(func(t *testing.T, text string) {
		p, err := explain.ParseFact(program, text)
		if err != nil {
			coded(t, err)
			return
		}
		cutShort := strings.Contains(p.String(), " bytes)")
		if again, err := explain.ParseFact(program, p.String()); !cutShort && (err != nil || again.String() != p.String() || !slices.Equal(again.Columns, p.Columns)) {
			t.Fatalf("%s reads back as %v (%v)", p, again, err)
		}
		if got := explain.WhyNot(db, p); got.Holds != (len(slices.Collect(p.Rows(db))) > 0) {
			t.Fatal(got)
		}
	})
}

// Masking leaves JSON, is idempotent, and leaves nothing where encoding/json would find the field.
func FuzzMask(f *testing.F) {
	f.Add(`{"a":[{"B":1},{"b":{"c":2}}],"\u0061":{"b":null},"z":3}`, "a.b")
	f.Add(` [[1,"x"],{"k":[2]}] `, "*.0")
	var masked func(v any, path []string) bool
	masked = func(v any, path []string) bool {
		if len(path) == 0 {
			return v == classify.Masked
		}
		object, _ := v.(map[string]any)
		for name, member := range object {
			if (path[0] == classify.Any || strings.EqualFold(name, path[0])) && !masked(member, path[1:]) {
				return false
			}
		}
		return true
	}
	f.Fuzz(func(t *testing.T, document, field string) {
		if !json.Valid([]byte(document)) || !utf8.ValidString(field) || strings.ContainsRune(field, utf8.RuneError) {
			return
		}
		fields := classify.Fields{{Path: strings.Split(field, "."), Class: classify.Sensitive}}
		got := fields.Mask([]byte(document))
		var v any
		decoder := json.NewDecoder(bytes.NewReader(got))
		decoder.UseNumber()
		if err := decoder.Decode(&v); err != nil || !masked(v, fields[0].Path) || !bytes.Equal(fields.Mask(got), got) {
			t.Fatalf("masked as %s (%v)", got, err)
		}
	})
}

// A schema compiles or is refused, and white space changes no verdict.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"number","multipleOf":0.5,"maximum":1e3}}}`, `{"n": 1.5}`)
	f.Add(`{"items":{"anyOf":[{"$ref":"#"},{"pattern":"^a","format":"date"}]},"uniqueItems":true}`, `[["a"], "\ud800"]`)
	f.Fuzz(func(t *testing.T, text, document string) {
		s, err := schema.Compile("s.json", map[string][]byte{"s.json": []byte(text)})
		if err != nil {
			coded(t, err)
			return
		}
		var spaced bytes.Buffer
		malformed := json.Indent(&spaced, []byte(document), "", " ")
		if err := s.Validate([]byte(document)); err == nil && malformed != nil || (err == nil) != (s.Validate(spaced.Bytes()) == nil) {
			t.Fatalf("%v, and with spaces %v", err, s.Validate(spaced.Bytes()))
		}
	})
}

// A plugin's problems each have a code and a place.
func FuzzPlugin(f *testing.F) {
	f.Add("[[mappers]]\nkind = 'paid'\nrelation = 'paid'\ncolumns = { n = 'response.json.n' }\n"+
		"[capabilities.intents.'intent.pay']\ncapability = 'http.fetch'\nresource = 'pay'\nreceipt_kind = 'paid'\nreceipt_schema = 'schemas/s.json'\n"+
		"request = { method = 'POST', path = '/$n' }\n", `{"type":"object"}`)
	f.Fuzz(func(t *testing.T, plugin, schema string) {
		files := maps.Clone(shopApp().Files)
		files["tarski.toml"] = append([]byte("plugins = ['p']\n"), files["tarski.toml"]...)
		files["plugins/p/plugin.toml"], files["plugins/p/schemas/s.json"] = []byte(plugin), []byte(schema)
		files["plugins/p/ontology/p.dh"] = []byte("relation paid(n: int)\nrelation intent.pay(n: int)\nrule intent.pay(1).")
		_, err := app.Load(files)
		problems, listed := errors.AsType[diag.List](err)
		if err != nil && !listed || slices.ContainsFunc(problems, func(e *diag.Error) bool { return e.Code == "" || e.Pos.File == "" }) {
			t.Fatal(err)
		}
	})
}

// A fixture that runs passes against what --update wrote for it.
func FuzzFixture(f *testing.F) {
	f.Add(`{"kind":"asked","payload":{"order":"a","cents":500}}
{"respond":"intent.refund","identity":{"order":"a"},"outcome":"not_taken"}
{"advance":"5m"}
{"respond":"intent.refund","identity":{"order":"a"},"status":200,"json":{"id":"r"}}`, `{"facts":{"issued":[],"share":[]},"effects":[]}`)
	program, dir := lineage.Prepare(shopApp()), f.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "fixtures"), 0o700))
	f.Fuzz(func(t *testing.T, script, expected string) {
		must(0, os.WriteFile(filepath.Join(dir, "fixtures", "f.jsonl"), []byte(script), 0o600))
		must(0, os.WriteFile(filepath.Join(dir, "fixtures", "f.expected.json"), []byte(expected), 0o600))
		found := must(fixture.Find(dir, nil))[0]
		if _, err := found.Verify(program, true); err != nil {
			coded(t, err)
		} else if again, err := found.Verify(program, false); err != nil || len(again.Differences) > 0 {
			t.Fatalf("%+v (%v)", again, err)
		}
	})
}

// A script gives JSON or a failure of its own, and never takes the sandbox down.
func FuzzSandbox(f *testing.F) {
	f.Add("def main(input):\n  return {k: [v * 2, str(v)] for k, v in input.items()}", `{"a":1.5}`)
	pool := sandbox.NewPool()
	f.Cleanup(pool.Close)
	f.Fuzz(func(t *testing.T, script, input string) {
		if !gjson.Valid(input) || !json.Valid([]byte(input)) {
			return
		}
		job := must(json.Marshal(sandbox.Job{Script: script, Input: []byte(input), Steps: 10_000, TimeoutMS: 1000}))
		if got := sound(t, pool.Attempt(t.Context(), effect.Call{Request: effect.Request{Input: job}})); got.Outcome == effect.NotTaken {
			t.Fatal(got.Detail)
		}
	})
}
