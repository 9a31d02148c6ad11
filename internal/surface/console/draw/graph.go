// Package draw owns the geometry of the console's pictures: layered graphs and plots. It gives
// numbers and paths, and writes no markup.
package draw

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// MaxNodes and maxEdges are as many as a graph can show and still be read.
const MaxNodes, maxEdges = 150, 1000

// Text is monospaced, so it can be measured here. These go with drawings.css.
const (
	letterWidth, lineHeight, padding = 7.25, 16, 9
	mostLetters, mostLines           = 32, 4
	margin                           = 16
)

// Direction is the way that layers follow each other.
type Direction bool

// The directions.
const (
	Across Direction = false
	Down   Direction = true
)

// Graph is boxes and the arrows between them.
type Graph struct {
	Nodes []Node
	Edges []Edge
	// Lay sets these.
	Width, Height int
}

// Node is a box. Lay sets the fields from X on.
type Node struct {
	Text, Caption    string
	Class, Tip, Link string

	X, Y, Width, Height int
	Lines               []Line
}

// Line is a line of text, placed within its box.
type Line struct {
	Text    string
	X, Y    int
	Caption bool
}

// Edge joins two nodes by their indexes. Lay sets Path.
type Edge struct {
	From, To int
	Class    string
	// Back has it run against the layers, as Lay also decides for an edge that closes a cycle.
	Back bool
	Path string
}

// Lay places the nodes in layers, so that edges run one way, cross little, and pass between boxes.
// It drops the last nodes if there are too many edges.
func (g *Graph) Lay(d Direction) {
	for len(g.Edges) > maxEdges {
		last := len(g.Nodes) - 1
		g.Nodes, g.Edges = g.Nodes[:last], slices.DeleteFunc(g.Edges, func(e Edge) bool { return e.From == last || e.To == last })
	}
	cells := make([]*cell, len(g.Nodes))
	for i := range g.Nodes {
		n := &g.Nodes[i]
		n.measure()
		cells[i] = &cell{}
		cells[i].length, cells[i].breadth = d.turn(float64(n.Width), float64(n.Height))
	}
	g.breakCycles()
	g.rank(cells)
	layers, routes := g.route(cells)
	untangle(layers)
	width, height := d.turn(spaceLayers(layers, d), spaceCells(layers, d))
	g.Width, g.Height = int(math.Ceil(width)), int(math.Ceil(height))
	for i, c := range cells {
		x, y := d.turn(c.along, c.across-c.breadth/2)
		g.Nodes[i].X, g.Nodes[i].Y = int(math.Round(x)), int(math.Round(y))
	}
	for i, route := range routes {
		g.Edges[i].Path = d.path(route, g.Edges[i].Back)
	}
}

// turn converts between x and y, and distances along and across the layers.
func (d Direction) turn(a, b float64) (float64, float64) {
	if d == Down {
		return b, a
	}
	return a, b
}

func (n *Node) measure() {
	lines, widest := wrap(n.Text), 0
	for _, text := range lines {
		n.Lines = append(n.Lines, Line{Text: text})
	}
	if n.Caption != "" {
		n.Lines = append(n.Lines, Line{Text: cut([]rune(n.Caption)), Caption: true})
	}
	for i := range n.Lines {
		line := &n.Lines[i]
		line.X, line.Y, widest = padding, padding/2+13+i*lineHeight, max(widest, columns([]rune(line.Text)))
	}
	n.Width, n.Height = int(math.Ceil(float64(widest)*letterWidth))+2*padding, len(n.Lines)*lineHeight+padding+2
}

// columns allows two for a letter of the scripts that may be wide.
func columns(text []rune) (n int) {
	for _, r := range text {
		if n++; r >= 0x2E80 {
			n++
		}
	}
	return n
}

func cut(text []rune) string {
	if len(text) > mostLetters {
		return string(text[:mostLetters-1]) + "…"
	}
	return string(text)
}

// wrap breaks after a space or a bracket where it can.
func wrap(text string) (lines []string) {
	rest := []rune(text)
	for len(rest) > mostLetters && len(lines) < mostLines-1 {
		end := mostLetters
		for i := end; i > mostLetters/3; i-- {
			if rest[i-1] == ' ' || rest[i-1] == '(' {
				end = i
				break
			}
		}
		lines, rest = append(lines, strings.TrimRight(string(rest[:end]), " ")), rest[end:]
	}
	return append(lines, cut(rest))
}

// path spells the curve through a route's cells. It ends at the edge's own target.
func (d Direction) path(route []*cell, back bool) string {
	type point struct{ along, across float64 }
	var b strings.Builder
	spell := func(command string, points ...point) {
		b.WriteString(command)
		for _, p := range points {
			x, y := d.turn(p.along, p.across)
			fmt.Fprintf(&b, "%.0f %.0f ", x, y)
		}
	}
	first, last := route[0], route[len(route)-1]
	if first == last {
		side, middle := first.across+first.breadth/2, first.along+first.length/2
		spell("M", point{middle - 8, side})
		spell("C", point{middle - 14, side + margin}, point{middle + 14, side + margin}, point{middle + 8, side})
		return b.String()
	}
	// Within a layer it runs straight, so it bends only where there are no boxes.
	points := []point{{first.along + first.length, first.across}, {first.end, first.across}}
	for _, c := range route[1 : len(route)-1] {
		points = append(points, point{c.along, c.across}, point{c.end, c.across})
	}
	points = append(points, point{last.along, last.across})
	if back {
		// It keeps to one side, clear of an edge that runs the other way.
		for i := range points {
			points[i].across += 8
		}
		slices.Reverse(points)
	}
	spell("M", points[0])
	for i, to := range points[1:] {
		if from := points[i]; from != to {
			middle := (from.along + to.along) / 2
			spell("C", point{middle, from.across}, point{middle, to.across}, to)
		}
	}
	return b.String()
}
