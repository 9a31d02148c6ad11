package draw

import (
	"cmp"
	"math"
	"slices"
)

// cell is a place in a layer: a node's, or one that a long edge passes through.
type cell struct {
	layer int
	// length is its size along the layers, and breadth across them.
	length, breadth float64
	// along is where it starts, end where its layer ends, and across where its middle is.
	along, end, across float64
	before, after      []*cell
}

func (e Edge) ends() (first, last int) {
	if e.Back {
		return e.To, e.From
	}
	return e.From, e.To
}

// breakCycles turns each edge that a depth-first search finds to close one.
func (g *Graph) breakCycles() {
	out := make([][]int, len(g.Nodes))
	for i, e := range g.Edges {
		first, _ := e.ends()
		out[first] = append(out[first], i)
	}
	open, seen := make([]bool, len(g.Nodes)), make([]bool, len(g.Nodes))
	var search func(node int)
	search = func(node int) {
		if seen[node] {
			return
		}
		open[node], seen[node] = true, true
		for _, i := range out[node] {
			if _, last := g.Edges[i].ends(); open[last] {
				g.Edges[i].Back = !g.Edges[i].Back
			} else {
				search(last)
			}
		}
		open[node] = false
	}
	for node := range g.Nodes {
		search(node)
	}
}

// rank puts each node one layer past all that lead to it. One that more edges leave than reach
// then moves up to what it leads to, which shortens them.
func (g *Graph) rank(cells []*cell) {
	for moved := true; moved; {
		moved = false
		for _, e := range g.Edges {
			if first, last := e.ends(); first != last && cells[last].layer <= cells[first].layer {
				cells[last].layer, moved = cells[first].layer+1, true
			}
		}
	}
	for range 3 {
		for node, c := range cells {
			nearest, pull := math.MaxInt, 0
			for _, e := range g.Edges {
				switch first, last := e.ends(); {
				case first == last:
				case first == node:
					nearest, pull = min(nearest, cells[last].layer), pull+1
				case last == node:
					pull--
				}
			}
			if pull > 0 {
				c.layer = nearest - 1
			}
		}
	}
}

// route gives each edge a cell in every layer that it crosses.
func (g *Graph) route(cells []*cell) (layers, routes [][]*cell) {
	add := func(c *cell) *cell {
		for len(layers) <= c.layer {
			layers = append(layers, nil)
		}
		c.across, layers[c.layer] = float64(len(layers[c.layer])), append(layers[c.layer], c)
		return c
	}
	for _, c := range cells {
		add(c)
	}
	// Edges that leave one node share their cells, so that a much-read relation takes one lane.
	type lane struct {
		from, layer int
		back        bool
		class       string
	}
	lanes := map[lane]*cell{}
	for _, e := range g.Edges {
		first, last := e.ends()
		route := []*cell{cells[first]}
		for layer := cells[first].layer + 1; layer < cells[last].layer; layer++ {
			key := lane{first, layer, e.Back, e.Class}
			if lanes[key] == nil {
				lanes[key] = add(&cell{layer: layer})
			}
			route = append(route, lanes[key])
		}
		route = append(route, cells[last])
		for i, next := range route[1:] {
			if c := route[i]; c != next && !slices.Contains(c.after, next) {
				c.after, next.before = append(c.after, next), append(next.before, c)
			}
		}
		routes = append(routes, route)
	}
	return slices.DeleteFunc(layers, func(layer []*cell) bool { return len(layer) == 0 }), routes
}

// sweep visits the layers back and forth, giving where each cell's neighbours in the last one are.
func sweep(layers [][]*cell, visit func(layer []*cell, wanted map[*cell]float64)) {
	const passes = 7 // odd, so that the last goes forward
	for pass := range passes {
		for i := range layers {
			layer, wanted := layers[i], map[*cell]float64{}
			if pass%2 == 1 {
				layer = layers[len(layers)-1-i]
			}
			for _, c := range layer {
				near := [][]*cell{c.before, c.after}[pass%2]
				if len(near) == 0 {
					near = [][]*cell{c.after, c.before}[pass%2]
				}
				if len(near) == 0 || pass == 0 && len(c.before) == 0 {
					near = []*cell{c}
				}
				for _, other := range near {
					wanted[c] += other.across / float64(len(near))
				}
			}
			visit(layer, wanted)
		}
	}
}

// untangle orders each layer by the mean place of its cells' neighbours.
func untangle(layers [][]*cell) {
	sweep(layers, func(layer []*cell, wanted map[*cell]float64) {
		slices.SortStableFunc(layer, func(a, b *cell) int { return cmp.Compare(wanted[a], wanted[b]) })
		for i, c := range layer {
			c.across = float64(i) - float64(len(layer)-1)/2
		}
	})
}

// spaceLayers returns the length of the whole.
func spaceLayers(layers [][]*cell, d Direction) float64 {
	gap := 40.0
	if d == Down {
		gap = 60 // boxes are wide, so edges have further to go sideways
	}
	at := float64(margin)
	for _, layer := range layers {
		end := at + slices.MaxFunc(layer, func(a, b *cell) int { return cmp.Compare(a.length, b.length) }).length
		for _, c := range layer {
			c.along, c.end = at, end
		}
		at = end + gap
	}
	return max(0, at-gap+margin)
}

// hang lines each cell up with the first that it leads to. A tall graph then has its start in the
// corner that is seen without scrolling.
func hang(layers [][]*cell) {
	for _, layer := range slices.Backward(layers) {
		wanted := map[*cell]float64{}
		for _, c := range layer {
			if wanted[c] = c.across; len(c.after) > 0 {
				wanted[c] = slices.MinFunc(c.after, func(a, b *cell) int { return cmp.Compare(a.across, b.across) }).across
			}
		}
		pack(layer, wanted)
	}
}

// spaceCells moves cells towards their neighbours, and returns the breadth of the whole.
func spaceCells(layers [][]*cell, d Direction) float64 {
	if sweep(layers, pack); d == Across {
		hang(layers)
	}
	least, most := math.Inf(1), math.Inf(-1)
	all := slices.Concat(layers...)
	for _, c := range all {
		least, most = min(least, c.across-c.breadth/2), max(most, c.across+c.breadth/2)
	}
	for _, c := range all {
		c.across += margin - least
	}
	return max(0, most-least+2*margin)
}

// pack puts cells as near to where they are wanted as their order and sizes allow. Those that would
// overlap move as one block, to the mean of their wishes.
func pack(layer []*cell, wanted map[*cell]float64) {
	const gap = 14
	type block struct{ sum, cells float64 }
	var blocks []block
	offsets, at := make([]float64, len(layer)), 0.0
	for i, c := range layer {
		offsets[i], at = at+c.breadth/2, at+c.breadth+gap
		b := block{wanted[c] - offsets[i], 1}
		for n := len(blocks); n > 0 && blocks[n-1].sum/blocks[n-1].cells > b.sum/b.cells; n-- {
			b, blocks = block{b.sum + blocks[n-1].sum, b.cells + blocks[n-1].cells}, blocks[:n-1]
		}
		blocks = append(blocks, b)
	}
	i := 0
	for _, b := range blocks {
		for range int(b.cells) {
			layer[i].across = b.sum/b.cells + offsets[i]
			i++
		}
	}
}
