// Command reopen times whole tarski processes on one long lineage, with its snapshot and without.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

var (
	//go:embed tarski.toml
	manifest string
	//go:embed rules.dh
	rules string

	fromSnapshot = report.Metric{Title: "Seconds for the process, from the snapshot", Decimals: 2}
	fromLog      = report.Metric{Title: "Seconds for the process, from the log. An append also writes the snapshot", Decimals: 2}
	cpu          = report.Metric{Title: "Seconds of CPU", Decimals: 2}
	peak         = report.Metric{Title: "Peak resident MiB"}
	snapshotSize = report.Metric{Title: "MiB in the snapshot", Decimals: 1}
)

type options struct {
	suite.Options
	observations int
	scratch      string
	keep         bool
}

func main() {
	var o options
	suite.Size(&o.observations, "observations", 1_000_000, "how many the lineage has")
	flag.StringVar(&o.scratch, "scratch", "/dev/shm", "where each log is made, untimed, before it is copied to -dir; a folder in memory spares a million syncs")
	flag.BoolVar(&o.keep, "keep", false, "leave each app and its store in -dir")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	in := func(name string, s shape) suite.Case {
		return suite.Case{Name: name, Once: true, Run: func(ctx context.Context, r *report.Report) error { return o.measure(ctx, name, s, r) }}
	}
	return o.Run(ctx, []suite.Case{in("batches", shape{batch: 10_000}), in("singles", shape{batch: 1})}, out)
}

func (o *options) measure(ctx context.Context, name string, s shape, r *report.Report) (err error) {
	folder, err := command.WriteApp(o.Folder, manifest, rules)
	if err != nil {
		return err
	}
	if !o.keep {
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	}
	t := trial{name: name, folder: folder, store: filepath.Join(folder, "made", "store.db"), report: r}
	if err := errors.Join(command.Build(ctx, filepath.Join(folder, "tarski")), t.make(ctx, o, s)); err != nil {
		return err
	}
	// Linux counts this process's peak towards that of each one that it starts, so it is forgotten.
	if debug.FreeOSMemory(); runtime.GOOS == "linux" {
		if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
			return err
		}
	}
	for range o.Rounds {
		if err := t.round(ctx); err != nil {
			return err
		}
	}
	r.Aim(fromLog, report.Target{Of: name + " facts", AtMost: 5}, report.Target{Of: name + " append", AtMost: 5})
	r.Aim(fromSnapshot, report.Target{Of: name + " facts", AtMost: 1}, report.Target{Of: name + " append", AtMost: 1})
	return nil
}

type trial struct {
	name, folder, store string
	report              *report.Report
	revenue             [regions]int
	appended            int
}

func (t *trial) make(ctx context.Context, o *options, s shape) (err error) {
	scratch, err := os.MkdirTemp(o.scratch, "tarski-")
	if err != nil {
		return fmt.Errorf("-scratch: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if t.revenue, err = s.write(ctx, t.folder, filepath.Join(scratch, filepath.Base(t.store)), o.observations); err != nil {
		return err
	}
	return os.CopyFS(filepath.Dir(t.store), os.DirFS(scratch))
}

// round reads and appends twice. The first append leaves the snapshot that the second pair uses.
func (t *trial) round(ctx context.Context) error {
	if err := command.In(ctx, t.folder, "--store", t.store, "snapshots", "drop").Run(); err != nil {
		return fmt.Errorf("dropping the snapshot: %w", err)
	}
	for _, metric := range []report.Metric{fromLog, fromSnapshot} {
		var want strings.Builder
		for region, cents := range t.revenue {
			fmt.Fprintf(&want, `{"region":"region-%d","cents":%d}`+"\n", region, cents)
		}
		if err := t.timed(ctx, metric, "", want.String(), "facts", "revenue"); err != nil {
			return err
		}
		t.appended++
		t.revenue[0] += 5
		order := fmt.Sprintf(`{"kind":"order.placed","id":"late-%d","payload":{"order":"late-%[1]d","customer":"cus_000000","cents":5}}`, t.appended)
		if err := t.timed(ctx, metric, order, `"duplicate":false`, "append", "-"); err != nil {
			return err
		}
	}
	return t.weighSnapshot(ctx)
}

func (t *trial) timed(ctx context.Context, metric report.Metric, input, want string, args ...string) error {
	cmd := command.In(ctx, t.folder, append(args, "--json", "--store", t.store)...)
	cmd.Stdin = strings.NewReader(input)
	began := time.Now()
	printed, err := cmd.Output()
	took := time.Since(began)
	if err != nil || !strings.Contains(string(printed), want) {
		return errors.Join(err, fmt.Errorf("%s printed %q, and should have %q", args[0], printed, want))
	}
	name, state := t.name+" "+args[0], cmd.ProcessState
	t.report.Add(metric, name, took.Seconds())
	if name += " from the log"; metric == fromSnapshot {
		name = t.name + " " + args[0] + " from the snapshot"
	}
	t.report.Add(cpu, name, (state.UserTime() + state.SystemTime()).Seconds())
	t.report.Add(peak, name, measure.Peak(state))
	return nil
}

func (t *trial) weighSnapshot(ctx context.Context) (err error) {
	store, err := sqlite.Open(ctx, t.store, sqlite.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	keys, err := store.Keys(ctx, "snapshot/")
	if err != nil || len(keys) == 0 {
		return errors.Join(err, errors.New("the lineage got no snapshot: it may be too short for one"))
	}
	size := 0
	for _, key := range keys {
		part, err := store.Get(ctx, key)
		if err != nil {
			return err
		}
		size += len(part)
	}
	t.report.Add(snapshotSize, t.name, float64(size)/(1<<20))
	return nil
}
