// Package report gathers figures over rounds and prints their medians. It measures nothing.
package report

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Metric is a kind of figure.
type Metric struct {
	Title string
	// Decimals is how many to print.
	Decimals int
	// Peer is the contender that the others are given as a multiple of, if it ran.
	Peer string
}

// Report holds every round's figures. The zero value is empty.
type Report struct {
	metrics []Metric
	rows    map[Metric][]*row
	targets map[Metric][]Target
}

type row struct {
	contender string
	rounds    []float64
}

func (r *row) median() float64 {
	sorted, n := slices.Sorted(slices.Values(r.rounds)), len(r.rounds)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// Add records one round's figure.
func (r *Report) Add(m Metric, contender string, figure float64) {
	if r.rows == nil {
		r.rows = map[Metric][]*row{}
	}
	if r.rows[m] == nil {
		r.metrics = append(r.metrics, m)
	}
	found := r.find(m, contender)
	if found == nil {
		found = &row{contender: contender}
		r.rows[m] = append(r.rows[m], found)
	}
	found.rounds = append(found.rounds, figure)
}

// Merge adds another report's figures and targets.
func (r *Report) Merge(other *Report) {
	for _, m := range other.metrics {
		for _, row := range other.rows[m] {
			for _, figure := range row.rounds {
				r.Add(m, row.contender, figure)
			}
		}
		r.Aim(m, other.targets[m]...)
	}
}

func (r *Report) find(m Metric, contender string) *row {
	for _, row := range r.rows[m] {
		if row.contender == contender {
			return row
		}
	}
	return nil
}

// Print writes a table for each metric, in the order in which they were first added.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, m := range r.metrics {
		fmt.Fprintf(w, "\n%s\n", m.Title)
		peer := r.find(m, m.Peer)
		for _, row := range r.rows[m] {
			ratio := ""
			if peer != nil && row != peer {
				ratio = fmt.Sprintf("%.2f× %s", row.median()/peer.median(), m.Peer)
			}
			fmt.Fprintf(w, "  %s\t%.*f\t%s\trounds %.*f\n", row.contender, m.Decimals, row.median(), ratio, m.Decimals, row.rounds)
		}
		for _, t := range r.targets[m] {
			if verdict, ran := r.judge(m, t); ran {
				fmt.Fprintf(w, "  %s\n", verdict)
			}
		}
	}
	return w.Flush()
}
