package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
)

type page struct{ strings.Builder }

// line writes one line, with Go's escapes for whatever is not visible.
func (p *page) line(depth int, format string, args ...any) {
	p.WriteString(strings.Repeat("  ", depth))
	for _, r := range fmt.Sprintf(format, args...) {
		if strconv.IsGraphic(r) {
			p.WriteRune(r)
		} else {
			p.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	p.WriteByte('\n')
}

// String sets the explanation out as text, in which nothing can move the cursor of a terminal.
func (e *Explanation) String() string {
	var out page
	if e.Effect != "" {
		out.line(0, "%s was admitted at head %d of lineage %s, under program %.12s, because", e.Effect, e.Head+1, e.Lineage, e.Program)
	} else {
		out.line(0, "at head %d of lineage %s:", e.Head, e.Lineage)
	}
	if e.Hold != nil {
		out.line(0, "%s is for %s: %s", e.Hold.ID, e.Hold.Code, e.Hold.Detail)
	}
	e.drawProofs(&out)
	if e.WhyNot != nil {
		out.WriteString("\n" + e.WhyNot.String())
	}
	if shown := max(len(e.Proofs), len(e.Intents), 1); e.Matches > shown {
		out.WriteByte('\n')
		out.line(0, "%d rows match %s; give more of its values to see others", e.Matches, e.Fact)
	}
	for _, standing := range e.Intents {
		out.WriteByte('\n')
		e.drawStanding(&out, standing)
	}
	drawEvents(&out, "operators acted on effects above:", e.Operators)
	drawEvents(&out, "what became of it:", e.Life)
	for _, control := range e.Controls {
		out.WriteByte('\n')
		out.line(0, "the rules acted at head %d, because", control.Head+1)
		control.drawProofs(&out)
	}
	if e.Detached && (e.Effect != "" || len(e.Intents) > 0) {
		out.WriteByte('\n')
		out.line(0, "lineage %s is a fork or an import, so it sends nothing", e.Lineage)
	}
	return out.String()
}

func (e *Explanation) drawProofs(out *page) {
	for _, proof := range e.Proofs {
		out.WriteString("\n" + (&explain.Proof{Nodes: proof.Nodes}).String())
	}
}

func (e *Explanation) drawStanding(out *page, s lineage.Standing) {
	switch effect := s.Effect; {
	case effect == nil && len(s.HeldBy) == 0:
		out.line(0, "%s is derived and not admitted yet: what this head or a change of program causes is still to be recorded", s.Fact)
	case effect == nil:
		out.line(0, "%s is derived and not admitted", s.Fact)
	case !s.Admitted:
		out.line(0, "%s is derived and not admitted: its identity was admitted with %s as %s (see on_change)", s.Fact, effect.Values, effect.ID)
	default:
		out.line(0, "%s was admitted as %s, which is %s", s.Fact, effect.ID, status(effect.State, effect.Code, effect.Detail))
		if next := e.next(effect); next != "" {
			out.line(1, "%s", next)
		}
	}
	for _, hold := range s.HeldBy {
		out.line(1, "held by %s: %s (%s)", hold.Code, hold.Detail, hold.ID)
	}
}

// next says what an effect is waiting for, if that is not a hold.
func (e *Explanation) next(effect *lineage.EffectView) string {
	switch {
	case e.Detached || effect.WaitsFor == "held":
	case effect.State == record.Blocked.String() && effect.Code != lineage.CodeSaturated:
		return "to send it: tarski effects unblock " + effect.ID
	case effect.State == record.Parked.String():
		return "to settle it: tarski reconcile resolve " + effect.AttemptID + " --outcome succeeded|failed|retry"
	case effect.WaitsFor != "":
		return "it waits for an earlier generation of its identity"
	case !effect.NotBefore.IsZero():
		return "it is due at " + effect.NotBefore.Format(time.RFC3339)
	case effect.State == record.Queued.String():
		return fmt.Sprintf("it waits for its turn in the work queue %q; only run and serve send effects", effect.Queue)
	}
	return ""
}

func drawEvents(out *page, title string, events []Event) {
	if len(events) == 0 {
		return
	}
	out.WriteByte('\n')
	out.line(0, "%s", title)
	for _, event := range events {
		out.line(1, "%s", event)
		out.line(2, "%s", strings.TrimSpace(event.Effect+" "+status(event.State, event.Code, event.Detail)))
	}
}

func status(state, code, detail string) string {
	return strings.Join(slices.DeleteFunc([]string{state, code, detail}, func(part string) bool { return part == "" }), ": ")
}
