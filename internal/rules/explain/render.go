package explain

import (
	"fmt"
	"strings"
	"unicode"
)

// maxIndent is the depth at which a proof goes on as a new tree, so that its text grows no faster
// than it does.
const maxIndent = 16

type page struct{ strings.Builder }

// line writes one line, in which nothing can move the cursor of a terminal.
func (p *page) line(depth int, format string, args ...any) {
	p.WriteString(strings.Repeat("  ", depth))
	p.WriteString(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf(format, args...)))
	p.WriteByte('\n')
}

func (s *Source) oneLine() string {
	lines := strings.Split(strings.ReplaceAll(s.Text, "\t", " "), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, " ")
}

// String draws the proof as an indented tree, a line for each node.
func (p *Proof) String() string {
	var out page
	drawn := make([]bool, len(p.Nodes))
	trees := []int{0}
	var draw func(i, depth int)
	draw = func(i, depth int) {
		n := p.Nodes[i]
		switch {
		case len(n.Children) > 0 && drawn[i] && depth > 0:
			out.line(depth, "%s  -- explained above", n.Text)
			return
		case len(n.Children) > 0 && depth == maxIndent:
			out.line(depth, "%s  -- explained below", n.Text)
			trees = append(trees, i)
			return
		}
		drawn[i] = true
		out.line(depth, "%s%s", n.Text, n.remark())
		for _, child := range n.Children {
			draw(child, depth+1)
		}
		if n.Omitted > 0 {
			out.line(depth+1, "and %d more", n.Omitted)
		}
	}
	for ; len(trees) > 0 && len(p.Nodes) > 0; trees = trees[1:] {
		if !drawn[trees[0]] {
			draw(trees[0], 0)
		}
	}
	return out.String()
}

func (n Node) remark() string {
	switch {
	case n.Note != "":
		return "  -- " + n.Note
	case n.Rule != nil:
		return "  -- rule at " + n.Rule.Pos.String()
	case n.Kind == Stored:
		return "  -- stored"
	case n.Condition != nil && n.Kind != Absent:
		return "  -- " + n.Condition.oneLine()
	}
	return ""
}

// String sets the refutation out as indented text.
func (r *Refutation) String() string {
	var out page
	r.draw(&out, 0)
	return out.String()
}

func (r *Refutation) draw(out *page, depth int) {
	switch {
	case r.Holds:
		out.line(depth, "%s does hold", r.Example)
	case r.Note != "":
		out.line(depth, "%s does not hold: %s", r.Fact, r.Note)
	case r.Input:
		out.line(depth, "%s does not hold: it is an input, and nothing stored such a row", r.Fact)
	case len(r.Rules) == 0:
		out.line(depth, "%s does not hold: no rule has a head that fits", r.Fact)
	default:
		out.line(depth, "%s does not hold", r.Fact)
	}
	for _, f := range r.Rules {
		out.line(depth+1, "rule at %s", f.Rule.Pos)
		f.draw(out, depth+2)
	}
}

func (f Failure) draw(out *page, depth int) {
	for _, given := range f.Given {
		out.line(depth, "given %s", given)
		f.drawMembers(out, depth+1, given)
	}
	if f.Condition != nil {
		out.line(depth, "fails at %s: %s", f.Condition.Pos, f.Condition.oneLine())
		depth++
	}
	switch {
	case f.Error != "":
		out.line(depth, "%s", f.Error)
	case f.Blocker != "":
		out.line(depth, "there is %s", f.Blocker)
	case f.Because != nil:
		f.Because.draw(out, depth)
	default:
		out.line(depth, "here that is %s", f.Values)
		f.drawMembers(out, depth+1, f.Values)
	}
	if f.Partial {
		out.line(depth, "not every match was tried")
	}
}

func (f Failure) drawMembers(out *page, depth int, aggregate string) {
	for _, member := range f.Members[aggregate] {
		out.line(depth, "%s", member)
	}
}
