package syntax

import (
	"slices"

	"github.com/tarski/tarski/internal/diag"
)

// MaxErrors is how many errors one pass reports.
const MaxErrors = 100

// Report adds e to errs, unless it is there already. Past MaxErrors it adds one error that says so,
// then no more.
func Report(errs *diag.List, e *diag.Error) Reported {
	switch {
	case slices.ContainsFunc(*errs, func(earlier *diag.Error) bool { return earlier.Pos == e.Pos && earlier.Message == e.Message }):
	case len(*errs) < MaxErrors:
		*errs = append(*errs, e)
	case len(*errs) == MaxErrors:
		*errs = append(*errs, diag.New("rules.limit", "more than %d errors; the rest are not shown", MaxErrors).At(e.Pos))
	}
	return Reported{e}
}

// Reported is an error that is already in a list, and may still be given a hint.
type Reported struct{ err *diag.Error }

// WithHint sets the hint.
func (r Reported) WithHint(format string, args ...any) Reported {
	return Reported{r.err.WithHint(format, args...)}
}

// Suggest replaces the hint with the known name that was probably meant, if there is one.
func (r Reported) Suggest(name string, known []string) Reported {
	return Reported{r.err.Suggest(name, known)}
}
