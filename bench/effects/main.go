// Effects measures Tarski beside River, in one run on one machine.
//
// An operation is one durable submit, which causes one 100-byte POST to a loopback sink, whose
// completion is recorded durably. For Tarski that includes mapping the receipt to a fact.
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
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/postgres"
	"github.com/tarski/tarski/bench/internal/report"
)

type options struct {
	only, folder, profile                   string
	rounds, callers, operations, sequential int
}

func main() {
	var o options
	flag.StringVar(&o.only, "case", "", "run only these, separated by commas: "+strings.Join(caseNames(), ", "))
	flag.StringVar(&o.folder, "dir", os.TempDir(), "where both sides keep their data; it should be on a real disk")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of the run to this file")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to run each case")
	flag.IntVar(&o.callers, "callers", 64, "concurrent callers in a throughput case")
	flag.IntVar(&o.operations, "ops", 50_000, "operations in a throughput case")
	flag.IntVar(&o.sequential, "sequential", 1000, "operations in a latency case")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "effects:", err)
		os.Exit(1)
	}
}

func caseNames() (names []string) {
	for _, c := range cases(options{}, nil) {
		names = append(names, c.name)
	}
	return names
}

// chosen returns the names of the cases to run.
func (o options) chosen() ([]string, error) {
	if min(o.rounds, o.callers, o.operations, o.sequential) < 1 {
		return nil, errors.New("-rounds, -callers, -ops and -sequential must be at least 1")
	}
	known := caseNames()
	if o.only == "" {
		return known, nil
	}
	names := strings.Split(o.only, ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no case %q: there are %s", name, strings.Join(known, ", "))
		}
	}
	return names, nil
}

func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	names, err := o.chosen()
	if err != nil {
		return err
	}
	if o.folder, err = filepath.Abs(o.folder); err != nil {
		return err
	}
	sync, err := measure.Sync(o.folder)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s on %s/%s, %d cores; a sync in %s takes %.2f ms\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), o.folder, sync.Seconds()*1e3)
	fmt.Fprintf(out, "%d callers, %d operations, median of %d rounds\n", o.callers, o.operations, o.rounds)

	var server *postgres.Server
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "river") }) {
		if server, err = postgres.Start(ctx, o.folder); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		fmt.Fprintf(out, "PostgreSQL %s on a Unix socket, %s\n", server.Version, strings.Join(postgres.Settings, ", "))
		fmt.Fprintf(out, "River with %d workers, a pool of %d, fetch cooldown %v, poll interval %v\n", riverWorkers, riverPool, riverCooldown, riverPoll)
	}

	// Each round runs every case, so that a slow spell of the machine falls on both sides.
	var figures report.Report
	err = profiled(o.profile, func() error {
		for round := 1; round <= o.rounds; round++ {
			for _, c := range cases(o, riverOn(server)) {
				if !slices.Contains(names, c.name) {
					continue
				}
				fmt.Fprintf(progress, "round %d of %d: %s\n", round, o.rounds, c.name)
				if err := c.run(ctx, &figures); err != nil {
					return fmt.Errorf("case %s: %w", c.name, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return figures.Print(out)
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
