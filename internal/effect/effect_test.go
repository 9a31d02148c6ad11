package effect_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	_ "github.com/tarski/tarski/internal/seededtest"
)

func TestTheDefaultPolicyTriesForAboutHalfADay(t *testing.T) {
	p := effect.DefaultRetry()
	var total time.Duration
	for attempt := 1; attempt < p.MaxAttempts; attempt++ {
		total += p.Delay("e", attempt, 0)
	}
	if total < 12*time.Hour || total > 14*time.Hour {
		t.Error(total)
	}
	if p.Delay("e", 1, 0) == p.Delay("f", 1, 0) {
		t.Error("two effects have the same jitter")
	}
}

func TestADelayIsWithinItsBounds(t *testing.T) {
	const year = 365 * 24 * time.Hour
	spans := rapid.Map(rapid.Int64Range(0, math.MaxInt64), func(n int64) time.Duration { return time.Duration(n) })
	rapid.Check(t, func(t *rapid.T) {
		a, b, asked := spans.Draw(t, "a"), spans.Draw(t, "b"), spans.Draw(t, "asked")
		plain := effect.RetryPolicy{Fixed: rapid.Bool().Draw(t, "fixed"), InitialDelay: min(a, b), MaxDelay: max(a, b)}
		jittered, attempt := plain, rapid.IntRange(1, math.MaxInt32).Draw(t, "attempt")
		jittered.Jitter = true
		least, got := plain.Delay("e", attempt, asked), jittered.Delay("e", attempt, asked)
		if least < min(max(asked, plain.InitialDelay), 100*year) || least > max(asked, plain.MaxDelay) || got < least || got > least+least/4 {
			t.Fatalf("%v without jitter, %v with", least, got)
		}
	})
}

func TestRates(t *testing.T) {
	for text, want := range map[string]time.Duration{"100/s": 10 * time.Millisecond, "5 / 10s": 2 * time.Second, "3/s": 333333334, "24/d": time.Hour} {
		rate, err := effect.ParseRate(text)
		if again, _ := effect.ParseRate(rate.String()); err != nil || rate.Interval() != want || again != rate {
			t.Errorf("%q is %v, one each %v: %v", text, rate, rate.Interval(), err)
		}
	}
	for _, text := range []string{"", "100", "0/s", "-1/s", "1/0s", "1/week"} {
		if rate, err := effect.ParseRate(text); err == nil {
			t.Errorf("%q is %v", text, rate)
		}
	}
}

func TestADigestNamesMeaningNotSpelling(t *testing.T) {
	a, b := effect.DefaultQueue("q"), effect.DefaultQueue("q")
	a.Rate, b.Rate, b.PartitionBy = effect.Rate{Count: 1, Per: time.Second}, effect.Rate{Count: 60, Per: time.Minute}, []string{}
	if a.Digest() != b.Digest() {
		t.Error("the same policy has two digests")
	}
	if b.FIFO = true; a.Digest() == b.Digest() {
		t.Error("two policies have one digest")
	}
}

func TestAPanicIsUnknownAndAMissingToolBlocks(t *testing.T) {
	tools := effect.NewRegistry()
	if err := tools.Register("t", effect.Declaration{}, effect.Handler(func(context.Context, effect.Call) effect.Result { panic("canary") })); err != nil {
		t.Fatal(err)
	}
	result, err := tools.Execute(t.Context(), effect.Call{Request: effect.Request{Tool: "t"}})
	if err != nil || result.Outcome != effect.Unknown || strings.Contains(result.Detail, "canary") {
		t.Errorf("%+v", result)
	}
	if tools.Gate("t", "", "").Code != "" || tools.Gate("gone", "", "").Code == "" {
		t.Error("the wrong tool is blocked")
	}
}
