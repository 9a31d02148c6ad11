package app_test

import (
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
)

func TestAProposalMayStartAHoldAndNotEndOne(t *testing.T) {
	const declared = payRules + `relation asked(order: text) relation proposal.x(order: text, n: int)
relation doubted(order: text) relation decision.approved.x(order: text)
rule doubted(o) :- asked(o), not proposal.x(o, _).
rule decision.approved.x(o) :- proposal.x(o, _).
invariant `
	for invariant, ungated := range map[string]bool{
		"i(order) never asked(order), not proposal.x(order, _).":               true,
		"i() never asked(o), not proposal.x(o, _).":                            true,
		"i(order) never doubted(order).":                                       true,
		"i(order) never asked(order), count : { proposal.x(order, _) } == 0.":  true,
		"i(order) never asked(order), sum n : { proposal.x(order, n) } > 100.": true,
		"i(order) never proposal.x(order, n), n > 100.":                        false,
		"i(order) never asked(order), not doubted(order).":                     false,
		"i(order) never asked(order), not decision.approved.x(order).":         false,
	} {
		_, err := app.Load(files(payments, declared+invariant))
		if (err != nil) != ungated || ungated && diag.Code(err) != "rules.proposal.ungated" {
			t.Errorf("%s: %v", invariant, err)
		}
	}
}
