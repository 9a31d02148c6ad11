// Scale measures the tarski command on a store of very many finished lineages.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

type options struct {
	suite.Options
	lineages int
	// keep is the folder for an app and store that outlast the run.
	keep string
}

func main() {
	o := new(options)
	suite.Size(&o.lineages, "n", 1_000_000, "finished lineages, half of them workflow runs")
	flag.StringVar(&o.keep, "keep", "", "make the store in this folder and leave it there, or use the one that it has")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) (err error) {
	folder := o.keep
	if folder == "" {
		if folder, err = os.MkdirTemp(o.Folder, "tarski-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	s := store{app: filepath.Join(folder, fmt.Sprint("lineages-", o.lineages)), lineages: o.lineages}
	if err := errors.Join(s.ensure(ctx, out), command.Build(ctx, filepath.Join(s.app, "tarski"))); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d finished lineages, and %d with a parked attempt\n", o.lineages, parked)
	return o.Run(ctx, []suite.Case{
		{Name: "start", Run: s.served(s.start)},
		{Name: "commands", Run: s.commands},
		{Name: "alone", Run: s.commandsAlone},
		{Name: "pages", Run: s.served(s.pages)},
	}, out)
}

// served gives a case a server that has only just started, and so has nothing in memory.
func (s store) served(run func(context.Context, *report.Report, *command.Server) error) func(context.Context, *report.Report) error {
	return func(ctx context.Context, r *report.Report) error {
		server, err := command.Start(ctx, s.app)
		if err != nil {
			return err
		}
		return errors.Join(run(ctx, r, server), server.Stop())
	}
}

func (s store) start(ctx context.Context, r *report.Report, server *command.Server) error {
	b, err := s.browser(server)
	if err != nil {
		return err
	}
	_, asking, err := b.get(ctx, "/healthz?ready")
	if err != nil {
		return err
	}
	add(r, "ms from exec until ready", "serve", milliseconds(server.StartUp+asking), 1000)
	time.Sleep(time.Second) // for whatever start-up leaves to the background
	mib, err := measure.Resident(ctx, server.PID)
	add(r, "Resident MiB", "once ready", mib, 100)
	return err
}

// answerTarget is the most milliseconds that a list or a page may take.
const answerTarget = 100

func add(r *report.Report, title, name string, figure, atMost float64) {
	m := report.Metric{Title: title}
	r.Add(m, name, figure)
	r.Aim(m, report.Target{Of: name, AtMost: atMost})
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
