package storetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// RunShared runs the suite for a backend whose stores are journal.Shared. Each test has the store open twice.
func RunShared(t *testing.T, b Backend) {
	for name, test := range map[string]func(t *testing.T, one, two journal.Shared){
		"members join, beat and are expelled":        testMembers,
		"each change of owner is a new epoch":        testOwners,
		"a past owner writes nothing":                testFence,
		"lineages are listed by shard":               testLineagesIn,
		"every used name is listed":                  testNames,
		"a swap needs the old value":                 testSwap,
		"one of many racing swaps or claims wins":    testRacingWinners,
		"nothing lands once a lease has ended":       testFenceRace,
		"of two beats, one sees the other":           testBeatRace,
		"an expelled member is left owning no shard": testClaimRace,
	} {
		t.Run(name, func(t *testing.T) {
			one := b.start(t)
			two, err := one.open()
			must(t, err)
			defer func() { must(t, two.Close()) }()
			test(t, one.Store.(journal.Shared), two.(journal.Shared))
		})
	}
}

func join(t *testing.T, s journal.Shared) int64 {
	t.Helper()
	id, err := s.Join(t.Context(), []byte("new"))
	must(t, err)
	return id
}

// roster leaves out the ages, which only grow.
func roster(t *testing.T, s journal.Shared) journal.Roster {
	t.Helper()
	r, err := s.Beat(t.Context(), 0, 1, nil)
	must(t, err)
	for i := range r.Members {
		r.Members[i].Age = 0
	}
	return r
}

// own makes a new member the owner of a lineage's shard.
func own(t *testing.T, s journal.Shared, lineage string) (id int64, lease journal.Lease) {
	t.Helper()
	id, lease.Shard = join(t, s), journal.ShardOf(lineage)
	lease.Epoch = roster(t, s).Shards[lease.Shard].Epoch
	must(t, s.Claim(t.Context(), id, []journal.Lease{lease}))
	lease.Epoch++
	return id, lease
}

func testMembers(t *testing.T, one, two journal.Shared) {
	same(t, "an empty roster", roster(t, one), journal.Roster{})
	same(t, "has a local address", one.LocalIP().IsValid(), true)
	a, b := join(t, one), join(t, two)
	for _, count := range []int64{5, 5, 4} {
		r, err := one.Beat(t.Context(), a, count, fmt.Append(nil, "\x00", roster(t, one).Members[0].Count))
		must(t, err)
		same(t, "the count that a beat returns", r.Members[0].Count, 5)
	}
	must(t, two.Expel(t.Context(), a, 4))
	same(t, "members", roster(t, two).Members, []journal.Member{{ID: a, Count: 5, Note: []byte("\x000")}, {ID: b, Note: []byte("new")}})

	must(t, two.Expel(t.Context(), a, 5))
	must(t, one.Expel(t.Context(), b, 1))
	r, err := one.Beat(t.Context(), a, 6, nil)
	must(t, err)
	same(t, "members after an expelled one beats", len(r.Members), 0)
	same(t, "ids rise", 0 < a && a < b && b < join(t, one), true)
}

func testOwners(t *testing.T, one, two journal.Shared) {
	const last = journal.Shards - 1
	ctx, a, b := t.Context(), join(t, one), join(t, two)
	var want [journal.Shards]journal.Shard
	leaves := func(what string, err error) {
		t.Helper()
		must(t, err)
		same(t, "shards after "+what, roster(t, two).Shards, want)
	}
	leaves("a stranger's claim", one.Claim(ctx, b+1, []journal.Lease{{}}))
	leaves("an empty claim", one.Claim(ctx, a, nil))

	want[0], want[last] = journal.Shard{Owner: a, Epoch: 1}, journal.Shard{Owner: a, Epoch: 1}
	leaves("a claim", one.Claim(ctx, a, []journal.Lease{{Shard: last}, {Shard: 0}, {Shard: 1, Epoch: 7}}))
	leaves("a claim of what is owned", two.Claim(ctx, b, []journal.Lease{{Shard: 0}, {Shard: last, Epoch: 1}}))

	want[0] = journal.Shard{Epoch: 2, Note: []byte("\xff")}
	leaves("a release", one.Release(ctx, []journal.Lease{{Shard: last}, {Shard: 0, Epoch: 1}}, [][]byte{nil, []byte("\xff")}))
	leaves("a late claim", two.Claim(ctx, b, []journal.Lease{{Shard: 0, Epoch: 1}}))

	want[0] = journal.Shard{Owner: b, Epoch: 3}
	leaves("a second claim", two.Claim(ctx, b, []journal.Lease{{Shard: 0, Epoch: 2}}))
	leaves("a refused expulsion", two.Expel(ctx, a, -1))

	want[last] = journal.Shard{Epoch: 2}
	leaves("an expulsion", two.Expel(ctx, a, 0))
	leaves("a repeated expulsion", two.Expel(ctx, a, 0))
}

func testFence(t *testing.T, one, two journal.Shared) {
	ctx := t.Context()
	id, lost := own(t, one, "z:1")
	_, kept := own(t, one, "a")
	z, a := first("z:1", "1"), first("a", "1")
	must(t, one.AppendUnder(ctx, []journal.Write{z, a}, []journal.Lease{lost, kept}))
	must(t, one.PutUnder(ctx, lost, "k", []byte("in time")))
	must(t, two.Expel(ctx, id, 0))

	late := Next(z.Summary(), nil, journal.Status{})
	late.Chunks = []journal.Chunk{piece(1, "late")}
	err := one.AppendUnder(ctx, []journal.Write{first("z:2", ""), first("a:new", ""), late, a}, []journal.Lease{lost, kept, lost, kept})
	conflict, _ := errors.AsType[*journal.ConflictError](err)
	same(t, "the conflict", conflict, &journal.ConflictError{Lineages: []string{"z:2", "z:1", "a"}})
	conflicts(t, one.DeleteUnder(ctx, []journal.Deletion{Removal(a.Summary()), Removal(z.Summary())}, []journal.Lease{kept, lost}), "z:1")
	same(t, "a late Put", diag.Code(one.PutUnder(ctx, lost, "k", []byte("late"))), "store.unavailable")

	all, errAll := two.Lineages(ctx, journal.Query{})
	value, errGet := two.Get(ctx, "k")
	chunk, errChunk := two.Chunk(ctx, late.Chunks[0].ID)
	must(t, errors.Join(errAll, errGet, errChunk))
	same(t, "lineages", all, []journal.Summary{a.Summary(), z.Summary()})
	same(t, "the value and the chunk", string(value)+string(chunk), "in time")

	_, next := own(t, two, "z")
	must(t, two.AppendUnder(ctx, []journal.Write{late}, []journal.Lease{next}))
	holds(ctx, t, one, z, late)
}

func testLineagesIn(t *testing.T, one, two journal.Shared) {
	var writes []journal.Write
	for i, name := range []string{"a", "a:1", "a:2", "b:1", "c:1"} {
		writes = append(writes, Next(journal.Summary{Name: name}, nil, journal.Status{Active: i != 1, Wake: int64(9 - i)}))
	}
	must(t, one.Append(t.Context(), writes))
	lists := func(q journal.Query, shards []int, want ...int) {
		t.Helper()
		got, err := two.LineagesIn(t.Context(), q, shards)
		must(t, err)
		var summaries []journal.Summary
		for _, i := range want {
			summaries = append(summaries, writes[i].Summary())
		}
		same(t, fmt.Sprintf("%+v", q), got, summaries)
	}
	shards := []int{journal.ShardOf("c"), journal.ShardOf("a")}
	lists(journal.Query{}, nil)
	lists(journal.Query{}, shards, 0, 1, 2, 4)
	lists(journal.Query{Only: journal.Active, After: "a"}, shards, 2, 4)
	lists(journal.Query{Only: journal.Waking, Limit: 2}, shards, 4, 2)
}

func testNames(t *testing.T, one, two journal.Shared) {
	gone := first("b", "x")
	must(t, one.Append(t.Context(), []journal.Write{first("a", "x"), gone, first("c", "x"), first("e", "x")}))
	must(t, one.Delete(t.Context(), []journal.Deletion{Removal(gone.Summary()), Removal(journal.Summary{Name: "d"})}))
	for after, want := range map[string][]string{"": {"a", "b", "c"}, "a": {"b", "c", "d"}, "c": {"d", "e"}, "e": nil} {
		got, err := two.Names(t.Context(), after, 3)
		must(t, err)
		same(t, "after "+after, got, want)
	}
}

func testSwap(t *testing.T, one, _ journal.Shared) {
	for i, step := range []struct {
		old, value []byte
		swapped    bool
	}{
		{[]byte{}, []byte("x"), false},
		{nil, nil, true},
		{nil, []byte("x"), false},
		{[]byte{}, []byte("a"), true},
		{[]byte("b"), []byte("x"), false},
		{[]byte("a"), []byte("b"), true},
	} {
		swapped, err := one.Swap(t.Context(), "k", step.old, step.value)
		must(t, err)
		same(t, fmt.Sprint("swap ", i), swapped, step.swapped)
	}
	value, err := one.Get(t.Context(), "k")
	must(t, err)
	same(t, "value", string(value), "b")
}
