package node_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

// scores has rows that come and go with observations, with time and with effects.
var scores = jobs{binding: post, tables: `
[[mappers]]
kind = "score"
relation = "score"
columns = { who = "who", n = "n", at = "$time" }
key = ["who"]
`, rules: `
relation score(who: text, n: int, at: int)
relation share(who: text, n: int)
relation fresh(who: text)
relation total(n: int)
rule share(who, 12 / n) :- score(who, n, _).
rule fresh(who) :- score(who, _, at), not passed(at + 1000).
rule total(t) :- t = sum n : { score(_, n, _) }.
`}

// score is refused if n is 0.
func score(who string, n int) lineage.Observation {
	return lineage.Observation{Kind: "score", Payload: fmt.Appendf(nil, `{"who":%q,"n":%d}`, who, n)}
}

// subscriber reads only when it is told to, and keeps what its events add up to.
type subscriber struct {
	w         *world
	query     node.FollowQuery
	next      func() (node.Event, error, bool)
	stop      func()
	rows      map[string]bool
	heads     []uint64
	snapshots int
}

func (w *world) subscribe(name, relation string) *subscriber {
	s := &subscriber{w: w, query: node.FollowQuery{Lineage: name, Relation: relation, Heartbeat: time.Millisecond}, stop: func() {}}
	s.resume()
	return s
}

func (s *subscriber) resume() {
	s.stop()
	s.next, s.stop = iter.Pull2(s.w.Follow(s.w.t.Context(), s.query))
	s.w.t.Cleanup(s.stop)
	s.w.must(s.read())
}

// read takes all that has been posted: it reads to the next quiet, and the node's side is not running meanwhile.
func (s *subscriber) read() error {
	for {
		e, err, _ := s.next()
		if err != nil || e.Kind == node.QuietEvent {
			return err
		}
		s.query.After, s.heads = e.ID, append(s.heads, e.Head)
		if e.Kind == node.SnapshotEvent {
			s.rows, s.snapshots = map[string]bool{}, s.snapshots+1
		}
		for _, row := range slices.Concat(e.Removed, e.Added) {
			fact, added := row.Fact(""), slices.ContainsFunc(e.Added, func(r value.Row) bool { return slices.Equal(r, row) })
			if s.rows[fact] == added {
				return fmt.Errorf("head %d changes %s%s to what it was", e.Head, s.query.Relation, fact)
			}
			if s.rows[fact] = true; !added {
				delete(s.rows, fact)
			}
		}
	}
}

// agrees fails unless the subscriber, once it has read, has just what the lineage has.
func (s *subscriber) agrees() error {
	ctx := s.w.t.Context()
	if err := s.read(); err != nil {
		return err
	}
	if s.query.Relation == "" {
		var heads []uint64
		for entry, err := range s.w.Log(ctx, s.query.Lineage, 0) {
			s.w.must(err)
			heads = append(heads, entry.Head)
		}
		if !slices.Equal(s.heads, heads) {
			return fmt.Errorf("got the heads %v of %v", s.heads, heads)
		}
		return nil
	}
	want := map[string]bool{}
	_, err := s.w.Facts(ctx, node.FactsQuery{Lineage: s.query.Lineage, Relation: s.query.Relation}, func(_ []value.Column, row value.Row) { want[row.Fact("")] = true })
	if err == nil && !maps.Equal(s.rows, want) {
		return fmt.Errorf("%s adds up to %v, and its facts are %v", s.query.Relation, s.rows, want)
	}
	return err
}

func TestRowsPlusChangesAreTheFacts(t *testing.T) {
	t.Parallel()
	w, lineages := startWorld(t, scores), 0
	rapid.Check(t, func(t *rapid.T) {
		lineages++
		name := fmt.Sprint("case", lineages)
		var subscribers []*subscriber
		defer func() {
			for _, s := range subscribers {
				s.stop()
			}
		}()
		observation := rapid.Custom(func(t *rapid.T) lineage.Observation {
			who, n := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "who"), rapid.IntRange(0, 4).Draw(t, "n")
			if n == 4 {
				return job(who, "", 0)
			}
			return score(who, n)
		})
		relation := rapid.SampledFrom([]string{"", "score", "share", "fresh", "total", "worked", "intent.work", "effect.open"})
		subscribers = append(subscribers, w.subscribe(name, relation.Draw(t, "relation")))
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			switch i := rapid.IntRange(0, len(subscribers)-1).Draw(t, "subscriber"); rapid.IntRange(0, 7).Draw(t, "step") {
			case 0:
				subscribers = append(subscribers, w.subscribe(name, relation.Draw(t, "relation")))
			case 1:
				subscribers[i].resume()
			case 2:
				w.pass(600 * time.Millisecond)
			case 3:
				if err := subscribers[i].agrees(); err != nil {
					t.Fatal(err)
				}
			default:
				_, err := w.Append(t.Context(), name, "test", rapid.SliceOfN(observation, 1, 3).Draw(t, "batch"))
				if err != nil && !strings.HasPrefix(diag.Code(err), "rules.eval.") {
					t.Fatal(err)
				}
				w.idle()
			}
		}
		for _, s := range subscribers {
			if err := s.agrees(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestSubscribersSeeAFailedCommitOnlyIfItLanded(t *testing.T) {
	t.Parallel()
	for _, lands := range []bool{false, true} {
		w := startWorld(t, scores)
		w.observe("main", score("a", 1))
		subscribers := []*subscriber{w.subscribe("main", ""), w.subscribe("main", "score"), w.subscribe("main", "job")}
		w.store.failWith(func(int) (bool, error) { return lands, journal.Unavailable("injected") })
		if _, err := w.Append(t.Context(), "main", "test", []lineage.Observation{score("doubtful", 1)}); err == nil {
			t.Fatal("the commit did not fail")
		}
		w.store.failWith(nil)
		w.must(subscribers[1].agrees())
		if got := len(subscribers[1].rows); (got == 2) != lands {
			t.Errorf("landed: %v; rows: %v", lands, subscribers[1].rows)
		}
		w.observe("main", score("b", 2), job("after", "", 0))
		w.idle()
		for _, s := range subscribers {
			w.must(s.agrees())
		}
	}
}

func TestResumingGivesASnapshotUnlessNothingCanHaveChanged(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scores)
	w.observe("main", score("a", 1))
	s := w.subscribe("main", "share")
	w.close()
	if err := s.read(); diag.Code(err) != "runtime.closed" {
		t.Errorf("at Close: %v", err)
	}
	w.must(w.open())
	if s.resume(); s.snapshots != 1 {
		t.Error("a restart alone brought a snapshot")
	}
	w.app.rules = strings.Replace(w.app.rules, "12 / n", "24 / n", 1)
	w.must(w.open())
	if s.resume(); s.snapshots != 2 || s.heads[0] != s.heads[1] {
		t.Errorf("under other rules, snapshots came at %v", s.heads)
	}
	w.observe("main", score("b", 1))
	w.must(s.agrees())
}

func TestSubscribersFollowAForkIntoTheirName(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scores)
	w.observe("main", score("a", 1))
	records, rows := w.subscribe("copy", ""), w.subscribe("copy", "score")
	_, err := w.Fork(t.Context(), "main", "copy", 0)
	w.must(err)
	w.must(records.agrees())
	w.must(rows.agrees())
}

func TestASubscribedLineageIsNotEvictedAndFollowingWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scores)
	w.must(w.open())
	w.store.failWith(func(int) (bool, error) {
		t.Error("something was written")
		return true, nil
	})
	s := w.subscribe("main", "score")
	for i := range 2000 { // enough to have idle lineages swept
		w.rows(fmt.Sprint("other", i), "score")
	}
	w.store.failWith(nil)
	w.observe("main", score("a", 1))
	if w.must(s.agrees()); s.snapshots != 1 {
		t.Errorf("%d snapshots", s.snapshots)
	}
}

func TestASlowSubscriberIsDroppedAndResumes(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scores)
	slow, quick := []*subscriber{w.subscribe("main", ""), w.subscribe("main", "score")}, w.subscribe("main", "")
	var large []lineage.Observation
	for i := range 5 {
		large = append(large, score(fmt.Sprint(i, strings.Repeat("x", node.MaxBacklog/4-100)), 1))
	}
	w.observe("main", large...)
	w.must(quick.agrees())
	w.observe("main", score("a", 1))
	w.must(quick.agrees())
	for _, s := range slow {
		if err := s.read(); diag.Code(err) != node.CodeSlow {
			t.Errorf("%q: %v", s.query.Relation, err)
		}
		s.resume()
		w.observe("main", score("a", 2))
		w.must(s.agrees())
	}
}

func TestSubscribersAreLimited(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[principals.p]\ntoken_ref = \"P\"\nallow = [\"read\"]"})
	var stop func()
	fill := func(ctx context.Context, want int) {
		for got := 0; ; got++ {
			next, end := iter.Pull2(w.Follow(ctx, node.FollowQuery{Lineage: "main"}))
			t.Cleanup(end)
			if _, err, _ := next(); err != nil || got > want {
				if got != want || diag.Code(err) != "events.subscribers.too_many" {
					t.Fatalf("after %d of %d: %v", got, want, err)
				}
				return
			}
			stop = end
		}
	}
	fill(node.As(t.Context(), w.App().Principals[0]), node.MaxSubscribersEach)
	fill(t.Context(), node.MaxSubscribers-node.MaxSubscribersEach)
	stop()
	fill(t.Context(), 1)
}
