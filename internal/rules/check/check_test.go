package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

var host = check.Host{
	Reserved: []string{"effect.", "control."},
	Builtins: []check.Builtin{
		{Name: "effect.queued", Columns: []value.Column{{Name: "effect"}, {Name: "intent"}}},
		{Name: "control.cancel", Columns: []value.Column{{Name: "effect"}}, Derivable: true},
	},
}

func load(name, text string) (*check.Program, diag.List) {
	file, errs := syntax.Parse(diag.Source{Name: name, Text: text})
	program, more := check.Check([]*syntax.File{file}, host)
	return program, append(errs, more...)
}

func testdata(t testing.TB) map[string]string {
	paths, _ := filepath.Glob("testdata/*.dh")
	if len(paths) == 0 {
		t.Fatal("no testdata")
	}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(text)
	}
	return files
}

// A line that should be refused ends in: -- error COLUMN CODE: part of the message or hint.
var expectation = regexp.MustCompile(`-- error (\d+ \S+): (.*)`)

func TestErrorsAreWhereTheFilesSay(t *testing.T) {
	for name, text := range testdata(t) {
		for saved, text := range map[string]string{"clean": text, "windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			t.Run(name+"/"+saved, func(t *testing.T) {
				_, errs := load(name, text)
				for i, line := range strings.Split(text, "\n") {
					var got []string
					for _, e := range errs {
						if e.Pos.Line == i+1 {
							got = append(got, fmt.Sprintf("%d %s: %s; %s", e.Pos.Col, e.Code, e.Message, e.Hint))
						}
					}
					want := expectation.FindStringSubmatch(strings.TrimSpace(line))
					if want == nil && got == nil || want != nil && len(got) == 1 && strings.HasPrefix(got[0], want[1]+":") && strings.Contains(got[0], want[2]) {
						continue
					}
					t.Errorf("line %d: %s\ngot %q", i+1, line, got)
				}
			})
		}
	}
}

func TestErrorsShowThePlaceTheNameAndTheWholeCycle(t *testing.T) {
	_, errs := load("refunds.dh", `relation refund_requested(order: text)
relation approved(order: text)
relation held(order: text)
rule approved(order) :-
  refund_requsted(order),
  not held(order).
rule held(order) :- approved(order), not refund_requested(buyer).
`)
	const want = `refunds.dh:5:3: rules.relation.unknown: no relation "refund_requsted"
    5 |   refund_requsted(order),
      |   ^ did you mean "refund_requested"?
refunds.dh:6:3: rules.cycle.unstratified: approved depends on itself through "not": approved -> not held -> approved
    6 |   not held(order).
      |   ^ break the cycle at one of refunds.dh:6:3, refunds.dh:7:21
refunds.dh:7:59: rules.variable.unsafe: "buyer" is under "not", but nothing gives it a value
    7 | rule held(order) :- approved(order), not refund_requested(buyer).
      |                                                           ^ write _ for any value, or match "buyer" in a relation outside the not`
	if got := errs.Err().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAProgramWithErrorsStillSaysWhatEachRuleReads(t *testing.T) {
	p, errs := load("a.dh", `relation a(x: int) relation b(x: int) relation c(x: int) relation d(x: int)
		rule a(y) :- missing(x), not b(x), count : { c(x) } > 1.`)
	if len(errs) != 2 {
		t.Fatalf("want an unknown relation and an unsafe variable, got %v", errs)
	}
	a := p.Relation("a")
	if got := a.Rules[0].Reads(); !a.Derived || !slices.Equal(got, []*check.Relation{p.Relation("b"), p.Relation("c")}) {
		t.Errorf("a reads %v", got)
	}
	if !p.Relation("c").Read || p.Relation("d").Read || p.Relation("missing") != nil {
		t.Error("c is read, d is not, and missing does not exist")
	}
}

func TestFilesMayComeInAnyOrder(t *testing.T) {
	rules, _ := syntax.Parse(diag.Source{Text: `invariant few(x, n) never p(x), n = count : { p(_) }, n > 3.`})
	relations, _ := syntax.Parse(diag.Source{Text: `relation p(name: text)`})
	p, errs := check.Check([]*syntax.File{rules, relations}, check.Host{})
	if errs != nil {
		t.Fatal(errs)
	}
	if got := p.Invariants[0].Relation.Signature(); got != "invariant.few(x: text, n: int)" {
		t.Errorf("got %s", got)
	}
}

func TestWhichEqualsBindsDoesNotDependOnOrder(t *testing.T) {
	var bound []string
	for _, body := range []string{"x = a + 1, x = 10 / a", "x = 10 / a, x = a + 1"} {
		p, errs := load("a.dh", "relation p(a: int) rule p(x) :- p(a), "+body+".")
		if errs != nil {
			t.Fatal(errs)
		}
		bound = append(bound, p.Rules[0].Body[1].(*check.Bind).Text)
	}
	if bound[0] != bound[1] {
		t.Errorf("bound by %q", bound)
	}
}

func TestAFloodOfErrorsIsCutShort(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "relation r%d rule r%[1]d :- missing%[1]d, not r%[1]d.\n", i)
	}
	_, errs := load("a.dh", text.String())
	if len(errs) != syntax.MaxErrors+1 || errs[syntax.MaxErrors].Code != "rules.limit" {
		t.Errorf("got %d errors", len(errs))
	}
}
