// Command rules measures Tarski's rule engine beside gringo and Mangle, each as a whole process, and
// what one more row costs in a small lineage and in a large one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarski/tarski/bench/internal/report"
)

const (
	factsFile = "facts.lp"
	rulesFile = "rules.lp"
)

type options struct {
	cases, peers   string
	rounds, shrink int
}

func main() {
	if err := start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func start() error {
	if task := os.Getenv(childVariable); task != "" {
		return runChild(task)
	}
	o := options{shrink: 1}
	flag.StringVar(&o.cases, "case", "closure,join,points-to,same-generation,one-more", "the cases to run")
	flag.StringVar(&o.peers, "peers", "gringo,Mangle", "the peers to run")
	flag.IntVar(&o.rounds, "rounds", 3, "how often each case runs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return run(ctx, o, os.Stdout)
}

func run(ctx context.Context, o options, out io.Writer) error {
	cases, contenders := strings.Split(o.cases, ","), []string{"Tarski"}
	for peer := range strings.FieldsFuncSeq(o.peers, func(r rune) bool { return r == ',' }) {
		if contenders = append(contenders, peer); peer != "gringo" && peer != "Mangle" {
			return fmt.Errorf("no peer %q", peer)
		}
	}
	var figures report.Report
	for _, name := range cases {
		if i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name }); i >= 0 {
			if err := compare(ctx, o, workloads[i], contenders, &figures); err != nil {
				return err
			}
		} else if name != "one-more" {
			return fmt.Errorf("no case %q", name)
		}
	}
	// This comes last, because a child's peak memory is never reported as less than this process's.
	if slices.Contains(cases, "one-more") {
		if err := compareSizes(o, &figures); err != nil {
			return err
		}
	}
	return figures.Print(out)
}

// compare runs the contenders in turn, and requires the same rows of them all.
func compare(ctx context.Context, o options, w workload, contenders []string, figures *report.Report) error {
	folder, err := os.MkdirTemp("", "tarski-rules-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := errors.Join(
		w.writeFacts(filepath.Join(folder, factsFile), o.shrink),
		os.WriteFile(filepath.Join(folder, rulesFile), []byte(w.gringoRules()), 0o600),
	); err != nil {
		return err
	}
	var want answer
	for range o.rounds {
		for _, contender := range contenders {
			used, got, err := runProcess(ctx, contender, w, folder)
			if err != nil {
				return err
			}
			if want.rows == 0 {
				want = got
			}
			if got != want || got.rows == 0 {
				return fmt.Errorf("%s: the %d rows of %s are not the %d of Tarski", w.name, got.rows, contender, want.rows)
			}
			title := fmt.Sprintf("%s (%d rows): ", w.title, want.rows)
			figures.Add(report.Metric{Title: title + "seconds", Decimals: 3, Peer: "Tarski"}, contender, used.wall.Seconds())
			figures.Add(report.Metric{Title: title + "CPU seconds", Decimals: 3, Peer: "Tarski"}, contender, used.cpu.Seconds())
			figures.Add(report.Metric{Title: title + "peak MiB", Peer: "gringo"}, contender, used.peakMiB)
		}
	}
	return nil
}

func compareSizes(o options, figures *report.Report) error {
	name := func(facts int) string { return fmt.Sprint(facts, " facts") }
	metric := report.Metric{Title: "One more row, through a join, not, sum, min and max: microseconds", Decimals: 2, Peer: name(1000)}
	for range o.rounds {
		for _, facts := range []int{1000, 1_000_000 / o.shrink} {
			took, err := oneMore(facts, 100_000/o.shrink)
			if err != nil {
				return err
			}
			figures.Add(metric, name(facts), took.Seconds()*1e6)
		}
	}
	return nil
}
