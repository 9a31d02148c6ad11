package node_test

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const keepADay = "[retention]\nfinished = \"1d\"\nlineages = [\"order:*\"]\n"

func (w *world) delete(name, wantCode string) {
	w.t.Helper()
	deleted, err := w.DeleteLineage(w.t.Context(), name, lineage.Operator{Actor: "test"})
	if diag.Code(err) != wantCode || deleted.Remains != nil {
		w.t.Fatalf("deleting %s: %+v, %v; want %q", name, deleted, err, wantCode)
	}
}

func (w *world) expectLineages(want string) {
	w.t.Helper()
	page, err := w.Lineages(w.t.Context(), "", "", 0)
	w.must(err)
	var names []string
	for _, l := range page.Lineages {
		names = append(names, l.Name)
	}
	if got := strings.Join(names, " "); got != want {
		w.t.Fatalf("the lineages are %q, want %q", got, want)
	}
}

func (w *world) files() []byte {
	file, _ := os.ReadFile(w.path)
	wal, _ := os.ReadFile(w.path + "-wal")
	return append(file, wal...)
}

func remark(text string) lineage.Observation {
	return lineage.Observation{Kind: "remark", Payload: fmt.Appendf(nil, "%q", text)}
}

func TestADeletedLineageLeavesTheFilesAndItsForkStaysWhole(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	var large strings.Builder
	for range 10_000 {
		large.WriteString(rand.Text())
	}
	w.observe("secret", remark(large.String()))
	_, err := w.Fork(t.Context(), "secret", "fork", 0)
	w.must(err)
	w.observe("secret", job("canary", "", 0))
	w.idle()
	if !bytes.Contains(w.files(), []byte("canary")) {
		t.Fatal("the canary was never stored")
	}
	if w.delete("secret", ""); bytes.Contains(w.files(), []byte("canary")) {
		t.Error("the canary is still stored")
	}
	for _, err := range w.Log(t.Context(), "fork", 0) {
		w.must(err)
	}
	before := len(w.files())
	if w.delete("fork", ""); before-len(w.files()) < large.Len()/2 {
		t.Errorf("the files went from %d to %d bytes", before, len(w.files()))
	}
}

func TestOpenEffectsKeepALineage(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.provide(status(http.StatusBadGateway))
	w.submit("a")
	w.idle()
	w.delete("main", "lineage.delete.parked")
	w.control(node.QueueChange{Paused: new(true)})
	w.observe("queued", job("b", "", 0))
	w.delete("queued", "lineage.delete.open")
	w.delete(lineage.System, "lineage.delete.system")
	w.delete("absent", "lineage.not_found")
}

func TestAFollowerOfADeletedLineageIsTold(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.observe("main", remark("x"))
	once := sync.OnceFunc(func() { w.delete("main", "") })
	for e, err := range w.Follow(t.Context(), node.FollowQuery{Lineage: "main", Relation: "job"}) {
		if journal.IsDeleted(err) {
			return
		}
		if w.must(err); e.Kind == node.QuietEvent {
			once()
		}
	}
	t.Error("the events ended without a word")
}

func TestAnAppendThatRacesADeletionIsSentOrRefused(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	var sent []string
	for i := range 30 {
		name := fmt.Sprint("raced", i)
		w.observe(name, remark("x"))
		var racers sync.WaitGroup
		racers.Go(func() { _, _ = w.DeleteLineage(t.Context(), name, lineage.Operator{}) })
		racers.Go(func() {
			for range i % 3 {
				_, _ = w.Append(t.Context(), name, "test", []lineage.Observation{remark("y")})
			}
			if _, err := w.Append(t.Context(), name, "test", []lineage.Observation{job(name, "", 0)}); err == nil {
				sent = append(sent, name)
			} else if !journal.IsDeleted(err) {
				t.Error(err)
			}
		})
		racers.Wait()
		w.idle()
	}
	w.expectSent(strings.Join(sent, " "))
}

// The deletion lands between an append's turn, which has queued and started an effect, and its commit.
func TestAnAppendThatLosesToADeletionLeavesNothingQueued(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post + `work_queue = "one"`, tables: "[work_queues.one]\nconcurrency = 1"})
	w.observe("loser", remark("x"))
	s, err := w.store.Lineage(t.Context(), "loser")
	w.must(err)
	w.store.failWith(func(commit int) (bool, error) {
		if commit != 1 {
			return true, nil
		}
		return true, w.store.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "loser", Actor: "test"}, Tip: s.Tip}})
	})
	if _, err := w.Append(t.Context(), "loser", "test", []lineage.Observation{job("a", "", 0), job("b", "", 0)}); !journal.IsDeleted(err) {
		t.Fatal(err)
	}
	w.submit("c")
	w.idle()
	w.expectSent("c")
}

func TestWhatIsRoutedToADeletedLineageIsQuarantined(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jobs{binding: post})
	w.restart()
	w.observe("gone", remark("x"))
	w.delete("gone", "")
	w.app.tables = `
		[webhooks.hook]
		verify = "bearer"
		secret_ref = "SECRET"
		kind = "hooked"
		lineage = "gone"
		[schedules.hourly]
		cron = "0 * * * *"
		kind = "hour"
		lineage = "gone"`
	w.restart()
	for _, duplicate := range []bool{false, true} {
		got, err := w.Receive(t.Context(), w.App().Webhooks["hook"], node.Delivery{Payload: []byte("{}"), ID: "1"})
		if err != nil || got.Quarantined != journal.CodeDeleted || got.Duplicate != duplicate {
			t.Fatalf("got %+v, %v", got, err)
		}
		w.pass(time.Hour)
	}
	holds, err := w.Holds(t.Context(), "")
	if w.must(err); len(holds.Holds) != 2 || holds.Holds[1].Lineage != node.Undeliverable || !strings.Contains(holds.Holds[1].Detail, `"gone"`) {
		t.Fatalf("the holds are %+v", holds.Holds)
	}
	w.delete(node.Undeliverable, "lineage.delete.system")
}

func TestRetentionTakesOnlyNamedLineagesThatHaveRestedLongEnough(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.observe("order:done", job("a", "", 0))
	w.observe("order:touched", remark("x"))
	w.observe("unnamed", remark("x"))
	w.idle()
	_, err := w.Fork(t.Context(), "order:done", "order:fork", 0)
	w.must(err)
	w.provide(status(http.StatusBadGateway))
	w.observe("order:parked", job("b", "", 0))
	w.idle()
	w.pass(23 * time.Hour)
	w.observe("order:touched", remark("y"))

	w.app.tables = keepADay // this activates every lineage, which makes none younger
	w.restart()
	w.pass(59 * time.Minute)
	w.expectLineages("order:done order:fork order:parked order:touched unnamed")
	w.pass(2 * time.Minute)
	w.expectLineages("order:fork order:parked order:touched unnamed")
	w.restart()
	w.pass(24 * time.Hour)
	w.expectLineages("order:fork order:parked unnamed")
}

func TestADamagedLineageStopsCollectionUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.observe("damaged", remark("x"))
	w.close()
	db, err := sql.Open("sqlite", w.path)
	w.must(err)
	_, err = db.ExecContext(t.Context(), "UPDATE frames SET data = x'00' WHERE lineage = 'damaged'")
	w.must(errors.Join(err, db.Close()))
	w.restart()
	if _, err := w.Reclaim(t.Context()); diag.Code(err) != "store.corrupt" {
		t.Errorf("a collection beside a damaged log: %v", err)
	}
	w.delete("damaged", "")
}

func TestAWallClockThatJumpsAheadMakesNothingOld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jobs{binding: post, tables: keepADay})
	w.now = time.Now()
	w.restart()
	w.observe("order:1", remark("x"))
	// Package time has no way to move the wall clock's reading alone. The monotonic one is a Time's second word.
	w.locked(func() {
		monotonic := &(*[2]int64)(unsafe.Pointer(&w.now))[1]
		before := *monotonic
		w.now = w.now.Add(2 * day)
		*monotonic = before
	})
	w.idle()
	w.expectLineages("order:1")
	w.pass(2 * day)
	w.expectLineages("")
}
