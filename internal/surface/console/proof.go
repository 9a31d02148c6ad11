package console

import (
	"fmt"
	"path"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/surface/console/draw"
)

// proofView is an explanation, drawn and in words.
type proofView struct {
	Graphs []drawing
	Text   string
	// Problem says why there is none. With neither, it is at Link.
	Problem *diag.Error
	Link    string
}

// drawing is a graph that has been laid out, less the nodes that did not fit.
type drawing struct {
	draw.Graph
	Title   string
	Omitted int
}

type proofPage struct {
	*history.Explanation
	Proof *proofView
}

func showProof(v *visit) (any, error) {
	if v.Query("of") == "" {
		return nil, invalid("name a fact, an effect or a hold to prove")
	}
	e, err := v.Node.Why(v.ctx(), v.Query("lineage"), v.Query("of"), 0)
	if err != nil {
		return nil, err
	}
	return proofPage{e, viewOf(e)}, nil
}

// proofBeside is for a page about something else, which must not fail or be slow for its sake: a
// proof reads the log through its head again.
func (v *visit) proofBeside(name, id string, head uint64) *proofView {
	const quick = 2000
	if head > quick || v.polled() {
		return &proofView{Link: link("proof", "lineage", name, "of", id)}
	}
	e, err := v.Node.Why(v.ctx(), name, id, 0)
	if err != nil {
		return &proofView{Problem: diag.From(err).Masked()}
	}
	return viewOf(e)
}

func viewOf(e *history.Explanation) *proofView {
	view := &proofView{Text: clip(e.String(), 4*maxShown)}
	for _, proof := range e.Proofs {
		view.Graphs = append(view.Graphs, drawProof(e.Lineage, proof))
	}
	return view
}

// drawProof draws the steps nearest the conclusion, which is at the left.
func drawProof(name string, proof history.Proof) drawing {
	evidence := map[int]history.Event{}
	for _, e := range proof.Evidence {
		evidence[e.Node] = e.Event
	}
	var g draw.Graph
	order, place := []int{0}, map[int]int{0: 0}
	for at := 0; at < len(order); at++ {
		step := proof.Nodes[order[at]]
		g.Nodes = append(g.Nodes, proofNode(name, step, evidence[order[at]]))
		for _, child := range step.Children {
			if _, placed := place[child]; !placed && len(order) < draw.MaxNodes {
				place[child], order = len(order), append(order, child)
			}
			if to, placed := place[child]; placed {
				g.Edges = append(g.Edges, draw.Edge{From: at, To: to})
			}
		}
	}
	g.Lay(draw.Across)
	return drawing{g, "Proof of " + proof.Nodes[0].Text, len(proof.Nodes) - len(g.Nodes)}
}

func proofNode(name string, step explain.Node, from history.Event) draw.Node {
	n := draw.Node{Text: step.Text, Class: string(step.Kind), Tip: step.Text}
	switch {
	case step.Kind == explain.Stored && from.Head != 0:
		n.Caption, n.Link = fmt.Sprintf("#%d %s", from.Head, from.Kind), link("lineage", "lineage", name, "head", from.Head)
		n.Tip += "\n" + from.String()
	case step.Rule != nil:
		n.Caption, n.Link = fileAndLine(step.Rule.Pos), link("rules", "relation", step.Relation)
		n.Tip += "\n" + step.Rule.Text
	case step.Kind == explain.Absent:
		n.Caption = "no such row"
	case step.Omitted > 0:
		n.Caption = fmt.Sprintf("%d more matches", step.Omitted)
	}
	if step.Condition != nil {
		n.Tip += "\n" + step.Condition.Text
	}
	return n
}

func fileAndLine(at diag.Pos) string { return fmt.Sprintf("%s:%d", path.Base(at.File), at.Line) }
