package webhook_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func returned(order, cents string) string {
	return fmt.Sprintf(`{"id": %q, "type": "returned", "order": %[1]q, "cents": %s}`, order, cents)
}

func TestCopiesAtOnceAndWeeksLaterAreOneObservation(t *testing.T) {
	eachScheme(t, func(s *site, hook string) {
		body := note("a", `née 🎉 \ud83c\udf89`)
		var fresh atomic.Int32
		var senders sync.WaitGroup
		for range 20 {
			senders.Go(func() {
				if a := s.send(hook, "a", body); a.Status != 200 {
					s.expect(a, "200")
				} else if !a.Duplicate {
					fresh.Add(1)
				}
			})
		}
		senders.Wait()
		s.clock.Add(29 * 24 * 3600)
		s.restart()
		late := s.send(hook, "a", body)
		s.expect(late, "200 duplicate")
		s.expect(s.send(hook, "a", `{"id": "a", "type": "noted", "text": "changed", "pending_webhooks": 0}`), "200 duplicate")
		if e := s.stored("main", 1)[0]; fresh.Load() != 1 || e.Head != late.Head || e.ID != "a" || e.Actor != "webhook:"+hook {
			t.Errorf("%d were new; stored %+v", fresh.Load(), e)
		}
		s.expectRows("noted", 0, "née 🎉 🎉")
	})
}

func TestGitHubDeliveriesWithOneBodyAndTwoIDsAreTwo(t *testing.T) {
	s := start(t)
	body := note("", "x")
	s.expect(s.send("github", "one", body), "200")
	s.expect(s.send("github", "two", body), "200")
	s.restart()
	s.expect(s.send("github", "two", body), "200 duplicate")
	s.stored("main", 2)
}

func TestFormValuesFillColumnsOfTheTypeThatTheySpell(t *testing.T) {
	s := start(t)
	send := func(body string) answer {
		h := sign("plain", secret, "", s.now(), body)
		h.Set("Content-Type", "application/x-www-form-urlencoded")
		return s.post("plain", h, body)
	}
	s.expect(send("v=2&name=7&n=9007199254740993&x=1.5&ok=true"), "200")
	for _, n := range []string{"", "07", "7+", "%2B7", "1.5", "true", "null", "%227%22", "7&n=7"} {
		s.expect(send("v=2&name=a&x=1&ok=true&n="+n), "200 mapper.field.type")
	}
	s.expect(send("v=2&name=a&n=1&x=1&ok=on"), "200 mapper.field.type")
	for _, prefix := range []string{"", "payload="} {
		s.expect(send(prefix+`{"v":2,"name":"a","n":"7","x":1,"ok":true}`), "200 mapper.field.type")
	}
	for range 2 {
		for column, want := range []string{"7", "9007199254740993", "1.5", "true"} {
			s.expectRows("measured", column, want)
		}
		s.restart()
	}
}

func TestSecretEchoedWithoutItsPrefixIsNotStored(t *testing.T) {
	eachScheme(t, func(s *site, hook string) {
		s.expect(s.send(hook, "a", note("a", "key "+strings.TrimPrefix(secret, "whsec_"))), "200")
		s.expectRows("noted", 0, "key [redacted]")
	})
}

func TestIDsBelongToTheirHook(t *testing.T) {
	s := start(t)
	add := func(kind, id string) error {
		results, err := s.Append(t.Context(), "main", "test", []lineage.Observation{{Kind: kind, ID: id, Payload: []byte("{}")}})
		if err == nil && results[0].Duplicate {
			t.Errorf("%s is a duplicate", id)
		}
		return err
	}
	s.must(add("other", "a"))
	s.must(add("other", "stripe a"))
	for _, hook := range schemes {
		s.expect(s.send(hook, "a", note("a", hook)), "200")
		s.expect(s.send(hook, "b", note("b", hook)), "200")
	}
	s.must(add("other", "b"))
	if err := add("order.event", "c"); diag.Code(err) != "observation.kind.reserved" {
		t.Error(err)
	}
}

func TestBearerDeliveryWithNoIDIsAlwaysNew(t *testing.T) {
	s := start(t)
	h := sign("plain", secret, "", s.now(), "")
	s.expect(s.post("plain?from=alerts", h, "{}"), "200")
	s.expect(s.post("plain", h, "{}"), "200")
	h.Set("Idempotency-Key", strings.Repeat("\xff", 2000))
	s.expect(s.post("plain", h, "{}"), "200")
	s.restart()
	s.expect(s.post("plain", h, "{}"), "200 duplicate")
}

func TestWebhookBeforeOrAfterTheReceiptGivesTheSameFacts(t *testing.T) {
	s := start(t)
	settle := func(order string) {
		s.expect(s.send("stripe", "", `{"id": "evt_`+order+`", "type": "settled", "refund": "re_`+order+`"}`), "200")
	}
	s.expect(s.send("stripe", "", returned("after", "1")), "200")
	s.expectRows("issued", 0, "after")
	settle("after")
	s.answering.Store(new(func() { settle("before") }))
	s.expect(s.send("stripe", "", returned("before", "1")), "200")
	s.expectRows("closed", 0, "after", "before")
}

func TestBodiesBecomePayloads(t *testing.T) {
	s := start(t)
	const form = "application/x-www-form-urlencoded; charset=utf-8"
	for i, c := range []struct{ contentType, body, payload, answer string }{
		{form, "payload=" + url.QueryEscape(`{"a": "🎉 &", "n": 9007199254740993}`), `{"a":"🎉 &","n":9007199254740993}`, "200"},
		{form, "b=%F0%9F%8E%89+%22&a=1&a=2", `{"a":["1","2"],"b":"🎉 \""}`, "200"},
		{form, `{"a": "b=c"}`, `{"a":"b=c"}`, "200"},
		{"text/plain", "\uFEFF[1,\r\n2]\r\n", `[1,2]`, "200"},
		{form, `{"a": "b=c`, `{"body":"{\"a\": \"b=c"}`, "200 webhook.body.invalid"},
		{form, "payload=%7B", `{"body":"payload=%7B"}`, "200 webhook.body.invalid"},
		{"application/json", "", `{"body":""}`, "200 webhook.body.invalid"},
		{"application/json", "\xff", `{"body_base64":"/w=="}`, "200 webhook.body.invalid"},
	} {
		h := sign("github", secret, fmt.Sprint(i), s.now(), c.body)
		h.Set("Content-Type", c.contentType)
		s.expect(s.post("github", h, c.body), c.answer)
		if got := string(s.stored("main", i+1)[i].Payload); got != c.payload {
			t.Errorf("%q gave %s", c.body, got)
		}
	}
}

func TestOddDeliveriesAreQuarantinedAndOtherOrdersGoOn(t *testing.T) {
	s := start(t)
	s.expect(s.send("standard", "1", returned("first", "1")), "200")
	s.expect(s.send("standard", "2", returned("shape", `"1"`)), "200 mapper.field.type")
	s.expect(s.send("standard", "3", "<xml/>"), "200 webhook.body.invalid")
	overflow := s.send("standard", "4", returned("huge", "9223372036854775807"))
	s.expect(s.send("bearer", "", note("", "x")), "200 webhook.id.missing")
	s.expect(s.send("standard", "5", returned("held", "501")), "200")
	s.expect(s.send("standard", "6", returned("last", "1")), "200")
	if overflow.Status != 200 || !strings.HasPrefix(overflow.Quarantined, "rules.") {
		t.Errorf("%+v", overflow)
	}
	for range 2 {
		s.expect(s.send("standard", "2", returned("shape", `"1"`)), "200 mapper.field.type duplicate")
		s.expectRows("issued", 0, "first", "last")
		s.expectRows("runtime.quarantined", 2, "mapper.field.type", "webhook.body.invalid", overflow.Quarantined, "webhook.id.missing")
		s.stored("main", 7)
		s.restart()
	}
}

func TestQuarantinedDeliveryCanBeResentToAMendedApp(t *testing.T) {
	s := start(t)
	const body = `{"type": "noted", "words": "x"}`
	s.expect(s.send("standard", "a", body), "200 mapper.field.missing")
	s.edit(`text = "text"`, `text = "words"`)
	s.restart()
	s.expect(s.send("standard", "a", body), "200")
	s.expect(s.send("standard", "a", body), "200 duplicate")
	s.expectRows("noted", 0, "x")
}

func TestPayloadChoosesALineageOnlyUnderThePrefix(t *testing.T) {
	s := start(t)
	for id, want := range map[string]string{
		`"main"`: "200", `42`: "200",
		`"a/b"`: "200 lineage.name.invalid", `"` + strings.Repeat("x", 200) + `"`: "200 lineage.name.invalid",
		`""`: "200 webhook.lineage.missing", `null`: "200 webhook.lineage.missing", `"a", "id": "b"`: "200 webhook.lineage.missing",
	} {
		s.expect(s.send("shops", id, `{"shop": {"id": `+id+`}}`), want)
	}
	s.stored("shop:main", 1)
	s.stored("shop:42", 1)
	s.stored("strays", 5)
	s.stored("main", 0)
}

func TestFullQueueAsksTheSenderToComeBack(t *testing.T) {
	s := start(t)
	pause := func(paused bool) {
		_, err := s.ControlQueue(t.Context(), "bank", node.QueueChange{Paused: &paused}, lineage.Operator{Actor: "test"})
		s.must(err)
	}
	pause(true)
	for _, order := range []string{"a", "b", "c"} {
		s.expect(s.send("standard", order, returned(order, "1")), "200")
	}
	s.expect(s.send("standard", "d", returned("d", "1")), "429 queue.saturated")
	s.expect(s.send("standard", "a", returned("a", "1")), "200 duplicate")
	s.expect(s.send("standard", "n", note("n", "x")), "200")
	pause(false)
	s.expectRows("issued", 0, "a", "b", "c")
	s.expect(s.send("standard", "d", returned("d", "1")), "200")
	s.expectRows("issued", 0, "a", "b", "c", "d")
}

func TestWhatIsNotStoredIsNotAcknowledged(t *testing.T) {
	s := start(t)
	s.expect(s.send("plain", "", `"`+strings.Repeat("x", 1022)+`"`), "200")
	s.expect(s.send("plain", "", `"`+strings.Repeat("x", 1023)+`"`), "413 webhook.body.too_large")
	s.expect(s.send("nowhere", "a", "{}"), "404 webhook.unknown")
	s.must(s.Close())
	s.expect(s.send("plain", "", "{}"), "503 runtime.closed")
}

func TestWriteWhoseReceiptBreaksItsSchemaParks(t *testing.T) {
	s := start(t)
	s.expect(s.send("standard", "a", returned("odd", "1")), "200")
	s.expectRows("issued", 0)
	page, err := s.Effects(t.Context(), node.Selection{State: "reconcile_required", Code: "receipt.schema.invalid"}, "", 0)
	if s.must(err); len(page.Effects) != 1 {
		t.Fatalf("%+v", page)
	}
	resolve := func(result string) error {
		_, err := s.Resolve(t.Context(), "main", page.Effects[0].AttemptID, lineage.Resolution{Outcome: lineage.Succeeded, Result: []byte(result)})
		return err
	}
	if err := resolve(`{"id": "odd"}`); diag.Code(err) != "receipt.schema.invalid" {
		t.Error(err)
	}
	s.must(resolve(`{"id": "re_found"}`))
	s.restart()
	s.expectRows("issued", 1, "re_found")
}
