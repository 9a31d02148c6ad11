package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/rules/explain"
)

func TestWhyNotFollowsAMissingFactToTheConditionThatFails(t *testing.T) {
	w := refunds(t)
	requireText(t, explain.WhyNot(w.db, w.pattern(`pay(o-2, _)`)), `
pay("o-2", _) does not hold
  rule at test.dh:10:1
    given passed(1000), which is 1970-01-01T00:00:01Z
    fails at test.dh:10:33: approved(order, cents)
      approved("o-2", _) does not hold
        rule at test.dh:6:1
          given requested("o-2", "ada", 6000)
          given others = 6000, the sum of 1 match
            sent("o-1", "ada", 6000)
          fails at test.dh:9:3: others + cents <= 10000
            here that is 6000 + 6000 <= 10000
`)
}

func TestWhyNotNamesEachKindOfCause(t *testing.T) {
	for fact, want := range map[string]string{
		`pay(o-3, _)`: `pay("o-3", 2) does hold`,
		`pay(o-9, _)`: `requested("o-9", _, _) does not hold: it is an input`,
		`pay(o-0, _)`: `there is failed("o-0")`,
		`pay(o-4, _)`: `rules.eval.division_by_zero`,
		`pay(o-3, 7)`: `here that is 7 = 100 / 50`,
	} {
		w := refunds(t)
		if got := explain.WhyNot(w.db, w.pattern(fact)).String(); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", fact, want, got)
		}
	}
	w := load(t, `relation p(x: int) relation low(x: int) relation size(n: int) relation late relation one(x: int) relation odd(x: int)
		rule low(m) :- m = min x : { p(x), x > 5 }.
		rule size(n) :- n = count : { p(_) }.
		rule late :- passed(60000).
		rule one(1).
		rule odd(x) :- p(x), (x - (x - 1)) * 2 > 9.`).store("p(1)", "p(2)")
	for fact, want := range map[string]string{
		"low": "min of no matches", "size(3)": "3 = count, which is 2", "late": "1970-01-01T00:01:00Z",
		"one(2)": "no rule has a head that fits", "odd": "(1 - (1 - 1)) * 2 > 9",
	} {
		if got := explain.WhyNot(w.db, w.pattern(fact)).String(); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", fact, want, got)
		}
	}
}

func TestWhyNotGivesUpOnAHugeJoinWithWhatItFound(t *testing.T) {
	w := load(t, `relation p(x: int) relation none(x: int) relation q rule q :- p(a), p(b), p(c), none(a + b + c).`+strings.Repeat(" rule q :- none(1).", 30))
	for i := range 100 {
		w.store(fmt.Sprintf("p(%d)", i))
	}
	if f := explain.WhyNot(w.db, w.pattern("q")).Rules[0]; !f.Partial || f.Condition.Text != "none(a + b + c)" {
		t.Errorf("got %+v", f)
	}
}
