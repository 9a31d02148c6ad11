package cluster_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/cluster"
)

type declined struct{ Reason string }

func (d *declined) Error() string   { return "declined: " + d.Reason }
func (*declined) ErrorCode() string { return "declined" }

func TestEveryNodeTakesEveryCall(t *testing.T) {
	t.Parallel()
	var charges atomic.Int64
	charge := tarski.NewTool("charge", func(_ context.Context, cents int64) (int64, error) {
		if charges.Add(1); cents < 0 {
			return 0, &declined{"negative"}
		}
		return cents, nil
	}, tarski.Declaration{Mode: tarski.Journaled, Errors: []error{&declined{}}})
	w := newWorld(t, charge)
	nodes := w.open(3)

	// Whichever node owns the lineage, the other two forward.
	for i, rt := range nodes {
		const odd = "\"a\\u0000\xe9\\ud800\""
		first, err := rt.Append(t.Context(), "acme:1", tarski.Observation{Kind: "note", ID: "one", Payload: json.RawMessage(`{"text":` + odd + `}`)})
		if must(t, err); first.Duplicate != (i > 0) {
			t.Errorf("node %d: %+v", i, first)
		}
		if _, err := rt.Append(t.Context(), "acme:1", tarski.Observation{Kind: "note", Payload: struct{}{}}); tarski.ErrorCode(err) != "mapper.field.missing" {
			t.Errorf("node %d: %v", i, err)
		}
		rows, err := rt.Facts(t.Context(), "acme:1", "noted")
		if must(t, err); len(rows) != 1 || rows[0]["text"] != "a\x00\xe9\xed\xa0\x80" {
			t.Errorf("node %d: %q", i, rows)
		}
		if cents, err := charge.Call(t.Context(), rt, "acme:1", "paid", 1<<62+1); err != nil || cents != 1<<62+1 {
			t.Errorf("node %d: %d, %v", i, cents, err)
		}
		_, err = charge.Call(t.Context(), rt, "acme:1", "refused", -1)
		if d, ok := errors.AsType[*declined](err); !ok || d.Reason != "negative" {
			t.Errorf("node %d: %v", i, err)
		}
		if _, err := charge.InvokeTransient(t.Context(), rt, 1); !errors.As(err, new(*tarski.ModeViolationError)) {
			t.Errorf("node %d: %v", i, err)
		}
		// A listing that is not the owner's shows what was written a moment ago.
		_, err = charge.Call(t.Context(), nodes[0], "acme:2", fmt.Sprint(i), 1)
		must(t, err)
		for _, other := range nodes {
			if listed := w.http(other, admin, http.StatusOK, "GET", "/v1/effects?lineage=acme:2&state=succeeded", ""); strings.Count(listed, `"state"`) != i+1 {
				t.Errorf("after %d calls: %s", i+1, listed)
			}
		}
	}
	if charges.Load() != 5 {
		t.Errorf("%d charges", charges.Load())
	}
}

func TestACallerHasTheSameAuthorityOnEveryNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i, rt := range w.open(3) {
		note := fmt.Sprintf(`{"kind": "note", "payload": {"text": "%d", "card": "4242"}}`, i)
		w.http(rt, clerk, http.StatusOK, "POST", "/v1/lineages/acme:1/observations", note)
		w.http(rt, clerk, http.StatusForbidden, "POST", "/v1/lineages/other:1/observations", note)
		w.http(rt, clerk, http.StatusForbidden, "POST", "/v1/runs/other:1/cancel", "")
		w.http(rt, "hook-secret", http.StatusOK, "POST", "/hooks/mail", fmt.Sprintf(`{"n": %d}`, i))
		if log := w.http(rt, admin, http.StatusOK, "GET", "/v1/lineages/acme:1/log", ""); strings.Count(log, `"actor":"clerk"`) != i+1 {
			t.Errorf("node %d: %s", i, log)
		}
		if log := w.http(rt, admin, http.StatusOK, "GET", "/v1/lineages/_denials/log", ""); strings.Count(log, `"effect.denied"`) != i+1 {
			t.Errorf("node %d: %s", i, log)
		}
		if rows := w.http(rt, clerk, http.StatusOK, "GET", "/v1/lineages/acme:1/facts/carded", ""); strings.Contains(rows, "4242") {
			t.Errorf("node %d showed a clerk %s", i, rows)
		}
		if rows, err := rt.Facts(t.Context(), "acme:1", "carded"); err != nil || !strings.Contains(fmt.Sprint(rows), "4242") {
			t.Errorf("node %d showed its own program %v, %v", i, rows, err)
		}
	}
}

func TestANodesPortTakesNoCallFromAKeyThatIsNotAMembers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.open(1)
	var s cluster.Status
	must(t, json.Unmarshal([]byte(w.status()), &s))
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	must(t, err)
	for _, own := range [][]tls.Certificate{nil, {{Certificate: [][]byte{signed}, PrivateKey: private}}} {
		request, err := http.NewRequestWithContext(t.Context(), "POST", "https://"+s.Nodes[0].Address+"/queues", nil)
		must(t, err)
		transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: own}}
		if response, err := transport.RoundTrip(request); err == nil {
			t.Errorf("with %d certificates: %s", len(own), response.Status)
			must(t, response.Body.Close())
		}
	}
}

func TestRunsTimersSchedulesAndFollowersMoveWithTheirShards(t *testing.T) {
	t.Parallel()
	var steps sync.Map
	step := tarski.NewTool("step", func(_ context.Context, name string) (string, error) {
		if _, again := steps.LoadOrStore(name, true); again {
			t.Errorf("%s ran twice", name)
		}
		return name, nil
	}, tarski.Declaration{})
	count := tarski.State[int]{Key: "count"}
	nap := tarski.NewWorkflow("nap", func(f *tarski.Flow, _ int) (version uint64, err error) {
		_, before := step.Execute(f, "before", f.Name()+" before")
		slept := f.Sleep("sleep", time.Hour)
		_, after := step.Execute(f, "after", f.Name()+" after")
		version, err = count.Save(f, "save", 1)
		return version, errors.Join(before, slept, after, err)
	})
	w := newWorld(t, step, nap)
	stays := w.open(1)[0]

	const runs = 24
	var waiting sync.WaitGroup
	for i := range runs {
		name := fmt.Sprintf("t%d:run", i)
		must(t, nap.Start(t.Context(), stays, name, 0))
		waiting.Go(func() {
			if version, err := nap.Result(t.Context(), stays, name); err != nil || version != 1 {
				t.Errorf("%s: %d, %v", name, version, err)
			}
		})
		waiting.Go(func() {
			var head uint64
			for r, err := range stays.FollowLog(t.Context(), name, 0) {
				if head++; err != nil || r.Head != head {
					t.Errorf("%s: head %d came as %d, %v", name, head, r.Head, err)
					return
				}
				if r.Kind == "runtime.workflow.finished" {
					return
				}
			}
		})
	}
	must(t, stays.Idle(t.Context()))
	others := w.open(2)
	must(t, others[0].Close())
	w.spread(2)
	w.pass(time.Hour+time.Minute, stays)
	waiting.Wait()

	must(t, stays.Close())
	w.pass(time.Hour, others[1])
	if log := w.http(others[1], admin, http.StatusOK, "GET", "/v1/lineages/clock/log", ""); strings.Count(log, `"kind":"hour"`) != 2 {
		t.Errorf("after two hours: %s", log)
	}
}

func TestAnA2UIClientIsCalledThroughAnyNode(t *testing.T) {
	t.Parallel()
	measure := tarski.NewWorkflow("measure", func(f *tarski.Flow, _ int) (int, error) {
		return tarski.CallFunction[int]().Execute(f, "width", tarski.FunctionCall{Catalog: "example.com:device", Function: "width"})
	})
	w := newWorld(t, measure)
	nodes := w.open(2)
	for i, rt := range nodes {
		name, server := fmt.Sprint("acme:", i), httptest.NewServer(rt.Handler(admin))
		t.Cleanup(server.Close)
		path := "/v1/lineages/" + name + "/a2ui"
		request, err := http.NewRequestWithContext(t.Context(), "GET", server.URL+path, nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+admin)
		response, err := server.Client().Do(request)
		must(t, err)
		must(t, measure.Start(t.Context(), rt, name, 0))
		var id string
		for lines := bufio.NewScanner(response.Body); id == "" && lines.Scan(); {
			id = regexp.MustCompile(`eff_\w+`).FindString(lines.Text())
		}
		w.http(nodes[1-i], admin, http.StatusOK, "POST", path, `{"version": "1.0", "rendererFunctionResponse": {"functionCallId": "`+id+`", "value": 640}}`)
		if width, err := measure.Result(t.Context(), rt, name); err != nil || width != 640 {
			t.Errorf("node %d: %d, %v", i, width, err)
		}
		must(t, response.Body.Close())
	}
}

func TestControlsAndBulkChangesReachEveryNode(t *testing.T) {
	t.Parallel()
	var ran atomic.Int64
	work := tarski.NewTool("work", func(context.Context, int) (int64, error) { return ran.Add(1), nil }, tarski.Declaration{})
	job := tarski.NewWorkflow("job", func(f *tarski.Flow, n int) (int64, error) { return work.Execute(f, "work", n) })
	w := newWorld(t, work, job)
	nodes := w.open(3)
	start := func(batch string) {
		for i := range 30 {
			must(t, job.Start(t.Context(), nodes[i%3], fmt.Sprintf("t%d:%s", i, batch), i))
		}
	}
	w.http(nodes[1], admin, http.StatusOK, "POST", "/v1/work-queues/work", `{"paused": true}`)
	start("cancelled")
	must(t, nodes[2].Idle(t.Context()))
	if shown := w.http(nodes[0], admin, http.StatusOK, "GET", "/v1/work-queues/work", ""); !strings.Contains(shown, `"queued":30,`) {
		t.Errorf("the paused queue: %s", shown)
	}
	if changed := w.http(nodes[2], admin, http.StatusOK, "POST", "/v1/effects/cancel", `{"state": "queued"}`); strings.Count(changed, `"code":"cancelled"`) != 30 {
		t.Errorf("cancelled: %s", changed)
	}
	start("kept")
	// One slot among three nodes.
	w.http(nodes[0], admin, http.StatusOK, "POST", "/v1/work-queues/work", `{"paused": false, "concurrency": 1}`)
	if must(t, nodes[1].Idle(t.Context())); ran.Load() != 30 {
		t.Errorf("%d ran", ran.Load())
	}
}

func TestTheLastOldNodeStaysOldWhenItRestartsAndARollbackWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	activations := func(rt *tarski.Runtime) (total int) {
		must(t, rt.Idle(t.Context()))
		for i := range 20 {
			total += strings.Count(w.http(rt, admin, http.StatusOK, "GET", fmt.Sprintf("/v1/lineages/t%d/log", i), ""), `"runtime.activated"`)
		}
		return total
	}
	old, oldApp := w.open(2), w.app
	for i := range 20 {
		_, err := old[0].Append(t.Context(), fmt.Sprint("t", i), tarski.Observation{Kind: "other", Payload: i})
		must(t, err)
	}
	w.install(notes + "\n[work_queues.added]\n")
	fresh := w.open(1)[0]
	must(t, old[1].Close())
	must(t, old[0].Close())
	// No node that lives has the old app now.
	w.app = oldApp
	restarted := w.start()
	if status := w.status(); !strings.Contains(status, `"state":"outdated","shards":0`) {
		t.Fatalf("after the old node's restart: %s", status)
	}
	if got := activations(restarted); got != 2*20 {
		t.Errorf("%d activations in 20 lineages after one deploy", got)
	}
	must(t, fresh.Close())
	if got := activations(restarted); got != 3*20 {
		t.Errorf("%d activations in 20 lineages after the rollback", got)
	}
}

func TestAKindThatOnlyTheOwnersAppLacksIsNotTakenForASlip(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.open(1)
	w.install(notes + "[[mappers]]\nkind = \"memo\"\nrelation = \"noted\"\ncolumns = { text = \"text\" }\n")
	fresh, said := w.open(1)[0], ""
	for i := range 20 {
		said += w.http(fresh, admin, http.StatusOK, "POST", fmt.Sprintf("/v1/lineages/t%d/observations", i), `{"kind": "memo", "payload": {"text": "a"}}`)
	}
	if strings.Contains(said, "did you mean") || !strings.Contains(said, "owner runs another") {
		t.Error(said)
	}
}

func TestAWriteThatAStoppingOwnerRefusesSaysThatNothingWasDone(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	busy, finish := context.WithCancel(t.Context())
	defer finish()
	slow := tarski.NewTool("slow", func(context.Context, int) (int, error) {
		close(started)
		<-busy.Done()
		return 0, nil
	}, tarski.Declaration{})
	job := tarski.NewWorkflow("job", func(f *tarski.Flow, n int) (int, error) { return slow.Execute(f, "slow", n) })
	w := newWorld(t, slow, job)
	owner := w.open(1)[0]
	must(t, job.Start(t.Context(), owner, "acme:run", 0))
	<-started
	other := w.open(1)[0]
	go owner.Close() // the world closes it again, and checks
	w.until("the owner leaving", func() bool { return strings.Contains(w.status(), `"leaving"`) })
	if said := w.http(other, admin, http.StatusServiceUnavailable, "POST", "/v1/lineages/acme:1/observations", `{"kind": "other", "payload": 1}`); !strings.Contains(said, "nothing was done") {
		t.Error(said)
	}
}
