package node_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/storetest"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
)

const kept = 10 * time.Minute

const keepRuns = `
[retention]
finished = "10m"
[principals.acme]
token_ref = "ACME_TOKEN"
allow = ["read", "operate"]
lineages = ["acme:*"]`

// startOn is restart for any store and workflows.
func (w *world) startOn(store journal.Store, now func() time.Time, definitions ...node.Definition) {
	a := apptest.Load(w.t, app.Files{"tarski.toml": []byte(keepRuns)})
	w.Node = nodetest.Start(w.t, node.Config{App: a, Store: store, Now: now, Register: definitions})
}

// withRuns gives a world whose time passes by sleeping.
func withRuns(t *testing.T, store journal.Store, definitions []node.Definition, use func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.startOn(store, time.Now, definitions...)
		use(w)
	})
}

func (w *world) run(workflow, name, input string) {
	w.t.Helper()
	_, err := w.StartRun(w.t.Context(), node.Start{Workflow: workflow, Lineage: name, Input: []byte(input)})
	w.must(err)
	synctest.Wait()
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// nap sleeps for some minutes.
var nap = tarski.NewWorkflow("nap", func(f *tarski.Flow, minutes int) (int, error) {
	return minutes, f.Sleep("nap", time.Duration(minutes)*time.Minute)
})

func TestRetentionTakesAFinishedRunButNotALineageThatOnlySharesOne(t *testing.T) {
	withRuns(t, memory.New(), node.Definitions(nap), func(w *world) {
		w.observe("before", remark("x"))
		for _, name := range []string{"before", "after", "alone"} {
			w.run("nap", name, "0")
		}
		w.observe("after", remark("x"))
		w.run("nap", "unfinished", "100")
		sleep(kept + time.Minute)
		w.expectLineages("after before unfinished")
		w.delete("unfinished", "lineage.delete.running")
		if _, err := w.StartRun(w.t.Context(), node.Start{Workflow: "nap", Lineage: "alone", Input: []byte("0")}); !journal.IsDeleted(err) {
			t.Errorf("starting the deleted run again: %v", err)
		}
	})
}

func TestAParentKeepsTheResultOfAChildThatRetentionTakes(t *testing.T) {
	var result atomic.Int64
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, _ int) (int, error) {
		minutes, err := nap.Execute(f, "child", 1)
		if err == nil {
			err = f.Sleep("outlive", kept+5*time.Minute)
		}
		result.Store(int64(minutes))
		return minutes, err
	})
	withRuns(t, memory.New(), node.Definitions[tarski.Definition](nap, parent), func(w *world) {
		w.run("parent", "p", "0")
		sleep(kept + 2*time.Minute)
		w.expectLineages("p")
		sleep(5 * time.Minute)
		if w.delete("p", ""); result.Load() != 1 {
			t.Errorf("the parent got %d", result.Load())
		}
	})
}

func (w *world) childOf(parent string) string {
	w.t.Helper()
	page, err := w.Lineages(w.t.Context(), parent+":", "", 0)
	if err != nil || len(page.Lineages) != 1 {
		w.t.Fatalf("the children of %s are %v: %v", parent, page.Lineages, err)
	}
	return page.Lineages[0].Name
}

func TestAChildEndsThoughItsParentIsDeleted(t *testing.T) {
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in int) (int, error) {
		nap.Go(f, "child", 1)
		return in, f.Sleep("start", time.Second)
	})
	store := memory.New()
	withRuns(t, store, node.Definitions[tarski.Definition](nap, parent), func(w *world) {
		w.run("parent", "p", "0")
		sleep(2 * time.Second)
		w.delete("p", "lineage.delete.open")
		s, err := store.Lineage(w.t.Context(), "p")
		w.must(err)
		w.must(store.Delete(w.t.Context(), []journal.Deletion{storetest.Removal(s)}))
		sleep(2 * time.Minute)
		w.delete(w.childOf("p"), "")
	})
}

// reported shows a child as it is once it has reported to a parent that had no attempt in flight to take the result.
type reported struct{ journal.Store }

func (s reported) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	at, err := s.Store.Lineage(ctx, name)
	if name != "p" {
		at.Status.Open = 0
	}
	return at, err
}

func TestAChildStaysUntilItsParentHasTheResult(t *testing.T) {
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in int) (int, error) { return nap.Execute(f, "child", in) })
	withRuns(t, reported{memory.New()}, node.Definitions[tarski.Definition](nap, parent), func(w *world) {
		w.run("parent", "p", "1")
		w.delete(w.childOf("p"), "lineage.delete.awaited")
		sleep(2 * time.Minute)
		w.delete(w.childOf("p"), "")
	})
}

func TestAClaimedOutputGoesWithTheLastLineageThatHasIt(t *testing.T) {
	var large strings.Builder
	for range 12_000 {
		large.WriteString(rand.Text())
	}
	report := tarski.NewTool("report", func(_ context.Context, in string) (string, error) { return in + large.String(), nil }, tarski.Declaration{})
	review := tarski.NewWorkflow("review", func(f *tarski.Flow, in string) (int, error) {
		out, err := report.Execute(f, "report", in)
		return len(out), err
	})
	store, w := memory.New(), &world{t: t, now: epoch}
	w.startOn(store, w.clock, node.Definitions[tarski.Definition](report, review)...)
	output := func(in string) string { return `"` + in + large.String() + `"` }
	expect := func(in, wantCode string) {
		t.Helper()
		content, _, err := w.Blobs().Open(t.Context(), sha256.Sum256([]byte(output(in))))
		if err == nil {
			_, err = io.ReadAll(content)
		}
		if diag.Code(err) != wantCode {
			t.Fatalf("reading the output for %s: %v, want %q", in, err, wantCode)
		}
	}
	for name, in := range map[string]string{"one": `"shared"`, "two": `"shared"`, "forked": `"forked"`, "put": `"put"`} {
		_, err := w.RunToEnd(t.Context(), node.Start{Workflow: "review", Lineage: name, Input: []byte(in)})
		w.must(err)
	}
	_, err := w.Fork(t.Context(), "forked", "fork", 0)
	w.must(err)
	_, err = w.Blobs().Put(t.Context(), strings.NewReader(output("put")))
	w.must(err)

	w.delete("one", "")
	expect("shared", "")
	w.pass(kept + time.Minute)
	w.expectLineages("fork")
	expect("shared", blob.CodeMissing)
	expect("forked", "")
	expect("put", "")

	_, err = w.DeleteBlob(t.Context(), sha256.Sum256([]byte(output("put"))))
	w.must(err)
	w.delete("fork", "")
	if left, err := store.Collect(t.Context(), func() (map[journal.Hash]bool, error) { return nil, nil }); err != nil || left > 0 {
		t.Errorf("%d chunks were left: %v", left, err)
	}
}

// hardToReclaim is a store whose Reclaim is the test's.
type hardToReclaim struct {
	journal.Store
	reclaim func(context.Context) error
}

func (s hardToReclaim) Reclaim(ctx context.Context) error { return s.reclaim(ctx) }

func TestADeletionDoesNotWaitLongForALargeStore(t *testing.T) {
	withRuns(t, hardToReclaim{memory.New(), func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}, nil, func(w *world) {
		w.observe("a", remark("x"))
		deleted, err := w.DeleteLineage(w.t.Context(), "a", lineage.Operator{})
		if err != nil || deleted.Remains == nil || deleted.Remains.Code != "lineage.delete.unreclaimed" {
			t.Errorf("got %+v, %v", deleted, err)
		}
		w.expectLineages("")
	})
}

func TestATenantDeletesOnlyItsOwnAndHearsOfNoOthers(t *testing.T) {
	withRuns(t, hardToReclaim{memory.New(), func(context.Context) error { return journal.Corrupt("lineage bolt:1 is damaged") }}, nil, func(w *world) {
		w.observe("acme:1", remark("x"))
		w.observe("bolt:1", remark("x"))
		acme := node.As(w.t.Context(), w.App().Principals[0])
		if _, err := w.DeleteLineage(acme, "bolt:1", lineage.Operator{}); err == nil {
			t.Error("it deleted another's lineage")
		}
		for ctx, name := range map[context.Context]string{acme: "acme:1", w.t.Context(): "bolt:1"} {
			deleted, err := w.DeleteLineage(ctx, name, lineage.Operator{})
			if w.must(err); strings.Contains(deleted.Remains.Detail, "bolt") == (ctx == acme) {
				t.Errorf("deleting %s: %+v", name, deleted.Remains)
			}
		}
	})
}
