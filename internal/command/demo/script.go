package demo

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/command/standin"
)

const (
	// unluckyOrder is the one whose payment kills the runtime.
	unluckyOrder   = "o-4"
	unluckyFile    = "one-more.jsonl"
	unluckyRequest = `{"kind": "refund.requested", "payload": {"order": {"id": "` + unluckyOrder + `"}, "customer": "c-3", "amount": 7500}}` + "\n"

	needsOperator = 3
)

// script is the story, one method to an act.
type script struct {
	*terminal
	provider *standin.Provider
}

// row has the columns that the script reads, of any relation.
type row struct {
	Order    string `json:"order"`
	Cents    int64  `json:"cents"`
	RefundID string `json:"refund_id"`
}

func (s script) facts(relation string) []row { return read[row](s.terminal, "facts", relation) }

// payments returns what the provider has paid for an order, by its own books.
func (s script) payments(order string) []standin.Refund {
	return slices.DeleteFunc(s.provider.Refunds(), func(r standin.Refund) bool { return r.Order != order })
}

// booksAgree requires one payment for each refund_issued fact and no other, and returns how many.
func (s script) booksAgree() int {
	issued, paid := s.facts(examples.Issued), s.provider.Refunds()
	s.require(len(issued) == len(paid), "the provider made %d payments, and refund_issued has %d rows", len(paid), len(issued))
	for _, fact := range issued {
		paid := s.payments(fact.Order)
		s.require(len(paid) == 1 && paid[0].ID == fact.RefundID, "order %s is recorded as %s, and the provider paid %v", fact.Order, fact.RefundID, paid)
	}
	return len(issued)
}

func (s script) refund() {
	s.printf("This is the app that `tarski init` makes, in a temporary folder. Its payment provider is a\n" +
		"stand-in on this machine, which pays every request that it gets, repeats included.\n")
	s.say("1. Observations go in, rules decide, and each receipt comes back as a fact.")
	s.show(0, "run", examples.Sample)
	s.show(0, "facts", examples.Issued)
	s.show(0, "facts", "not_approved")
	paid, caps, refused := s.booksAgree(), s.facts("cap"), s.facts("not_approved")
	s.require(paid > 0 && len(caps) == 1 && len(refused) == 1, "%d orders were paid and %d refused", paid, len(refused))
	if s.err == nil {
		s.require(len(s.payments(refused[0].Order)) == 0, "order %s was paid over the cap", refused[0].Order)
		s.say("   %d orders were paid. Order %s would take its customer over the cap of %d cents.", paid, refused[0].Order, caps[0].Cents)
	}
}

// crash runs until doomed ends, which is when the provider has paid and not yet answered.
func (s script) crash(doomed context.Context) {
	s.say("2. Now the worst moment for a crash: the provider has paid order %s, and has not yet answered.", unluckyOrder)
	_, ended := s.showUntil(doomed, "run", unluckyFile)
	s.require(doomed.Err() != nil && ended.ExitCode() != 0, "the run ended with %v before it could be killed", ended)
	s.printf("    (%v)\n", ended)
}

// restart returns the id of the attempt that the crash left.
func (s script) restart() string {
	s.say("3. A retry would pay twice, and giving up would lose a payment. Tarski parks the attempt.")
	s.show(needsOperator, "run")
	s.show(0, "reconcile", "inspect")
	parked := read[struct {
		AttemptID string `json:"attempt_id"`
	}](s.terminal, "reconcile", "inspect")
	payments := len(s.payments(unluckyOrder))
	s.require(len(parked) == 1 && payments == 1, "%d attempts are parked, and the provider paid order %s %d times", len(parked), unluckyOrder, payments)
	if s.err != nil {
		return ""
	}
	s.say("   The provider's count of payments for order %s: %d.", unluckyOrder, payments)
	return parked[0].AttemptID
}

func (s script) reconcile(attempt string) {
	if s.err != nil {
		return
	}
	s.say("4. An operator finds the payment at the provider and says so. That goes on the record too.")
	result := fmt.Sprintf(`{"id": %q}`, s.payments(unluckyOrder)[0].ID)
	s.show(0, "reconcile", "resolve", attempt, "--outcome", "succeeded", "--result", result)
	s.show(0, "run")
	s.show(0, "facts", examples.Issued)
	s.say("   %d refunds on record, %d payments at the provider, and none paid twice.", s.booksAgree(), len(s.provider.Refunds()))
}
