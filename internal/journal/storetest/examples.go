package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

func testEmpty(t *testing.T, s *subject) {
	must(t, s.Append(t.Context(), nil))
	got, err := s.Lineage(t.Context(), "main")
	must(t, err)
	same(t, "summary", got, journal.Summary{Name: "main"})
	frames, err := ReadAll(t.Context(), s, got)
	must(t, err)
	same(t, "frames", len(frames), 0)
	all, err := s.Lineages(t.Context(), journal.Query{})
	must(t, err)
	same(t, "lineages", len(all), 0)
}

func testConflict(t *testing.T, s *subject) {
	a, b := first("a", "1"), first("b", "1")
	must(t, s.Append(t.Context(), []journal.Write{a, b}))
	s.reopen(t)

	otherB, ghost := first("b", "another 1"), first("ghost", "1")
	err := s.Append(t.Context(), []journal.Write{
		first("new", "fine"),
		Next(ghost.Summary(), nil, journal.Status{}),  // does not exist
		first("a", "again"),                           // exists
		Next(otherB.Summary(), nil, journal.Status{}), // the right head with another hash
	})
	conflict, ok := errors.AsType[*journal.ConflictError](err)
	if !ok {
		t.Fatalf("got %v, want a conflict", err)
	}
	same(t, "lineages in conflict", conflict.Lineages, []string{"ghost", "a", "b"})
	same(t, "code", diag.Code(err), "store.conflict")

	all, err := s.Lineages(t.Context(), journal.Query{})
	must(t, err)
	same(t, "lineages", all, []journal.Summary{a.Summary(), b.Summary()})
}

func testMalformed(t *testing.T, s *subject) {
	heads := func(from, to uint64) journal.Write {
		w := first("a", "")
		w.Frame.First, w.Frame.Last = from, to
		return w
	}
	for what, w := range map[string]journal.Write{
		"the same lineage twice": first("fine", "2"),
		"no name":                first("", ""),
		"NUL":                    first("a\x00b", ""),
		"not UTF-8":              first("caf\xe9", ""),
		"a long name":            first(strings.Repeat("n", journal.MaxName+1), ""),
		"a gap":                  heads(2, 2),
		"no records":             heads(1, 0),
		"a head beyond int64":    heads(1, math.MaxInt64+1),
	} {
		same(t, what, diag.Code(s.Append(t.Context(), []journal.Write{first("fine", "1"), w})), "store.write.invalid")
	}
	same(t, "a key with NUL", diag.Code(s.Put(t.Context(), "a\x00", nil)), "store.write.invalid")
	all, err := s.Lineages(t.Context(), journal.Query{})
	must(t, err)
	same(t, "lineages", len(all), 0)
}

func testBytes(t *testing.T, s *subject) {
	extreme := journal.Status{Wake: math.MinInt64, Open: math.MaxInt32, Active: true, Attention: true, Detached: true, Program: "sha256:é", Time: math.MaxInt64}
	var writes []journal.Write
	for name, data := range map[string]string{
		"'; DROP TABLE frames; --":           "\x00\x00",
		"007":                                "caf\xe9 \xed\xa0\x80",
		"7":                                  "",
		"2027-01-02 03:04:05":                "2027-01-02 03:04:05",
		strings.Repeat("n", journal.MaxName): strings.Repeat("\xff\x00large", 500_000),
	} {
		frame := journal.Seal(name, journal.Tip{}, math.MaxInt64, []byte(data))
		writes = append(writes, journal.Write{Lineage: name, Frame: frame, Status: extreme})
		must(t, s.Put(t.Context(), name, []byte(data)))
	}
	must(t, s.Append(t.Context(), writes))
	for range 2 {
		for _, w := range writes {
			holds(t.Context(), t, s, w)
			value, err := s.Get(t.Context(), w.Lineage)
			must(t, err)
			if value == nil || !bytes.Equal(value, w.Frame.Data) {
				t.Fatalf("the value of %.20q came back as %.20q", w.Lineage, value)
			}
		}
		s.reopen(t)
	}
}

func testAliasing(t *testing.T, s *subject) {
	given := []journal.Write{first("a", "data")}
	must(t, s.Append(t.Context(), given))
	must(t, s.Put(t.Context(), "k", given[0].Frame.Data))
	summary := given[0].Summary()
	clear(given[0].Frame.Data)
	clear(given)
	for range 2 {
		frames, err := ReadAll(t.Context(), s, summary)
		must(t, err)
		value, err := s.Get(t.Context(), "k")
		must(t, err)
		same(t, "frame and value", string(frames[0].Data)+string(value), "datadata")
		clear(frames[0].Data)
		clear(value)
	}
}

func testLongLineage(t *testing.T, s *subject) {
	long, other := []journal.Write{first("long", "")}, []journal.Write{first("other", "")}
	must(t, s.Append(t.Context(), []journal.Write{long[0], other[0]}))
	for i := range 120 {
		long = append(long, Next(long[i].Summary(), bytes.Repeat([]byte{byte(i)}, i%7*12_000), journal.Status{}))
		other = append(other, Next(other[i].Summary(), []byte{byte(i)}, journal.Status{}))
		must(t, s.Append(t.Context(), []journal.Write{long[i+1], other[i+1]}))
	}
	s.reopen(t)
	holds(t.Context(), t, s, long...)
	holds(t.Context(), t, s, other...)

	frames, err := ReadAll(t.Context(), s, long[50].Summary())
	must(t, err)
	same(t, "frames up to an old tip", len(frames), 51)
	for _, err := range journal.Read(t.Context(), s, long[120].Summary()) {
		must(t, err)
		break // yielding again would panic
	}
}

func testReadAfter(t *testing.T, s *subject) {
	var (
		writes []journal.Write
		at     = journal.Summary{Name: "long"}
	)
	for i := range uint64(12) {
		frame := journal.Seal(at.Name, at.Tip, at.Tip.Head+1+i%3, bytes.Repeat([]byte{byte(i)}, 1+int(i%4)*200_000))
		w := journal.Write{Lineage: at.Name, Prev: at.Tip, Frame: frame}
		must(t, s.Append(t.Context(), []journal.Write{w}))
		writes, at = append(writes, w), w.Summary()
	}
	at = writes[10].Summary()
	for after := range at.Tip.Head + 2 {
		var got, want []journal.Tip
		for f, err := range journal.ReadAfter(t.Context(), s, at, after) {
			must(t, err)
			got = append(got, f.Tip())
		}
		for _, w := range writes[:11] {
			if w.Frame.Last > after {
				want = append(want, w.Frame.Tip())
			}
		}
		same(t, fmt.Sprint("frames after head ", after), got, want)
	}
	for i, w := range writes {
		for tip, want := range map[journal.Tip]bool{w.Frame.Tip(): i <= 10, {Head: w.Frame.Last}: false} {
			got, err := journal.Passes(t.Context(), s, at, tip)
			must(t, err)
			same(t, fmt.Sprint("passes head ", tip.Head), got, want)
		}
	}
}

// testReadWhileAppending nests more reads than a store would have connections, and writes within them all.
func testReadWhileAppending(t *testing.T, s *subject) {
	writes := []journal.Write{first("a", "1")}
	must(t, s.Append(t.Context(), writes))
	var descend func(depth int)
	descend = func(depth int) {
		tip, seen := writes[len(writes)-1].Summary(), uint64(0)
		for f, err := range journal.Read(t.Context(), s, tip) {
			must(t, err)
			if seen++; f.First == 1 && depth > 0 {
				w := Next(tip, []byte("more"), journal.Status{})
				must(t, s.Append(t.Context(), []journal.Write{w}))
				writes = append(writes, w)
				descend(depth - 1)
			}
		}
		same(t, "frames seen", seen, tip.Tip.Head)
	}
	descend(40)
	holds(t.Context(), t, s, writes...)
}

func testManyLineages(t *testing.T, s *subject) {
	const count = 2500
	m := newModel()
	write := func(numbers []int, status func(int) journal.Status) {
		for batch := range slices.Chunk(numbers, 97) {
			var writes []journal.Write
			for _, i := range batch {
				writes = append(writes, Next(m.summary(fmt.Sprintf("t%d:%d", i%3, i)), nil, status(i)))
			}
			must(t, s.Append(t.Context(), writes))
			m.append(writes)
		}
	}
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i * 7919 % count
	}
	write(numbers, func(i int) journal.Status {
		return journal.Status{Active: i%5 == 0, Attention: i%50 == 0, Open: i % 2, Wake: int64(i % 11)}
	})
	write(numbers[:300], func(i int) journal.Status { return journal.Status{Active: i%7 == 0} })

	for range 2 {
		for only := journal.All; only <= journal.Attention; only++ {
			q := journal.Query{Only: only, Prefix: "t1:"}
			want := m.lineages(q)
			var got []journal.Summary
			for q.Limit = 150; ; q.After = got[len(got)-1].Name {
				page, err := s.Lineages(t.Context(), q)
				must(t, err)
				if got = append(got, page...); len(page) < q.Limit {
					break
				}
			}
			same(t, fmt.Sprint("pages of filter ", only), got, want)
		}
		soonest := journal.Query{Only: journal.Waking, Limit: 300}
		got, err := s.Lineages(t.Context(), soonest)
		must(t, err)
		same(t, "the soonest to wake", got, m.lineages(soonest))

		for i := 0; i < count; i += 7 {
			for _, name := range []string{fmt.Sprintf("t%d:%d", i%3, i), fmt.Sprint("none:", i)} {
				got, err := s.Lineage(t.Context(), name)
				must(t, err)
				same(t, "summary", got, m.summary(name))
			}
		}
		s.reopen(t)
	}
}

func testClosed(t *testing.T, s *subject) {
	w := first("a", "1")
	must(t, s.Append(t.Context(), []journal.Write{w}))
	callAll := func(ctx context.Context) []error {
		_, lineage := s.Lineage(ctx, "a")
		_, lineages := s.Lineages(ctx, journal.Query{})
		_, frames := ReadAll(ctx, s, w.Summary())
		_, get := s.Get(ctx, "k")
		_, keys := s.Keys(ctx, "")
		_, chunk := s.Chunk(ctx, journal.Hash{})
		return []error{
			lineage, lineages, frames, get, keys, chunk,
			s.Put(ctx, "k", nil), s.PutChunks(ctx, []journal.Chunk{piece(1, "x")}), s.Append(ctx, []journal.Write{first("b", "1")}),
		}
	}
	done, cancel := context.WithCancel(t.Context())
	cancel()
	for i, err := range callAll(done) {
		same(t, fmt.Sprint("call ", i, " is cancelled"), errors.Is(err, context.Canceled), true)
	}
	holds(t.Context(), t, s, w)

	must(t, s.Close())
	for i, err := range callAll(t.Context()) {
		same(t, fmt.Sprint("call ", i, " after Close"), diag.Code(err), "store.unavailable")
	}
}
