// Matrix times each feature through each interface, at one size and at ten times that.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

const (
	larger = 10
	// slack is how much dearer an item may be at the larger size.
	slack = 1.5
)

type options struct {
	suite.Options
	callers, size int
	// ways names the interfaces to time.
	ways []string
}

func main() {
	o := &options{ways: []string{goAPI, httpAPI, mcpServer, commandLine}}
	suite.Size(&o.callers, "callers", 64, "concurrent callers")
	suite.Size(&o.size, "size", 1000, "the small size: effects, timers or model calls. The other features scale with it")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) (err error) {
	tools, err := os.MkdirTemp(o.Folder, "tarski-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tools)) }()
	var cases []suite.Case
	for _, f := range features {
		cases = append(cases, suite.Case{Name: f.name, Run: func(ctx context.Context, r *report.Report) error { return o.compare(ctx, r, f, tools) }})
	}
	if slices.Contains(o.ways, commandLine) {
		if err := command.Build(ctx, filepath.Join(tools, "tarski")); err != nil {
			return err
		}
	}
	return o.Run(ctx, cases, out)
}

func (o *options) compare(ctx context.Context, r *report.Report, f feature, tools string) error {
	metric := report.Metric{Title: fmt.Sprintf("%s: µs %s", f.name, f.unit), Decimals: 2}
	for _, way := range o.ways {
		size := max(1, int(float64(o.size)*f.scale))
		if way == commandLine && f.processEach {
			size = max(1, size/50)
		}
		var rows []string
		for _, n := range []int{size, size * larger} {
			took, err := o.cell(ctx, f, way, n, tools)
			if errors.Is(err, errors.ErrUnsupported) {
				break
			}
			if err != nil {
				return fmt.Errorf("%s, %d: %w", way, n, err)
			}
			rows = append(rows, fmt.Sprintf("%s, %d", way, n))
			r.Add(metric, rows[len(rows)-1], took.Seconds()*1e6/float64(n))
		}
		if rows != nil {
			r.Aim(metric, report.Target{Of: rows[1], Over: rows[0], AtMost: slack})
		}
	}
	return nil
}
