// Package suite is what the benchmark commands share: their common flags, rounds of cases, and the
// CPU profile. It knows nothing of what a case measures.
package suite

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/internal/headroom"
)

// Options are those of every command.
type Options struct {
	// Only names the cases to run, separated by commas. Empty stands for all.
	Only            string
	Folder, Profile string
	Rounds          int
	// Progress, unless nil, is told as each case begins.
	Progress io.Writer
}

// Case is one measurement.
type Case struct {
	Name string
	// Once is for a case that is dear to set up. It runs after all the rounds, and has its own if it needs them.
	Once bool
	Run  func(context.Context, *report.Report) error
}

type size int

func (s *size) String() string { return strconv.Itoa(int(*s)) }

func (s *size) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number, at least 1")
	}
	*s = size(n)
	return nil
}

// Size declares a flag that is at least 1.
func Size(n *int, name string, byDefault int, usage string) {
	*n = byDefault
	flag.Var((*size)(n), name, usage)
}

// Main reads the flags into o, calls run, and exits with 1 if that fails.
func Main(o *Options, run func(context.Context, io.Writer) error) {
	flag.StringVar(&o.Only, "case", "", "run only these cases, separated by commas")
	flag.StringVar(&o.Folder, "dir", os.TempDir(), "where every contender keeps its data; it should be on a real disk")
	flag.StringVar(&o.Profile, "cpuprofile", "", "write this process's CPU profile to this file")
	Size(&o.Rounds, "rounds", 3, "how often to run each case")
	flag.DurationVar(&sink.Delay, "sink-delay", 0, "how long the sink takes to answer")
	syncDelay := flag.Duration("sync-delay", 0, "time to add to every sync, as on a cloud disk; it needs strace")
	flag.Parse()
	o.Progress = os.Stderr

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	folder, err := filepath.Abs(o.Folder)
	if err = cmp.Or(err, slowSyncs(*syncDelay)); err == nil {
		o.Folder = folder
		err = run(ctx, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Wants reports whether any of these cases is to run.
func (o Options) Wants(names ...string) bool {
	return o.Only == "" || slices.ContainsFunc(strings.Split(o.Only, ","), func(name string) bool { return slices.Contains(names, name) })
}

// Run runs the chosen cases and prints their figures. Each round runs every case, so that a slow
// spell of the machine falls on all sides. A run that fails adds no figures, and the other cases go on.
func (o Options) Run(ctx context.Context, cases []Case, out io.Writer) error {
	var known []string
	for _, c := range cases {
		known = append(known, c.Name)
	}
	for name := range strings.SplitSeq(o.Only, ",") {
		if o.Only != "" && !slices.Contains(known, name) {
			return fmt.Errorf("no case %q: there are %s", name, strings.Join(known, ", "))
		}
	}
	sync, err := measure.Sync(o.Folder)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s on %s/%s, %d cores; a sync in %s takes %.2f ms, and the sink adds %v; medians of %d rounds\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), o.Folder, sync.Seconds()*1e3, sink.Delay, o.Rounds)
	defer headroom.Keep()() // a Tarski runtime does so by itself, and the peers in this process gain from it too
	var figures report.Report
	err = profiled(o.Profile, func() error { return o.runRounds(ctx, cases, &figures) })
	return errors.Join(figures.Print(out), err)
}

func (o Options) runRounds(ctx context.Context, cases []Case, figures *report.Report) (failures error) {
	failed := map[string]bool{}
	for round := range o.Rounds + 1 {
		for _, c := range cases {
			if c.Once != (round == o.Rounds) || !o.Wants(c.Name) || failed[c.Name] || ctx.Err() != nil {
				continue
			}
			if o.Progress != nil {
				fmt.Fprintln(o.Progress, "running", c.Name)
			}
			var own report.Report
			if err := c.Run(ctx, &own); err != nil {
				failed[c.Name], failures = true, errors.Join(failures, fmt.Errorf("case %s: %w", c.Name, err))
			} else {
				figures.Merge(&own)
			}
		}
	}
	return errors.Join(failures, ctx.Err())
}

// profiled runs fn, and writes its CPU profile to path unless that is empty.
func profiled(path string, fn func() error) (err error) {
	if path == "" {
		return fn()
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := pprof.StartCPUProfile(f); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return fn()
}
