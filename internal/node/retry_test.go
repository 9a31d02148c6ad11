package node_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func TestRetryAfterIsKeptAcrossRestarts(t *testing.T) {
	t.Parallel()
	for header, wait := range map[string]time.Duration{
		"120": 2 * time.Minute,
		epoch.Add(time.Hour).Format(http.TimeFormat): time.Hour,
		"soon": time.Second,
		"-5":   time.Second,
	} {
		t.Run(header, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, jobs{binding: keyedPost})
			w.provide(func(rw http.ResponseWriter, r request) {
				if r.nth == 1 {
					rw.Header().Set("Date", r.at.Format(http.TimeFormat))
					rw.Header().Set("Retry-After", header)
					rw.WriteHeader(http.StatusTooManyRequests)
				}
			})
			w.submit("a")
			w.idle()
			w.restart()
			w.pass(wait - time.Millisecond)
			w.expect("a", "queued http.status.429 1")
			w.pass(wait/4 + 2*time.Millisecond)
			w.expect("a", "succeeded 2")
		})
	}
}

func TestRetryAfterBeyondTheDeadlineExhaustsAtOnce(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: keyedPost + `retry = { max_elapsed = "1h" }`})
	w.provide(func(rw http.ResponseWriter, _ request) {
		rw.Header().Set("Retry-After", "99999999999999999999")
		rw.WriteHeader(http.StatusTooManyRequests)
	})
	w.submit("a")
	w.idle()
	w.expect("a", "failed retry.exhausted 1")
}

func TestKeyedWriteParksWhenItsWindowEnds(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: keyedPost + `retry = { backoff = "fixed", initial_delay = "25m", jitter = false }`, resource: `idempotency_window = "1h"`})
	w.provide(status(http.StatusBadGateway))
	w.submit("a")
	w.idle()
	for range 4 {
		w.pass(25 * time.Minute)
	}
	parked := w.expect("a", "reconcile_required idempotency.key.expired 3")
	again, err := w.Resolve(t.Context(), "", parked.AttemptID, lineage.Resolution{Operator: lineage.Operator{Actor: "test"}, Outcome: lineage.Again})
	w.must(err)
	if !strings.Contains(again.Notice, "key has expired") {
		t.Errorf("the notice is %q", again.Notice)
	}
	w.idle()
	w.pass(48 * time.Hour)
	w.expect("a", "reconcile_required http.status.502 4")
}

func TestEditingTheManifestChangesNothingAdmitted(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: keyedPost + `retry = { max_attempts = 2 }`})
	w.provide(status(http.StatusTooManyRequests))
	w.submit("a")
	w.idle()
	before := w.effect("a")
	w.app.binding = `request = { method = "PUT", path = "/new/$name" }` + "\nidempotent = true\nretry = { max_attempts = 9 }"
	w.app.tables = "[work_queues.api]\nconcurrency = 3"
	w.restart()
	w.submit("b")
	w.idle()
	w.pass(time.Minute)
	after, fresh := w.expect("a", "failed retry.exhausted 2"), w.expect("b", "queued http.status.429 2")
	if after.PolicyDigest != before.PolicyDigest || after.QueueDigest != before.QueueDigest ||
		fresh.PolicyDigest == before.PolicyDigest || fresh.QueueDigest == before.QueueDigest || strings.Contains(w.sent(), "new/a") {
		t.Errorf("before %+v\nafter %+v\nfresh %+v\nsent %s", before, after, fresh, w.sent())
	}

	w.provide(nil)
	changes, err := w.OperateAll(t.Context(), node.Selection{Code: "retry.exhausted"}, lineage.Retry, lineage.Operator{Actor: "test"})
	if err != nil || len(changes.Effects) != 1 {
		t.Fatalf("%+v, %v", changes, err)
	}
	w.idle()
	w.expect("a", "succeeded 3")
}

func TestResolvingInBulk(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	w.provide(func(rw http.ResponseWriter, r request) {
		rw.WriteHeader(map[bool]int{true: 500, false: 503}[r.name == "c"])
	})
	w.observe("x", job("a", "", 0))
	w.observe("y", job("b", "", 0), job("c", "", 0))
	w.idle()
	changes, err := w.ResolveAll(t.Context(), node.Selection{Code: "http.status.503"}, lineage.Resolution{Operator: lineage.Operator{Actor: "test"}, Outcome: lineage.Failed})
	if err != nil || len(changes.Effects) != 2 {
		t.Fatalf("%+v, %v", changes, err)
	}
	w.expect("a", "failed reconcile.failed 1")
	w.expect("b", "failed reconcile.failed 1")
	w.expect("c", "reconcile_required http.status.500 1")
}

func TestARetryThatIsHeldUpPastTheKeyWindowIsNotSent(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: keyedPost, resource: `idempotency_window = "30s"`})
	w.provide(status(http.StatusBadGateway))
	w.submit("a")
	w.idle()
	w.store.failWith(func(commit int) (bool, error) {
		if commit == 1 {
			w.jump(40 * time.Second) // the disk stalls on the second attempt's start
		}
		return true, nil
	})
	w.pass(2 * time.Second)
	w.expect("a", "reconcile_required idempotency.key.expired 2")
	w.expectSent("a")
}

func TestAnOperatorsRetryIsOneAttempt(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: `request = { method = "GET", path = "/$name" }`})
	w.provide(status(http.StatusNotFound))
	w.submit("a")
	w.idle()
	w.provide(status(http.StatusBadGateway))
	_, err := w.Operate(t.Context(), "", w.effect("a").ID, lineage.Retry, lineage.Operator{Actor: "test"})
	w.must(err)
	w.idle()
	w.expect("a", "failed retry.exhausted 2")
}
