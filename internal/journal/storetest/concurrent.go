package storetest

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/journal"
)

func testRace(t *testing.T, s *subject) {
	var history []journal.Write
	tip := journal.Summary{Name: "contested"}
	for range 5 {
		writes, errs := make([]journal.Write, 16), make([]error, 16)
		var racers sync.WaitGroup
		for i := range writes {
			writes[i] = Next(tip, []byte{byte(i)}, journal.Status{Open: i})
			racers.Go(func() { errs[i] = s.Append(t.Context(), writes[i:i+1]) })
		}
		racers.Wait()
		for i, err := range errs {
			if _, lost := errors.AsType[*journal.ConflictError](err); !lost {
				must(t, err)
				history, tip = append(history, writes[i]), writes[i].Summary()
			}
		}
		holds(t.Context(), t, s, history...)
	}
}

// testReadersAndWriters has each commit extend one lineage and start many, while readers check that
// they see at least the commits that had returned.
func testReadersAndWriters(t *testing.T, s *subject) {
	const commits, started = 60, 50
	name := func(commit, i uint64) string { return fmt.Sprintf("%d-%d", i, commit) }
	var landed atomic.Uint64
	group, ctx := errgroup.WithContext(t.Context())
	group.Go(func() error {
		tip := journal.Summary{Name: "main"}
		for commit := uint64(1); commit <= commits; commit++ {
			writes := []journal.Write{Next(tip, []byte("x"), journal.Status{Active: true})}
			for i := range uint64(started) {
				writes = append(writes, Next(journal.Summary{Name: name(commit, i)}, nil, journal.Status{Attention: i == 0}))
			}
			if err := s.Append(ctx, writes); err != nil {
				return err
			}
			tip = writes[0].Summary()
			landed.Store(commit)
		}
		return nil
	})
	check := func(at, round uint64) error {
		main, err := s.Lineage(ctx, "main")
		if err != nil {
			return err
		}
		_, errRead := ReadAll(ctx, s, main)
		old, errOld := s.Lineage(ctx, name(1+round%max(at, 1), round%started))
		flagged, errList := s.Lineages(ctx, journal.Query{Only: journal.Attention})
		if err := errors.Join(errRead, errOld, errList); err != nil {
			return err
		}
		if main.Tip.Head < at || uint64(len(flagged)) < at || at > 0 && old.Tip.Head != 1 {
			return fmt.Errorf("after commit %d: main at head %d, %d flagged, %+v", at, main.Tip.Head, len(flagged), old)
		}
		return nil
	}
	for range 2 {
		group.Go(func() error {
			for round := uint64(0); ; round++ {
				at := landed.Load()
				if err := check(at, round); err != nil || at == commits {
					return err
				}
			}
		})
	}
	must(t, group.Wait())
}
