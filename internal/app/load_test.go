package app_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/effect"
)

func files(manifest, rules string) app.Files {
	return app.Files{"tarski.toml": []byte(manifest), "ontology/a.dh": []byte(rules)}
}

var load, must = apptest.Load, diagtest.Must

func read(t testing.TB, dir string) app.Files {
	t.Helper()
	f, err := app.Read(dir)
	must(t, err)
	return f
}

// payments binds intent.pay. What follows it is inside the binding.
const (
	payments = `
[resources.http.bank]
base_url = "https://bank.example.com"
[capabilities]
http_clients = ["bank"]
[capabilities.intents."intent.pay"]
capability = "http.fetch"
resource = "bank"
request = { method = "POST", path = "/pay/$order" }
`
	payRules = "relation intent.pay(order: text, customer: text, cents: int)\n"
)

func TestRefundAppLoads(t *testing.T) {
	a := load(t, read(t, "testdata/refunds"))
	refund := a.Intent("intent.refund")
	if a.ID != "refunds" || len(a.Warnings) != 0 || len(a.Intents) != 1 || a.Intent("refund") != nil {
		t.Fatalf("ID %q, warnings %v, intents %v", a.ID, a.Warnings, a.Intents)
	}
	if !slices.Equal(refund.Keys, []int{0}) || refund.Of.Name != "effect.of.refund" || len(refund.Of.Columns) != 4 ||
		refund.Queue != a.Queues["payments"] || *refund.Retry != effect.DefaultRetry() || refund.Queue.PriorityBy != "" || refund.OnChange != app.Conflict {
		t.Errorf("intent: %+v", refund)
	}
	if covers := a.Invariants[0].Covers; len(covers) != 1 || !slices.Equal(covers[refund], []int{0}) {
		t.Errorf("covers: %v", covers)
	}
}

func TestBindingWithoutRulesLoadsWithWarning(t *testing.T) {
	a := load(t, read(t, "testdata/calendar"))
	if len(a.Intents) != 0 || len(a.Warnings) != 1 || a.Warnings[0].Code != "binding.intent.undeclared" || a.Warnings[0].Pos.Line != 4 {
		t.Errorf("intents %v, warnings %v", a.Intents, a.Warnings)
	}
}

func TestEmptyAppLoads(t *testing.T) {
	a := load(t, nil)
	if m, err := a.Map(app.Observation{Kind: "x", Payload: []byte("1")}); err != nil || m.Taken || a.Plan == nil {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestUnfilledInputAndUnmappedScheduleWarn(t *testing.T) {
	a := load(t, files("[schedules.s]\ncron = '@daily'\nkind = 'day'", "relation a(x: int)\nrelation b(x: int)\nrule b(x) :- a(x)."))
	if len(a.Warnings) != 2 || a.Warnings[0].Code != "mapper.relation.unfilled" || a.Warnings[1].Code != "schedule.kind.unmapped" {
		t.Error(a.Warnings)
	}
	for kind, want := range map[string]bool{"day": true, "effect.result": true, "timer.x": true, "runtime.tick": true, "days": false, "effective": false} {
		if a.Owns(kind) != want {
			t.Errorf("Owns(%q) = %v", kind, !want)
		}
	}
}

func TestPolicies(t *testing.T) {
	a := load(t, files(payments+`
identity_keys = ["cents", "order"]
on_change = "Send"
work_queue = "slow"
retry = { backoff = "fixed", initial_delay = "2h", jitter = false, max_elapsed = "7d", on_exhausted = "reconcile" }
[work_queues.slow]
concurrency = 2
partition_by = ["customer", "order"]
priority_by = "cents"
rate = "5/10s"
burst = 3
lease = "5s"
max_queued = 9
on_saturation = "backpressure"
[work_queues.ordered]
ordering = "fifo"
[tenants."*".http_egress]
rate = "10/s"
[tenants.acme.http_egress]
rate = "60/m"
on_exceeded = "deny"
`, payRules))
	pay := a.Intent("intent.pay")
	for _, c := range [][2]any{
		{pay.Keys, []int{0, 2}},
		{pay.Queue.PartitionBy, []string{"customer", "order"}},
		{pay.Queue.PriorityBy, "cents"},
		{pay.OnChange, app.Send},
		{*pay.Retry, effect.RetryPolicy{Fixed: true, InitialDelay: 2 * time.Hour, MaxDelay: 2 * time.Hour, MaxElapsed: 168 * time.Hour, Reconcile: true}},
		{*pay.Queue, effect.QueuePolicy{
			Name: "slow", Concurrency: 2, PartitionBy: []string{"customer", "order"}, PriorityBy: "cents", Lease: 5 * time.Second,
			Rate: effect.Rate{Count: 5, Per: 10 * time.Second}, Burst: 3, MaxQueued: 9, Backpressure: true,
		}},
		{a.Queues["ordered"].PartitionConcurrency, 1},
		{len(a.Queues), 2},
		{a.Quotas, map[string]effect.Quota{
			"*":    {Rate: effect.Rate{Count: 10, Per: time.Second}, Burst: 1},
			"acme": {Rate: effect.Rate{Count: 60, Per: time.Minute}, Burst: 60, Deny: true},
		}},
	} {
		if diff := cmp.Diff(c[1], c[0]); diff != "" {
			t.Error(diff)
		}
	}
}

func TestQueueNamedAfterResourceConfiguresItsDefault(t *testing.T) {
	pay := load(t, files(payments+"[work_queues.bank]\nconcurrency = 3\npartition_by = ['cents']", payRules)).Intent("intent.pay")
	if pay.Queue.Concurrency != 3 || !slices.Equal(pay.Queue.PartitionBy, []string{"cents"}) {
		t.Errorf("%+v", pay)
	}
}

func TestInvariantCoversIntentsByNameAndType(t *testing.T) {
	a := load(t, files(payments+"[capabilities.intents.'intent.wake']\ncapability = 'timer.schedule'", payRules+`
relation intent.wake(order: int, at: int, effect: text)
invariant one(cents, order) never intent.pay(order, _, cents), cents < 0.
invariant all() never intent.pay(_, _, 0).`))
	for _, inv := range a.Invariants {
		want := map[string][]int{"one": {2, 0}}[inv.Name]
		if !slices.Equal(inv.Covers[a.Intent("intent.pay")], want) || len(inv.Covers) != min(len(want), 1) {
			t.Errorf("%s covers %v", inv.Name, inv.Covers)
		}
	}
	if wake := a.Intent("intent.wake"); wake.Queue != nil || wake.ReceiptKind != "timer.fired" || wake.Of.Columns[0].Name != "effect_id" {
		t.Errorf("%+v", wake)
	}
}

func ExampleLoad() {
	_, err := app.Load(app.Files{"tarski.toml": []byte("[work_queues.mail]\n  concurency = 4\n")})
	fmt.Println(err)
	// Output:
	// tarski.toml:2:3: manifest.key.unknown: work_queues.mail.concurency: unknown key
	//     2 |   concurency = 4
	//       |   ^ did you mean "concurrency"?
}

func FuzzManifest(f *testing.F) {
	for _, dir := range []string{"refunds", "calendar", "bad/keys", "bad/policy", "bad/bindings", "bad/mappers", "bad/schedules"} {
		app := read(f, "testdata/"+dir)
		f.Add(string(app["tarski.toml"]), string(app["ontology/a.dh"])+string(app["ontology/refunds.dh"]))
	}
	f.Fuzz(func(t *testing.T, manifest, rules string) {
		_, err := app.Load(files(manifest, rules))
		problems, listed := errors.AsType[diag.List](err)
		if err != nil && !listed {
			t.Fatalf("not a list: %v", err)
		}
		for _, e := range problems {
			if e.Code == "" || e.Pos.Line == 0 {
				t.Errorf("no code or no place: %v", e)
			}
		}
	})
}

func TestLogIntentMakesNoEffect(t *testing.T) {
	const binding = "[capabilities.intents.'intent.note']\ncapability = 'log.dev'\nidentity_keys = ['order']\n"
	const rules = payRules + "relation intent.note(order: text)\n"
	a := load(t, files(payments+binding, rules+"invariant free(order) never intent.pay(order, _, 0)."))
	note := a.Intent("intent.note")
	if !note.Log || note.Binder != nil || note.Queue != nil || note.Of != nil || len(a.Invariants[0].Covers) != 1 || a.Intent("intent.pay").Log {
		t.Errorf("%+v, covers %v", note, a.Invariants[0].Covers)
	}
	expectProblems(t, files(payments+binding+`work_queue = "notes" #! manifest.key.unknown
[[mappers]]
kind = "effect.result"
intent = "intent.note" #! manifest.key.conflict no receipts
relation = "seen"
columns = { order = "effect" }`, rules+`relation seen(order: text)
relation sent(order: text)
rule sent(o) :- effect.of.note(_, o). --! rules.relation.unknown`))
}
