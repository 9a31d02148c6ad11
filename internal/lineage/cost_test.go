package lineage_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/heaptest"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

var refunds = app.Files{"tarski.toml": []byte(`
app_id = "refunds"
[[mappers]]
kind = "refund.requested"
relation = "requested"
columns = { order = "order", customer = "customer", cents = "cents" }
[[mappers]]
kind = "effect.result"
intent = "intent.refund"
relation = "issued"
columns = { order = "identity.order", id = "response.json.id" }
[capabilities]
http_clients = ["payments"]
[capabilities.intents."intent.refund"]
capability = "http.fetch"
resource = "payments"
identity_keys = ["order"]
request = { method = "POST", path = "/v1/refunds", json = { order = "$order", amount = "$cents" } }
[resources.http.payments]
base_url = "https://pay.example.com"
`), "ontology/refunds.dh": []byte(`
relation requested(order: text, customer: text, cents: int)
relation issued(order: text, id: text)
relation decision.approved.refund(order: text, customer: text, cents: int)
relation intent.refund(order: text, customer: text, cents: int)
relation stuck(order: text)
rule decision.approved.refund(o, who, cents) :- requested(o, who, cents), cents > 0,
  rest = sum c : { effect.of.refund(e, p, who, c), p != o, not effect.failed(e, _, _) }, rest + cents <= 10000.
rule intent.refund(o, who, cents) :- decision.approved.refund(o, who, cents).
rule stuck(o) :- effect.of.refund(e, o, _, _), effect.reconcile_required(e, _, _).
invariant small(order) never intent.refund(order, _, cents), cents > 10000.
`)}

func TestASmallLineageTakesUnder16KiB(t *testing.T) {
	r := namedRig(t, lineage.Prepare(must(app.Load(refunds))), "main")
	for n := range 5 {
		r.add(lineage.Observation{Kind: "refund.requested", ID: strconv.Itoa(n), Payload: fmt.Appendf(nil, `{"order":"order-%d","customer":"c%d","cents":100}`, n, n%2)})
		r.respond(r.id(n), 200, fmt.Sprintf(`{"id":"re_%d"}`, n))
	}
	stored, loaded := r.stored(), make([]*lineage.Lineage, 500)
	each := heaptest.Growth(func() []*lineage.Lineage {
		for i := range loaded {
			loaded[i] = lineage.New(r.Program(), "main")
			r.ok(loaded[i].Load(record.Decode(stored, 1)))
		}
		return loaded
	}) / len(loaded)
	if t.Logf("five refunds take %d bytes", each); each >= 16<<10 {
		t.Error("that is not under 16 KiB")
	}
}

// Allocations stand for work here, since they do not depend on the machine.
func TestAnAppendCostsTheSameHoweverManyFaultsStandOrRowsAreWatched(t *testing.T) {
	cost := func(size int) float64 {
		r := newRig(t, source{rules: "relation ratio(n: int)\nrule ratio(n / 0) :- flag(\"bad\", _, n)."})
		for n := range size {
			r.Witness([]lineage.Observation{flag("bad", "", int64(n))}, "", r.now)
		}
		r.Watch(must(r.Program().Relation("flag")))
		if holds := len(r.Holds()); holds != size {
			t.Fatalf("%d holds, not %d", holds, size)
		}
		n := 0
		return testing.AllocsPerRun(50, func() {
			n++
			r.add(flag("good", fmt.Sprint(n), 1))
			if r.Written(); len(r.Changes()) != 1 {
				t.Error("the row was not reported")
			}
		})
	}
	if few, many := cost(10), cost(2000); many > few+5 {
		t.Errorf("%v allocations beside 10, and %v beside 2,000", few, many)
	}
}

// BenchmarkOneMoreObservation admits one effect after a history of each kind and length.
func BenchmarkOneMoreObservation(b *testing.B) {
	quarantine := func(r *rig, _ int) {
		r.Witness([]lineage.Observation{unmappable}, "", r.now)
	}
	histories := []struct {
		name  string
		write func(r *rig, n int)
	}{
		{"effects", func(r *rig, n int) { r.add(ask(fmt.Sprint("old", n), 1)) }},
		{"holds", func(r *rig, n int) { r.add(flag("freeze", fmt.Sprint("old", n), 1), ask(fmt.Sprint("old", n), 1)) }},
		{"quarantined", quarantine},
		{"waivers", quarantine},
		{"generations", func(r *rig, n int) { r.add(flag("again", strconv.Itoa(n), int64(n))) }},
	}
	for _, h := range histories {
		for _, length := range []int{1000, 50_000} {
			b.Run(fmt.Sprint(h.name, "/", length), func(b *testing.B) {
				r := newRig(b, source{binding: `on_change = "send"`, rules: frozen + `rule intent.pay("same", n) :- flag("again", _, n).`})
				n := 0
				for ; n < length; n++ {
					h.write(r, n)
				}
				if h.name == "waivers" {
					for _, hold := range r.Holds() {
						r.ok(second(r.Waive(hold.ID, hold.Token, operator, r.now)))
					}
				}
				r.Written()
				r.Changed(nil)
				runtime.GC()
				b.ReportAllocs()
				for b.Loop() {
					if n++; h.name == "generations" {
						h.write(r, n)
					} else {
						r.add(ask(strconv.Itoa(n), 1))
					}
					r.Written()
					r.Changed(nil)
					r.Summary()
				}
			})
		}
	}
}
