//go:build unix

package sqlite_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/storetest"
)

var program = "sha256:" + strings.Repeat("ab", 32)

// reportCPU reports the process's CPU time from now until the returned function is called, for each of n units.
func reportCPU(b *testing.B, unit string) func(n int) {
	used := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := used()
	return func(n int) { b.ReportMetric(float64(used()-start)/1000/float64(n), "cpu-µs/"+unit) }
}

// BenchmarkEffects stores what 48 effects write: a commit of their starts, then one of their receipts.
func BenchmarkEffects(b *testing.B) {
	const batch = 48
	for _, c := range []struct {
		name    string
		frames  int
		lineage func(n int) string
	}{
		{"one", 1, func(int) string { return "main" }},
		{"hundred", batch, func(n int) string { return "order-" + strconv.Itoa(n%100) }},
		{"new", batch, func(n int) string { return "order-" + strconv.Itoa(n) }},
		{"random", batch, func(int) string { return fmt.Sprintf("%016x", rand.Uint64()) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, n := open(b, newPath(b)), 0
			start, receipt := make([]byte, 500*batch/c.frames), make([]byte, 700*batch/c.frames)
			writes := make([]journal.Write, c.frames)
			report := reportCPU(b, "effect")
			for b.Loop() {
				for i := range writes {
					at, err := s.Lineage(b.Context(), c.lineage(n+i))
					if err != nil {
						b.Fatal(err)
					}
					writes[i] = storetest.Next(at, start, journal.Status{Active: true, Open: 1, Program: program})
				}
				must(b, s.Append(b.Context(), writes))
				for i := range writes {
					writes[i] = storetest.Next(writes[i].Summary(), receipt, journal.Status{Program: program})
				}
				must(b, s.Append(b.Context(), writes))
				n += batch
			}
			report(n)
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "effects/s")
		})
	}
}

func BenchmarkLoneAppend(b *testing.B) {
	s, at, data := open(b, newPath(b)), journal.Summary{Name: "main"}, make([]byte, 600)
	var took []time.Duration
	report := reportCPU(b, "op")
	for b.Loop() {
		w, start := storetest.Next(at, data, journal.Status{Program: program}), time.Now()
		must(b, s.Append(b.Context(), []journal.Write{w}))
		at, took = w.Summary(), append(took, time.Since(start))
	}
	report(len(took))
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
	b.ReportMetric(float64(took[len(took)*999/1000].Microseconds()), "p99.9-µs")
}

func BenchmarkAmongAMillion(b *testing.B) {
	path := newPath(b)
	s := open(b, path)
	startMany(b, s, 1_000_000)
	must(b, s.Close())
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			must(b, open(b, path).Close())
		}
	})

	s = open(b, path)
	for only, name := range []string{"all", "active", "open", "attention", "waking"} {
		b.Run("list-"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := s.Lineages(b.Context(), journal.Query{Only: journal.Filter(only), Limit: 100})
				must(b, err)
			}
		})
	}
	lookUp := func(name, suffix string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Lineage(b.Context(), strconv.Itoa(rand.N(1_000_000))+suffix); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	lookUp("hit", "")
	lookUp("miss", "-new")
}

func BenchmarkRead(b *testing.B) {
	const frames = 5000
	s, at := open(b, newPath(b)), journal.Summary{Name: "main"}
	for range frames {
		w := storetest.Next(at, make([]byte, 600), journal.Status{Program: program})
		must(b, s.Append(b.Context(), []journal.Write{w}))
		at = w.Summary()
	}
	report, n := reportCPU(b, "frame"), 0
	for ; b.Loop(); n += frames {
		_, err := storetest.ReadAll(b.Context(), s, at)
		must(b, err)
	}
	report(n)
}
