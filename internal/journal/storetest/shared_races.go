package storetest

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/journal"
)

const rounds = 25

// together runs calls at once, and requires that all succeed.
func together(t *testing.T, calls ...func() error) {
	t.Helper()
	var group errgroup.Group
	for _, call := range calls {
		group.Go(call)
	}
	must(t, group.Wait())
}

func testRacingWinners(t *testing.T, one, two journal.Shared) {
	ctx, a, b := t.Context(), join(t, one), join(t, two)
	var old []byte
	for round := range rounds {
		var winners atomic.Int32
		value := fmt.Append(nil, round)
		racer := func(s journal.Shared, id int64) func() error {
			return func() error {
				won, err := s.Swap(ctx, "k", old, value)
				if won {
					winners.Add(1)
				}
				return errors.Join(err, s.Claim(ctx, id, []journal.Lease{{Shard: round}}))
			}
		}
		together(t, racer(one, a), racer(two, b))
		old = value
		same(t, "swaps that won", winners.Load(), 1)
		same(t, "claims that won", roster(t, one).Shards[round].Epoch, 1)
	}
}

// testFenceRace has an owner append without pause while its lease is ended.
func testFenceRace(t *testing.T, one, two journal.Shared) {
	ctx, at := t.Context(), journal.Summary{Name: "main"}
	for round := range rounds {
		id, lease := own(t, one, at.Name)
		var seen journal.Summary
		together(t, func() error {
			for {
				w := Next(at, make([]byte, 50_000), journal.Status{})
				err := one.AppendUnder(ctx, []journal.Write{w}, []journal.Lease{lease})
				if _, fenced := errors.AsType[*journal.ConflictError](err); fenced {
					return nil
				} else if err != nil {
					return err
				}
				at = w.Summary()
			}
		}, func() (err error) {
			if round%2 == 0 {
				err = two.Expel(ctx, id, 0)
			} else {
				err = two.Release(ctx, []journal.Lease{lease}, [][]byte{nil})
			}
			if err == nil {
				seen, err = two.Lineage(ctx, "main")
			}
			return err
		})
		same(t, "the lineage as the next owner reads it", seen, at)
	}
}

func testBeatRace(t *testing.T, one, two journal.Shared) {
	ctx, a, b := t.Context(), join(t, one), join(t, two)
	for count := int64(1); count <= 4*rounds; count++ {
		var byA, byB journal.Roster
		together(t,
			func() (err error) { byA, err = one.Beat(ctx, a, count, nil); return err },
			func() (err error) { byB, err = two.Beat(ctx, b, count, nil); return err })
		same(t, "the later of the counts seen", max(byA.Members[1].Count, byB.Members[0].Count), count)
	}
}

func testClaimRace(t *testing.T, one, two journal.Shared) {
	for shard := range rounds {
		id := join(t, one)
		together(t,
			func() error { return one.Claim(t.Context(), id, []journal.Lease{{Shard: shard}}) },
			func() error { return two.Expel(t.Context(), id, 0) })
		same(t, "owner", roster(t, one).Shards[shard].Owner, 0)
	}
}
