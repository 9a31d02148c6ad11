package draw_test

import (
	"fmt"
	"image"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/surface/console/draw"
)

func box(n draw.Node) image.Rectangle { return image.Rect(n.X, n.Y, n.X+n.Width, n.Y+n.Height) }

func TestBoxesNeverOverlapAndEveryArrowEndsAtItsTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var g draw.Graph
		for _, text := range rapid.SliceOfN(rapid.StringN(0, 200, -1), 1, 20).Draw(t, "texts") {
			g.Nodes = append(g.Nodes, draw.Node{Text: text, Caption: "caption"})
		}
		node := rapid.IntRange(0, len(g.Nodes)-1)
		for range rapid.IntRange(0, 40).Draw(t, "edges") {
			g.Edges = append(g.Edges, draw.Edge{From: node.Draw(t, "from"), To: node.Draw(t, "to"), Back: rapid.Bool().Draw(t, "back")})
		}
		g.Lay(draw.Direction(rapid.Bool().Draw(t, "down")))
		for i, n := range g.Nodes {
			if !box(n).In(image.Rect(0, 0, g.Width, g.Height)) {
				t.Fatalf("%v is outside %d by %d", box(n), g.Width, g.Height)
			}
			for _, other := range g.Nodes[:i] {
				if box(n).Overlaps(box(other)) {
					t.Fatalf("%v overlaps %v", box(n), box(other))
				}
			}
		}
		for _, e := range g.Edges {
			var end image.Point
			numbers := strings.Fields(e.Path)
			if _, err := fmt.Sscan(strings.Join(numbers[len(numbers)-2:], " "), &end.X, &end.Y); err != nil || !end.In(box(g.Nodes[e.To]).Inset(-2)) {
				t.Fatalf("%s does not end at %v", e.Path, box(g.Nodes[e.To]))
			}
		}
	})
}

func TestAPlotKeepsASpikeAndLeavesGapsWhereNothingWasTimed(t *testing.T) {
	times, values := make([]time.Time, 1800), make([]float64, 1800)
	values[7], values[1000] = 0.5, 0.25
	p := draw.NewPlot("", draw.Seconds, times, []draw.Series{{Values: values}})
	if c := p.Curves[0]; p.Top != "600 ms" || c.Peak != "500 ms" || c.Last != "none" || strings.Count(c.Path, "M") != 2 || !strings.Contains(c.Path, " 16.7h") {
		t.Errorf("%+v", p)
	}
}
