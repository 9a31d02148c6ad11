package sim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/lineage"
)

// limits are the app's queue limits that differ between seeds.
type limits struct{ concurrency, burst int }

const (
	// capCents is the most that a lineage may pay one customer.
	capCents  = 100
	keyWindow = 6 * time.Second
	timeout   = 3 * time.Second
	// interval is that of the paced queue's rate.
	interval = 200 * time.Millisecond
)

var tenants = []string{"acme", "globex", "initech", "umbrella"}

// A route is one of the provider's operations, with an intent or a tool that asks for it.
type route struct {
	name  string
	class class
	// queue is set if it is one whose limits are checked.
	queue string
}

type class int

const (
	unsafe class = iota
	keyed
	idempotent
	read
)

const payments, paced, bulk = "payments", "paced", "bulk"

var routes = map[string]*route{
	"pay": {"pay", unsafe, payments}, "order": {"order", keyed, paced}, "put": {"put", idempotent, bulk}, "look": {"look", read, bulk},
	"chase": {"chase", unsafe, bulk}, "wire": {"wire", unsafe, bulk}, "ship": {"ship", keyed, paced}, "charge": {"charge", unsafe, ""}, "reserve": {"reserve", idempotent, ""},
}

const manifest = `
app_id = "sim"
mappers = [
  { kind = "job", relation = "job", columns = { name = "name", work = "work", customer = "customer", cents = "cents", at = "$time" } },
  { kind = "mark", relation = "mark", columns = { name = "name", mark = "mark" } },
  { kind = "timer.fired", intent = "intent.remind", relation = "reminded", columns = { name = "identity.name" } },
  { kind = "effect.result", intent = "intent.look", relation = "looked", columns = { name = "identity.name" } },
]

[capabilities]
http_clients = ["api"]

[capabilities.intents."intent.pay"]
capability = "http.fetch"
resource = "api"
identity_keys = ["name"]
work_queue = "payments"
request = { method = "POST", path = "/pay/$name/${effect.id}", json = { cents = "$cents" } }
%[1]s

[capabilities.intents."intent.order"]
capability = "http.fetch"
resource = "api"
work_queue = "paced"
request = { method = "POST", path = "/order/$name/${effect.id}", idempotency_key = "${effect.id}" }
%[1]s

[capabilities.intents."intent.put"]
capability = "http.fetch"
resource = "api"
work_queue = "bulk"
idempotent = true
request = { method = "PUT", path = "/put/$name/${effect.id}" }
%[1]s

[capabilities.intents."intent.look"]
capability = "http.fetch"
resource = "api"
work_queue = "bulk"
request = { method = "GET", path = "/look/$name/${effect.id}" }
%[1]s

[capabilities.intents."intent.chase"]
capability = "http.fetch"
resource = "api"
work_queue = "bulk"
request = { method = "POST", path = "/chase/$name/${effect.id}" }
%[1]s

[capabilities.intents."intent.remind"]
capability = "timer.schedule"
identity_keys = ["name"]

[tools.wire]
capability = "http.fetch"
resource = "api"
work_queue = "bulk"
request = { method = "POST", path = "/wire/$name/${effect.id}" }
%[1]s

[tools.ship]
capability = "http.fetch"
resource = "api"
work_queue = "paced"
request = { method = "POST", path = "/ship/$name/${effect.id}", idempotency_key = "${effect.id}" }
%[1]s

[resources.http.api]
base_url = "http://127.0.0.1"
tls = "allow_http"
private_network = true
credential_ref = "TOKEN"
timeout = "%[2]s"
idempotency_window = "%[3]s"

[work_queues.payments]
concurrency = %[4]d
partition_by = ["customer"]
ordering = "fifo"
lease = "2s"

[work_queues.paced]
rate = "1/%[5]s"
burst = %[6]d
lease = "2s"

[work_queues.bulk]
concurrency = %[4]d
max_queued = 4
lease = "2s"
`

var rules = fmt.Sprintf(`
relation job(name: text, work: text, customer: text, cents: int, at: int)
relation mark(name: text, mark: text)
relation reminded(name: text)
relation looked(name: text)
relation intent.pay(name: text, customer: text, cents: int)
relation intent.order(name: text)
relation intent.put(name: text)
relation intent.look(name: text)
relation intent.chase(name: text)
relation intent.remind(name: text, after: int)

rule intent.pay(name, customer, cents) :- job(name, "pay", customer, cents, _),
  others = sum c : { effect.of.pay(e, other, customer, c), other != name, not effect.failed(e, _, _) },
  others + cents <= %d.
rule intent.order(name) :- job(name, "order", _, _, _).
rule intent.order(name) :- reminded(name).
rule intent.put(name) :- job(name, "put", _, _, _).
rule intent.chase(name) :- job(name, "wait", _, cents, at), passed(at + cents * 100).
rule intent.put(name) :- looked(name).
rule intent.look(name) :- job(name, "look", _, _, _).
rule intent.remind(name, cents * 100) :- job(name, "remind", _, cents, _).

rule control.cancel(e) :- mark(name, "withdrawn"), effect.of.pay(e, name, _, _).
rule control.cancel(e) :- mark(name, "withdrawn"), effect.of.order(e, name).
rule control.resolve(e, "succeeded") :- mark(name, "paid"), effect.of.pay(e, name, _, _).

invariant suspect(name) never mark(name, "flagged"), not mark(name, "cleared").
`, capCents)

// The second version of the app tries harder, and has a rule that reaches back over history.
var (
	retries = [2]string{
		`retry = { initial_delay = "100ms", max_delay = "2s", max_attempts = 5 }`,
		`retry = { initial_delay = "300ms", max_delay = "2s", max_attempts = 9, on_exhausted = "reconcile" }`,
	}
	addedRules = [2]string{"", `rule intent.put(name) :- job(name, "order", _, _, _).`}
)

type release struct {
	limits
	version int
}

var apps = map[release]*app.App{}

func (r release) app() *app.App {
	if apps[r] == nil {
		a, err := app.Load(app.Files{
			"tarski.toml":     fmt.Appendf(nil, manifest, retries[r.version], timeout, keyWindow, r.concurrency, interval, r.burst),
			"ontology/sim.dh": []byte(rules + addedRules[r.version]),
		})
		if err != nil {
			panic(err)
		}
		apps[r] = a
	}
	return apps[r]
}

// routeOf returns the route of an intent or a tool call, or nil.
func routeOf(intent string) *route {
	return routes[cmp.Or(lineage.CalledTool(intent), strings.TrimPrefix(intent, "intent."))]
}
