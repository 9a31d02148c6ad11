package draw

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A plot is drawn in a box of this size, which the page stretches.
const plotWidth, plotHeight = 600, 100

// Unit is what a plot measures.
type Unit int

// The units. A time of 0 means that nothing was measured, and is not drawn.
const (
	Count Unit = iota
	Seconds
)

// Series is a value for each of a plot's times.
type Series struct {
	Name   string
	Values []float64
}

// Plot is some series against time. It has no Curves until there are two samples.
type Plot struct {
	Title string
	// Top and Middle label the vertical axis, which starts at 0.
	Top, Middle string
	From, To    time.Time
	Curves      []Curve
}

// Curve is one series as a path, with its latest and highest values in words.
type Curve struct {
	Name, Path, Last, Peak string
}

// NewPlot scales series, whose times are evenly spaced, to fit.
func NewPlot(title string, unit Unit, times []time.Time, all []Series) Plot {
	p := Plot{Title: title}
	if len(times) < 2 {
		return p
	}
	highest := [...]float64{Count: 2, Seconds: 0.002}[unit]
	for _, s := range all {
		highest = max(highest, slices.Max(s.Values))
	}
	top := roundUp(highest)
	p.Top, p.Middle, p.From, p.To = unit.spell(top), unit.spell(top/2), times[0], times[len(times)-1]
	for _, s := range all {
		curve := Curve{Name: s.Name, Path: unit.path(s.Values, top), Last: unit.spell(s.Values[len(times)-1]), Peak: unit.spell(slices.Max(s.Values))}
		p.Curves = append(p.Curves, curve)
	}
	return p
}

// roundUp gives a number whose half is round too.
func roundUp(v float64) float64 {
	step := 2 * math.Pow(10, math.Floor(math.Log10(v/2)))
	return math.Ceil(v/step) * step
}

func (u Unit) spell(v float64) string {
	switch {
	case u == Count:
		return fmt.Sprintf("%.0f", v)
	case v == 0:
		return "none"
	case v < 0.9995:
		return fmt.Sprintf("%.3g ms", v*1000)
	case v < 100:
		return fmt.Sprintf("%.3g s", v)
	}
	return fmt.Sprintf("%.0f s", v)
}

// path takes the highest of the values that share a point, so that no spike is lost.
func (u Unit) path(values []float64, top float64) string {
	var b strings.Builder
	points := slices.Collect(slices.Chunk(values, 1+len(values)/(plotWidth/2)))
	joined := false
	for i, shared := range points {
		v := slices.Max(shared)
		x, y := float64(i)*plotWidth/float64(len(points)-1), plotHeight*(1-v/top)
		switch measured := v > 0 || u == Count; {
		case !measured:
			joined = false
		case joined:
			fmt.Fprintf(&b, "L%.1f %.1f", x, y)
		default:
			fmt.Fprintf(&b, "M%.1f %.1fh0.1", x, y) // a lone sample shows as a dot
			joined = true
		}
	}
	return b.String()
}
