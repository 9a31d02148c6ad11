package lineage_test

import (
	"fmt"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/lineage"
)

// source is an app's text. The zero value sends intent.pay(order, cents) for the latest "ask" of each order.
type source struct {
	// top, binding, request and tables are added to those places in the manifest.
	top, binding, request, tables string
	// rules are added to the declarations, and pay replaces the rule for intent.pay.
	rules, pay string
	// edit is pairs of old and new text, replaced in both files.
	edit []string
}

var programs = map[string]*lineage.Program{}

func (s source) program() *lineage.Program {
	if s.pay == "" {
		s.pay = "rule intent.pay(o, c) :- ask(o, c)."
	}
	edit := strings.NewReplacer(s.edit...).Replace
	manifest := edit(s.top + `
[[mappers]]
kind = "ask"
relation = "ask"
columns = { order = "order", cents = "cents" }
key = ["order"]
[[mappers]]
kind = "flag"
relation = "flag"
columns = { name = "name", order = "order", n = "n" }
key = ["name", "order"]
[[mappers]]
kind = "effect.result"
intent = "intent.pay"
relation = "paid"
columns = { order = "identity.order", id = "response.json.id" }
[capabilities]
http_clients = ["bank"]
[resources.http.bank]
base_url = "https://bank.example.com"
[capabilities.intents."intent.pay"]
capability = "http.fetch"
resource = "bank"
identity_keys = ["order"]
` + s.binding + `
[capabilities.intents."intent.pay".request]
method = "POST"
path = "/pay/$order/$cents"
` + s.request + "\n" + s.tables)
	rules := edit(`relation ask(order: text, cents: int)
relation flag(name: text, order: text, n: int)
relation paid(order: text, id: int)
relation intent.pay(order: text, cents: int)
` + s.pay + "\n" + s.rules)
	if programs[manifest+rules] == nil {
		programs[manifest+rules] = lineage.Prepare(must(app.Load(app.Files{"tarski.toml": []byte(manifest), "ontology/a.dh": []byte(rules)})))
	}
	return programs[manifest+rules]
}

const (
	keyed      = `idempotency_key = "${effect.id}"`
	idempotent = "idempotent = true\n"
	timerTable = "[capabilities.intents.\"intent.remind\"]\ncapability = \"timer.schedule\"\n"
	timerRules = "relation intent.remind(order: text, after: int)\n"
	frozen     = `invariant frozen(order) never flag("freeze", order, 1).` + "\n"
	onGo       = `rule intent.pay(o, c) :- ask(o, c), flag("go", _, 1).`
	capped     = `rule intent.pay(o, c) :- ask(o, c), flag("go", _, 1), s = sum x : { effect.of.pay(e, p, x), p != o, not effect.failed(e, _, _) }, s + c <= 100.`
)

var (
	// everyColumn is the edit that makes all of an intent's columns its identity.
	everyColumn = []string{`identity_keys = ["order"]`, ""}
	goAhead     = flag("go", "", 1)
	unmappable  = lineage.Observation{Kind: "ask", Payload: []byte(`{}`)}
)

func ask(order string, cents int64) lineage.Observation {
	return lineage.Observation{Kind: "ask", Payload: fmt.Appendf(nil, `{"order":%q,"cents":%d}`, order, cents)}
}

func flag(name, order string, n int64) lineage.Observation {
	return lineage.Observation{Kind: "flag", Payload: fmt.Appendf(nil, `{"name":%q,"order":%q,"n":%d}`, name, order, n)}
}
