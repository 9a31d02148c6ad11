// Command rules measures Tarski's rule engine beside gringo and Mangle, each as a whole process, and
// what one more observation costs in a small lineage and in a large one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

const (
	factsFile = "facts.lp"
	rulesFile = "rules.lp"

	ours   = "Tarski"
	gringo = "gringo"
	mangle = "Mangle"
	stored = "tarski facts"
)

type options struct {
	suite.Options
	peers  string
	shrink int
}

func main() {
	if task := os.Getenv(childVariable); task != "" {
		if err := runChild(task); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	o := new(options)
	flag.StringVar(&o.peers, "peers", gringo+","+mangle, "the peers to run")
	suite.Size(&o.shrink, "shrink", 1, "divide every size by this, up to 100")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	peers := strings.FieldsFunc(o.peers, func(r rune) bool { return r == ',' })
	if o.shrink > 100 || slices.ContainsFunc(peers, func(peer string) bool { return peer != gringo && peer != mangle }) {
		return errors.New("-shrink is at most 100, and the peers are gringo and Mangle")
	}
	var cases []suite.Case
	for _, w := range workloads {
		cases = append(cases, o.comparison(w.name, w, append([]string{ours}, peers...)))
	}
	closure := workloads[0]
	closure.title = "The closure from a store, by the command"
	// The cases in this process come last, because a child's peak memory is never reported as less than its parent's.
	return o.Run(ctx, append(cases,
		o.comparison("facts", closure, []string{stored, gringo}),
		suite.Case{Name: "one-more", Once: true, Run: o.compareInserts},
		suite.Case{Name: "append", Once: true, Run: o.compareAppends},
	), out)
}

func (o *options) comparison(name string, w workload, contenders []string) suite.Case {
	return suite.Case{Name: name, Once: true, Run: func(ctx context.Context, r *report.Report) error {
		folder, err := w.writeApp(o.Folder)
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		err = errors.Join(
			w.writeFacts(filepath.Join(folder, factsFile), o.shrink),
			os.WriteFile(filepath.Join(folder, rulesFile), []byte(w.gringoRules()), 0o600),
		)
		if err == nil && contenders[0] == stored {
			err = w.store(ctx, folder, o.shrink)
		}
		if err != nil {
			return err
		}
		return o.compare(ctx, w, folder, contenders, r)
	}}
}

// compare runs the contenders in turn, and requires the same rows of them all as of the first.
func (o *options) compare(ctx context.Context, w workload, folder string, contenders []string, r *report.Report) error {
	var want answer
	first := contenders[0]
	for round := range o.Rounds {
		for _, contender := range contenders {
			if contender == mangle && round > 0 {
				continue // it would take most of the time
			}
			used, got, err := runProcess(ctx, contender, w, folder)
			if err != nil {
				return err
			}
			if want.rows == 0 {
				want = got
			}
			if got != want || got.rows == 0 {
				return fmt.Errorf("the %d rows of %s are not the %d of %s", got.rows, contender, want.rows, first)
			}
			title := fmt.Sprintf("%s (%d rows): ", w.title, want.rows)
			seconds, peak := report.Metric{Title: title + "seconds", Decimals: 3}, report.Metric{Title: title + "peak MiB"}
			r.Add(seconds, contender, used.wall.Seconds())
			r.Add(report.Metric{Title: title + "CPU seconds", Decimals: 3, Peer: first}, contender, used.cpu.Seconds())
			r.Add(peak, contender, used.peakMiB)
			r.Aim(seconds, report.Target{Of: gringo, Over: first, AtLeast: 2}, report.Target{Of: mangle, Over: first, AtLeast: 10})
			r.Aim(peak, report.Target{Of: first, Over: gringo, AtMost: 2})
		}
	}
	return nil
}
