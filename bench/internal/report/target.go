package report

import (
	"fmt"
	"slices"
)

// Target bounds a contender's median from one side.
type Target struct {
	Of string
	// Over, unless empty, makes it a bound on the ratio to this contender's median.
	Over            string
	AtLeast, AtMost float64
}

// Aim has targets printed under a metric's figures, once each, if their contenders ran.
func (r *Report) Aim(m Metric, targets ...Target) {
	if r.targets == nil {
		r.targets = map[Metric][]Target{}
	}
	for _, t := range targets {
		if !slices.Contains(r.targets[m], t) {
			r.targets[m] = append(r.targets[m], t)
		}
	}
}

func (r *Report) judge(m Metric, t Target) (verdict string, ran bool) {
	of, over := r.find(m, t.Of), r.find(m, t.Over)
	if of == nil || over == nil && t.Over != "" {
		return "", false
	}
	figure := of.median()
	found := fmt.Sprintf("%s: %.*f", t.Of, m.Decimals, figure)
	if over != nil {
		figure /= over.median()
		found = fmt.Sprintf("%s ÷ %s: %.2f", t.Of, t.Over, figure)
	}
	met, bound := figure <= t.AtMost, fmt.Sprint("at most ", t.AtMost)
	if t.AtLeast != 0 {
		met, bound = figure >= t.AtLeast, fmt.Sprint("at least ", t.AtLeast)
	}
	if verdict = "MISSED"; met {
		verdict = "met   "
	}
	return fmt.Sprintf("%s %s, target %s", verdict, found, bound), true
}
