package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
)

// looks is how often in a stretch the memory is read, and the metrics and the console are fetched.
const looks = 6

var (
	speed    = report.Metric{Title: "Effects a second at the sink"}
	resident = report.Metric{Title: "The server's resident MiB, as a mean", Decimals: 1}
	stored   = report.Metric{Title: "The store's MiB"}
)

func stretch(n int) string { return fmt.Sprint("stretch ", n) }

func (o *options) watch(ctx context.Context, r *report.Report, l *load, pid int, folder string) error {
	tick := time.NewTicker(o.length / stretches / looks)
	defer tick.Stop()
	for n := 1; n <= stretches; n++ {
		began, before := time.Now(), l.received.Load()
		var mean float64
		for range looks {
			select {
			case <-tick.C:
			case <-ctx.Done():
				return ctx.Err()
			}
			mib, err := measure.Resident(ctx, pid)
			if err = errors.Join(err, l.look(ctx)); err != nil {
				return err
			}
			mean += mib / looks
		}
		file, err := os.Stat(filepath.Join(folder, ".tarski", "store.db"))
		if err != nil {
			return err
		}
		r.Add(speed, stretch(n), float64(l.received.Load()-before)/time.Since(began).Seconds())
		r.Add(resident, stretch(n), mean)
		r.Add(stored, stretch(n), float64(file.Size()>>20))
	}
	r.Aim(speed, report.Target{Of: stretch(stretches), Over: stretch(1), AtLeast: 0.85})
	r.Aim(resident, report.Target{Of: stretch(stretches), Over: stretch(1), AtMost: 1.15})
	return nil
}
