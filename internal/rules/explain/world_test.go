package explain_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/rules/rulestest"
)

// world is a program and its facts.
type world struct {
	diagtest.T
	program *check.Program
	db      *engine.DB
}

func load(t diagtest.T, text string, builtins ...check.Builtin) world {
	t.Helper()
	program := rulestest.Load(t, text, builtins...)
	return world{t, program, engine.Compile(program, nil).New()}
}

func (w world) pattern(fact string) explain.Pattern {
	w.Helper()
	p, err := explain.ParseFact(w.program, fact)
	diagtest.Must(w, err)
	return p
}

func (w world) store(facts ...string) world {
	w.Helper()
	for _, fact := range facts {
		p := w.pattern(fact)
		w.db.Insert(p.Relation, p.Values)
	}
	w.db.Settle()
	return w
}

// why returns a proof that has been verified.
func (w world) why(fact string) *explain.Proof {
	w.Helper()
	p := w.pattern(fact)
	proof, err := explain.Why(w.db, p.Relation, p.Values)
	diagtest.Must(w, err)
	w.verify(proof, p.Relation, p.Values)
	return proof
}

// requireText compares the text of an answer that has been through JSON.
func requireText[T any, P interface {
	*T
	fmt.Stringer
}](t *testing.T, answer P, want string) {
	t.Helper()
	encoded, err := json.Marshal(answer)
	diagtest.Must(t, err)
	decoded := P(new(T))
	diagtest.Must(t, json.Unmarshal(encoded, decoded))
	if got := decoded.String(); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
}

func refunds(t *testing.T) world {
	w := load(t, `relation requested(order: text, customer: text, cents: int)
relation sent(order: text, customer: text, cents: int)
relation failed(order: text)
relation approved(order: text, cents: int)
relation pay(order: text, fee: int)
rule approved(order, cents) :-
  requested(order, customer, cents),
  others = sum c : { sent(o, customer, c), o != order, not failed(o) },
  others + cents <= 10000.
rule pay(order, 100 / cents) :- approved(order, cents), not failed(order), passed(1000).`)
	w.db.SetTime(1000)
	return w.store(`sent(o-1, ada, 6000)`, `sent(o-0, ada, 9000)`, `failed(o-0)`, `requested(o-0, bob, 1)`,
		`requested(o-2, ada, 6000)`, `requested(o-3, ada, 50)`, `requested(o-4, ada, 0)`)
}
