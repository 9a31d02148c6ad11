//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
)

// hangFirst never answers the first request, and accepts the others.
func hangFirst() answerFunc {
	var seen atomic.Bool
	return func(w http.ResponseWriter, r request) {
		if seen.Swap(true) {
			accept(w, r)
		} else {
			hang(w, r)
		}
	}
}

// killInMidRequest leaves a store whose process died after the provider took the request.
func killInMidRequest(t *testing.T, request string, args ...string) (*app, *provider) {
	t.Helper()
	p := newProvider(t, hangFirst())
	a := newApp(t, "calls", p)
	a.append(request)
	victim := a.start(args...)
	p.await(1)
	victim.signal(syscall.SIGKILL).exits(killed)
	return a, p
}

var executors = [][]string{{"run"}, {"serve", "--listen", "127.0.0.1:0"}}

func TestAWriteCutShortByAKillParksAndIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	for _, args := range executors {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			a, p := killInMidRequest(t, call("POST", "pay", "body", "100"), args...)
			const shown = "attempt_id effect lineage intent code request.method request.body"
			id := a.effects("id")[0]
			want := fmt.Sprintf("%s.1 %s main intent.call attempt.interrupted POST 100", id, id)
			for range 3 {
				same(t, pick(a.rows("reconcile", "inspect"), shown), want)
				same(t, pick(a.rows("reconcile", "inspect", "--session", "latest"), shown), want)
				a.work(needsOperator, call("POST", "pay", "body", "100"))
			}
			same(t, a.effects("state attempts"), "reconcile_required 1")
			same(t, a.facts("answered", "name"))
			same(t, p.paths(), "/pay")
		})
	}
}

func TestAnOperatorSettlesAParkedAttempt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		flags    []string
		effect   string
		answered []string
		requests int
	}{
		{"succeeded", []string{"--outcome", "succeeded"}, "succeeded 1", nil, 1},
		{"succeeded with a result", []string{"--outcome", "succeeded", "--result", `{"id": "found"}`}, "succeeded 1", []string{"found"}, 1},
		{"failed", []string{"--outcome", "failed"}, "failed 1", nil, 1},
		{"retry", []string{"--outcome", "retry"}, "succeeded 2", []string{"id/pay"}, 2},
	} {
		for _, restarted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restarted %v", c.name, restarted), func(t *testing.T) {
				t.Parallel()
				a, p := killInMidRequest(t, call("POST", "pay"), "run")
				if restarted {
					a.work(needsOperator)
				}
				resolve := []string{"reconcile", "resolve", a.rows("reconcile", "inspect")[0].at("attempt_id"), "--reason", "asked the bank"}
				a.run(badInput, append(resolve, "--outcome", "succeeded", "--result", "{}")...).says("mapper.field.missing")
				a.run(fine, slices.Concat(resolve, c.flags)...)
				same(t, p.paths(), "/pay")

				a.work(fine)
				if again := a.start(append(resolve, "--outcome", "retry")...); again.status() == fine {
					t.Errorf("a settled attempt was resolved again: %s", again.output())
				}
				a.work(fine)
				same(t, a.effects("state attempts"), c.effect)
				same(t, a.facts("answered", "id"), c.answered...)
				same(t, pick(a.rows("reconcile", "inspect"), "attempt_id"))
				same(t, p.paths(), slices.Repeat([]string{"/pay"}, c.requests)...)
				a.run(fine, "log", "--json").says("effect.resolved", "asked the bank")
			})
		}
	}
}

func TestWhatIsSafeToRepeatIsRetriedAfterAKill(t *testing.T) {
	t.Parallel()
	for key, request := range map[string]string{"": call("GET", "x"), "k-1": call("POST", "x", "key", "k-1")} {
		a, p := killInMidRequest(t, request, "run")
		a.work(fine)
		same(t, a.effects("state attempts"), "succeeded 2")
		var keys []string
		for _, r := range p.received() {
			keys = append(keys, r.Header.Get("Idempotency-Key"))
		}
		same(t, keys, key, key)
	}
}

func TestShutdownFinishesWritesInFlightAndLeavesTheRestQueued(t *testing.T) {
	t.Parallel()
	for _, args := range executors {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			t.Run(args[0]+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				release := make(chan struct{})
				p := newProvider(t, acceptAfter(release))
				a := newApp(t, "calls", p)
				a.editManifest("concurrency = 64", "concurrency = 3")
				calls, paths := writes(200)
				a.append(calls...)
				running := a.start(args...)
				p.await(3)
				running.signal(signal).await("(?i)stopping")
				close(release)
				if running.status() == killed {
					t.Fatalf("it did not end by itself: %s", running.output())
				}
				sent := len(p.received())
				same(t, a.effects("state attempts"), append(slices.Repeat([]string{"succeeded 1"}, sent), slices.Repeat([]string{"queued 0"}, len(calls)-sent)...)...)
				if sent == len(calls) {
					t.Error("it emptied the queue before it stopped")
				}

				a.work(fine)
				same(t, p.paths(), paths...)
			})
		}
	}
}
