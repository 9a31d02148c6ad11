package node_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

func TestNothingIsShownOrSentBeforeItIsOnDisk(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.submit("warm")
	w.idle()
	committing, proceed := make(chan struct{}), make(chan struct{})
	w.store.failWith(func(commit int) (bool, error) {
		if commit != 1 {
			return true, nil
		}
		close(committing)
		<-proceed
		return false, journal.Full("no room")
	})
	appended, read := make(chan error), make(chan []string)
	go func() {
		_, err := w.Append(t.Context(), "main", "test", []lineage.Observation{job("lost", "", 0)})
		appended <- err
	}()
	<-committing
	go func() {
		var rows []string
		_, err := w.Facts(t.Context(), node.FactsQuery{Lineage: "main", Relation: "job"}, func(_ []value.Column, row value.Row) {
			if rows = append(rows, row[0].String()); len(rows) == 1 {
				close(proceed) // the reader has seen the state that is about to be lost
			}
		})
		if err != nil {
			rows = nil
		}
		read <- rows
	}()
	if rows := <-read; rows != nil {
		t.Errorf("a reader was shown %v, which never reached the disk", rows)
	}
	if err := <-appended; diag.Code(err) != "store.full" {
		t.Errorf("the append: %v", err)
	}
	w.idle()
	w.expectSent("warm")
	if rows := w.rows("main", "job"); len(rows) != 1 {
		t.Errorf("jobs: %v", rows)
	}
}

// Each commit of a small run fails in turn, before or after landing, once or for a while.
func TestFailedCommitsLoseNothingAndRepeatNothing(t *testing.T) {
	t.Parallel()
	for failing := 1; failing <= 6; failing++ {
		for _, fault := range []struct {
			lands bool
			lasts int
		}{{false, 1}, {true, 1}, {false, 3}} {
			t.Run(fmt.Sprint(failing, fault), func(t *testing.T) {
				t.Parallel()
				w := startWorld(t, jobs{binding: post + `retry = { backoff = "fixed", initial_delay = "1ms" }`,
					tables: "[work_queues.api]\nordering = \"fifo\""})
				w.store.failWith(func(commit int) (bool, error) {
					if commit < failing || commit >= failing+fault.lasts {
						return true, nil
					}
					return fault.lands, journal.Unavailable("injected")
				})
				for i, name := range []string{"a", "b", "c"} {
					for err := error(journal.Closed()); err != nil; {
						w.jump(time.Millisecond)
						_, err = w.Append(t.Context(), fmt.Sprint("t:", i%2), "test", []lineage.Observation{job(name, "", 0)})
					}
				}
				for w.idle(); len(w.effects(node.Selection{State: "succeeded"})) < 3; {
					w.pass(time.Second)
					if w.clock().Sub(epoch) > 20*time.Second {
						t.Fatalf("work did not resume: %+v", w.effects(node.Selection{State: "open"}))
					}
				}
				w.restart()
				w.idle()
				w.expectSent("a b c")
				if got := len(w.rows("t:0", "worked")) + len(w.rows("t:1", "worked")); got != 3 {
					t.Errorf("%d receipts were mapped", got)
				}
			})
		}
	}
}

func TestCrashParksAnUnsafeWriteAndLookingWritesNothing(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	arrived, release := w.stall()
	w.submit("a")
	<-arrived
	w.crash(release)

	w.must(w.open())
	w.store.failWith(func(int) (bool, error) {
		t.Error("looking wrote to the store")
		return true, nil
	})
	parked := w.expect("a", "reconcile_required attempt.interrupted 1")
	if _, err := w.Effect(t.Context(), "", parked.AttemptID); err != nil || parked.Session != 1 {
		t.Errorf("session %d, %v", parked.Session, err)
	}
	w.restart()
	w.pass(24 * time.Hour)
	w.expect("a", "reconcile_required attempt.interrupted 1")
	w.expectSent("a")
	if a, err := w.Attention(t.Context()); err != nil || a.Parked != 1 {
		t.Errorf("attention: %+v, %v", a, err)
	}

	_, err := w.Resolve(t.Context(), "", parked.AttemptID, lineage.Resolution{Operator: lineage.Operator{Actor: "test"}, Outcome: lineage.Again})
	w.must(err)
	w.idle()
	w.expect("a", "succeeded 2")
}

func TestCrashesUseUpTheAttemptsOfARepeatableRequest(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: `request = { method = "GET", path = "/$name" }` + "\nretry = { max_attempts = 3 }"})
	arrived, release := w.stall()
	w.submit("a")
	for range 3 {
		<-arrived
		w.crash(release)
		arrived, release = w.stall()
		w.restart()
		w.jump(time.Minute)
	}
	w.idle()
	w.expect("a", "failed retry.exhausted 3")
}

func TestCloseWaitsForWritesInFlightAndStartsNoMore(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 1"})
	arrived, release := w.stall()
	w.submit("a", "b")
	<-arrived
	closed := make(chan error)
	go func() { closed <- w.Close() }()
	for diag.Code(func() error { _, err := w.Queues(t.Context()); return err }()) != "runtime.closed" {
		continue
	}
	release()
	w.must(<-closed)
	w.must(w.open())
	w.expect("a", "succeeded 1")
	w.expect("b", "queued 0")
}

func TestLateReceiptSettlesAnAttemptWhoseLeaseRanOut(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nlease = \"300ms\""})
	arrived, release := w.stall()
	w.submit("a")
	<-arrived
	w.jump(time.Hour) // as if the process had been frozen
	for w.effect("a").State == "in_flight" {
		continue
	}
	w.expect("a", "reconcile_required attempt.lease_lost 1")
	release()
	w.idle()
	w.expect("a", "succeeded 1")
}
