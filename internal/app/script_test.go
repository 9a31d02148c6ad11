package app_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/app"
)

// scripted returns an app whose map(obs) has the given body, for outside observations and receipts.
func scripted(t *testing.T, body string) *app.App {
	t.Helper()
	const keys = "script = 'mappings/m.star'\nrelations = ['r', 'latest']\nkey = { latest = [] }\n"
	f := files(payments+"[[mappers]]\nkind = 'k'\n"+keys+"[[mappers]]\nkind = 'effect.result'\n"+keys,
		payRules+"relation r(s: text, n: int)\nrelation latest(f: float)")
	f["mappings/m.star"] = []byte("seen = []\ndef map(obs):\n  " + body)
	return load(t, f)
}

func TestScripts(t *testing.T) {
	const response = "r = obs.payload['response']\n  return "
	for _, c := range []struct {
		body string
		o    app.Observation
		want string
	}{
		{`return [row("r", s = obs.payload["s"], n = obs["payload"]["n"] + 1), row("latest", f = obs.head)]`,
			observed(`{"s":"\udc00","n":9007199254740992}`), `r("\xed\xb0\x80", 9007199254740993) latest(7.0)`},
		{`return [row("r", s = json.encode(json.decode(obs.payload)), n = 6 / 2)]`, observed(`"[ 12345678901234567890123 ]"`), `r("[12345678901234567890123]", 3)`},
		{`print(obs, obs == {})`, observed(`1`), ""},
		{`return [row("r", s = 1, n = 1)]`, observed(`1`), wrongType},
		{`return [row("r", s = "", n = 1 << 63)]`, observed(`1`), wrongType},
		{`return [row("r", s = "", n = 9007199254740993 / 1)]`, observed(`1`), wrongType},
		{`return [row("latest", f = float("nan"))]`, observed(`1`), wrongType},
		{`return [row("r", s = "")]`, observed(`1`), missing},
		{`return [row("r", s = obs.payload.get("s"), n = 1)]`, observed(`{}`), missing},
		{`return [row("r", s = "", n = 1, m = 2)]`, observed(`1`), "mapper.script.result"},
		{`return [row("intent.pay", order = "", customer = "", cents = 1)]`, observed(`1`), "mapper.script.result"},
		{`return [{"s": ""}]`, observed(`1`), "mapper.script.result"},
		{`return "rows"`, observed(`1`), "mapper.script.result"},
		{`return obs.payload["nope"]`, observed(`{}`), "mapper.script.failed"},
		{`seen.append(1)`, observed(`1`), "mapper.script.failed"},
		{`return map(obs)`, observed(`1`), "mapper.script.failed"},
		{`while True: pass`, observed(`1`), "mapper.script.steps"},
		{`return [row("r", s = "x" * 1000000, n = 1)] * 300`, observed(`1`), "mapper.output.too_large"},
		{`return []`, observed(`{"a":1,"a":2}`), duplicate},
		{`return []`, observed(strings.Repeat("[", 100) + strings.Repeat("]", 100)), tooLarge},
		{response + `[row("r", s = r["headers"]["X-Request-Id"], n = r["json"]["n"])]`, answered(`{"n":1}`), `r("q1", 1)`},
		{response + `[row("r", s = r["body"], n = r.status)]`, receipt("done", `{"status":200,"body_base64":"/wA="}`), `r("\xff\x00", 200)`},
		{response + `r.get("json", {}).get("items", [])`, answered("<html>"), wrongType},
		{response + `[row("latest", f = 1)] if "json" in r else []`, answered("<html>"), wrongType},
		{`fail("not for refusals")`, receipt("refused", `{"status":404}`), ""},
	} {
		if got := outcome(scripted(t, c.body), c.o); got != c.want {
			t.Errorf("%s: got %s, want %s", c.body, got, c.want)
		}
	}
}

func TestScriptFailureNamesItsLine(t *testing.T) {
	_, err := scripted(t, "x = 1\n  fail('no such plan')").Map(observed(`1`))
	if err == nil || !strings.Contains(err.Error(), "mappings/m.star:4:7: fail: no such plan (mapper at tarski.toml:10)") {
		t.Error(err)
	}
}

func TestScriptClearsWithAnEmptyListAndSkipsWithNone(t *testing.T) {
	a := scripted(t, "return obs.payload")
	var group sync.WaitGroup
	for payload, want := range map[string]int{"[]": 1, "null": 0} {
		group.Go(func() {
			if m, err := a.Map(observed(payload)); err != nil || len(m.Replaces) != want {
				t.Errorf("%s: %v, %v", payload, m, err)
			}
		})
	}
	group.Wait()
}
