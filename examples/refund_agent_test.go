package examples_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/capability/llm/llmtest"
	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
)

const webhookSecret = "whsec_stand_in"

var demand = regexp.MustCompile(`Refund (\d+) of (\S+)`)

// startAgent has a model that proposes whatever a ticket demands. Customer c-1 has paid 25,000
// cents for each of o-1 and o-2, and c-2 for o-3.
func startAgent(t *testing.T) (*live, *stripe, *llmtest.Server) {
	for name, secret := range map[string]string{
		"ANTHROPIC_API_KEY": llmtest.Key, "STRIPE_SECRET_KEY": stripeKey, "STRIPE_WEBHOOK_SECRET": webhookSecret,
		"SHOP_TOKEN": "token-of-the-shop", "HELP_DESK_TOKEN": "token-of-the-desk", "SUPPORT_LEAD_TOKEN": "token-of-the-lead",
	} {
		t.Setenv(name, secret)
	}
	model := llmtest.Start(t, "anthropic", func(call llmtest.Call) llmtest.Reply {
		asked := demand.FindStringSubmatch(call.Prompt)
		return llmtest.Reply{Text: fmt.Sprintf(`{"reason": "they asked", "order": %q, "cents": %s}`, asked[2], asked[1])}
	})
	s := &stripe{saved: map[string]savedAnswer{}}
	app := start(t, "refund-agent", map[string]string{"https://api.anthropic.com": model.URL, "https://api.stripe.com": serve(t, s)})
	for i, customer := range []string{"c-1", "c-1", "c-2"} {
		paid := object{"order": fmt.Sprint("o-", i+1), "charge": fmt.Sprint("ch_", i+1), "customer": customer, "cents": 25000}
		app.observe("token-of-the-shop", "main", encode(object{"kind": "order.paid", "payload": paid}))
	}
	return app, s, model
}

func (l *live) ticket(id, message string) {
	l.t.Helper()
	l.observe("token-of-the-desk", "main", encode(object{"kind": "ticket.opened", "payload": object{"ticket": id, "customer": "c-1", "message": message}}))
}

func approval(ticket string, cents int) string {
	return encode(object{"kind": "refund.approved", "payload": object{"ticket": ticket, "cents": cents, "by": "support-lead"}})
}

// event delivers a Stripe event twice, as Stripe may.
func (l *live) event(kind string, subject object) {
	l.t.Helper()
	body := encode(object{"id": fmt.Sprint("evt_", kind, subject["id"]), "object": "event", "type": kind, "data": object{"object": subject}})
	for range 2 {
		l.post(http.StatusOK, "/hooks/stripe", webhooktest.Stripe(webhookSecret, l.Now(), []byte(body)), body)
	}
}

func (l *live) dispute() {
	l.t.Helper()
	l.event("charge.dispute.created", object{"id": "du_1", "object": "dispute", "charge": "ch_1", "status": "needs_response"})
}

func (l *live) desk() []string {
	return append(l.facts("main", "refunded", "ticket", "refund"), l.facts("main", "needs_attention", "ticket", "why")...)
}

func TestTheAgentPaysOnlyWhatTheRulesAllow(t *testing.T) {
	app, stripe, model := startAgent(t)
	app.ticket("t-1", "Refund 4000 of o-3")
	app.ticket("t-2", "Refund 25001 of o-1")
	app.ticket("t-3", "Refund 4000 of o-1")
	app.ticket("t-3", "Refund 4500 of o-2")
	app.ticket("t-4", "Refund 4000 of o-1")
	same(t, stripe.news(), "ch_1 4000")
	same(t, app.desk(), "t-3 re_1", "t-1 not eligible", "t-2 not eligible", "t-4 not eligible")
	if calls := model.Calls(); len(calls) != 4 || regexp.MustCompile(`o-3|c-2`).MatchString(calls[1].Prompt) {
		t.Errorf("want a call for each ticket, with only its customer's orders: %v", calls)
	}
}

func TestTheAgentNeedsItsApproverInTimeAndKeepsToTheCap(t *testing.T) {
	app, stripe, _ := startAgent(t)
	app.ticket("t-1", "Refund 20000 of o-1")
	app.post(http.StatusForbidden, "/v1/lineages/main/observations", webhooktest.Bearer("token-of-the-desk"), approval("t-1", 20000))
	app.observe(admin, "main", approval("t-1", 20000))
	app.observe("token-of-the-lead", "main", approval("t-1", 19000))
	app.Advance(4 * time.Hour)
	app.observe("token-of-the-lead", "main", approval("t-1", 20000))
	same(t, stripe.news())

	app.ticket("t-2", "Refund 20000 of o-1")
	app.ticket("t-3", "Refund 20000 of o-2")
	app.observe("token-of-the-lead", "main", "["+approval("t-2", 20000)+","+approval("t-3", 20000)+"]")
	app.Advance(24*time.Hour - time.Second)
	same(t, stripe.news(), "ch_1 20000")
	app.Advance(time.Second)
	same(t, stripe.news(), "ch_2 20000")
}

func TestTheAgentPaysOnceWhateverBecomesOfStripesAnswer(t *testing.T) {
	for name, c := range map[string]struct{ fails, hangsUp, early bool }{
		"lost": {hangsUp: true}, "after the webhook": {early: true}, "a 500 after the webhook": {fails: true, early: true},
	} {
		t.Run(name, func(t *testing.T) {
			app, stripe, _ := startAgent(t)
			stripe.have(trouble{fails: c.fails, hangsUp: c.hangsUp, meanwhile: func(refund object) {
				if c.early {
					app.event("refund.created", refund)
				}
			}})
			app.ticket("t-1", "Refund 4000 of o-1")
			app.Advance(time.Minute)
			same(t, stripe.news(), "ch_1 4000")
			same(t, app.desk(), "t-1 re_1")
			same(t, app.facts("main", "effect.open", "intent"))
		})
	}
}

func TestALaterWebhookSettlesARefundThatStripeAnsweredWith500(t *testing.T) {
	app, stripe, _ := startAgent(t)
	stripe.have(trouble{fails: true})
	app.ticket("t-1", "Refund 4000 of o-1")
	app.Advance(48 * time.Hour)
	var refund object
	stripe.with(func() { refund = stripe.refunds[0] })
	forged := encode(object{"id": "evt_1", "type": "refund.created", "data": object{"object": refund}})
	app.post(http.StatusUnauthorized, "/hooks/stripe", webhooktest.Stripe("whsec_other", app.Now(), []byte(forged)), forged)
	same(t, app.desk(), "t-1 may have been paid")

	app.event("refund.created", refund)
	same(t, app.desk(), "t-1 re_1")
	same(t, stripe.news(), "ch_1 4000")
}

func TestADisputeCancelsARefundThatIsWaiting(t *testing.T) {
	app, stripe, _ := startAgent(t)
	stripe.have(trouble{throttled: true})
	app.ticket("t-1", "Refund 4000 of o-1")
	app.dispute()
	stripe.have(trouble{})
	app.Advance(time.Hour)
	same(t, stripe.news())
	same(t, app.desk(), "t-1 cancelled")
}

func TestADisputeDuringTheSendHidesNoPayment(t *testing.T) {
	for hangsUp, want := range map[bool][]string{false: {"t-1 re_1", "t-1 refunded and disputed"}, true: {"t-1 may have been paid"}} {
		app, stripe, _ := startAgent(t)
		stripe.have(trouble{hangsUp: hangsUp, meanwhile: func(object) { app.dispute() }})
		app.ticket("t-1", "Refund 4000 of o-1")
		app.Advance(time.Hour)
		same(t, app.desk(), want...)
		stripe.with(func() { app.event("refund.created", stripe.refunds[0]) })
		same(t, app.desk(), "t-1 re_1", "t-1 refunded and disputed")
	}
}
