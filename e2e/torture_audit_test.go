//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (r *torture) report(format string, args ...any) {
	r.locked(func() { r.findings = append(r.findings, fmt.Sprintf(format, args...)) })
}

// ask makes a call once the kills are over, and waits out what is left of a takeover.
func (r *torture) ask(method, path string, body fields) (answer map[string]json.RawMessage) {
	r.t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(20 * time.Millisecond) {
		status, text := r.request(method, path, "", body)
		if status == http.StatusOK && json.Unmarshal(text, &answer) == nil && answer["unreadable"] == nil {
			return answer
		}
		if status != nobodyServes && status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			r.t.Fatalf("%s %s was answered with %d: %.2000s", method, path, status, text)
		}
	}
}

// list returns a member of every page of a listing.
func (r *torture) list(path, query, member string) (all []fields) {
	r.t.Helper()
	for next := ""; ; {
		answer := r.ask("GET", path+"?limit=1000"+query+next, nil)
		var page []fields
		var cursor string
		must(r.t, json.Unmarshal(answer[member], &page))
		all = append(all, page...)
		if json.Unmarshal(answer["cursor"], &cursor) != nil || cursor == "" {
			return all
		}
		next = "&cursor=" + url.QueryEscape(cursor)
	}
}

// bookedFor returns the provider's record by effect id.
func (r *torture) bookedFor() map[string]booking {
	byEffect := map[string]booking{}
	r.locked(func() {
		for _, b := range r.books {
			for id := range b.effects {
				byEffect[id] = *b
			}
		}
	})
	return byEffect
}

// settle is the operator: it resolves what is parked from the provider's record, until nothing is open.
func (r *torture) settle() {
	retried := map[string]bool{}
	for deadline := time.Now().Add(patience * 2 / 3); ; time.Sleep(50 * time.Millisecond) {
		open := r.list("/v1/effects", "&state=open", "effects")
		if len(open) == 0 {
			return
		}
		if time.Now().After(deadline) {
			r.report("%d effects never finished, such as %v", len(open), open[0])
			return
		}
		booked := r.bookedFor()
		for _, e := range open {
			if e.at("state") != "reconcile_required" {
				continue
			}
			b, received := booked[e.at("id")]
			switch code := e.at("code"); {
			case retried[e.at("id")] && received && b.receipt == "": // a refusal does not settle the earlier attempt
			case code != "attempt.interrupted" && code != "attempt.lease_lost":
				r.report("%s parked as %s, which no kill explains", e.at("id"), code)
			case received:
				r.counts[parkedAndTaken]++
				fallthrough
			default:
				r.counts[parkedByKills]++
			}
			resolution := fields{"outcome": "failed"}
			if b.receipt != "" {
				resolution = fields{"outcome": "succeeded", "result": fields{"receipt": b.receipt}}
			} else if !received && r.counts[parkedByKills]%2 == 0 {
				resolution, retried[e.at("id")] = fields{"outcome": "retry"}, true
			}
			r.ask("POST", "/v1/reconcile/"+e.at("attempt_id")+"/resolve", resolution)
		}
	}
}

// audit compares the store with what the callers were told and what the provider saw.
func (r *torture) audit() {
	effects := r.list("/v1/effects", "", "effects")
	r.auditRequests(effects)
	r.auditOutcomes(effects)
	r.auditOrders()
	if replay := r.start("replay"); replay.status() != fine {
		r.report("the logs do not replay: %.2000s", replay.output())
	}
}

func (r *torture) auditRequests(effects []fields) {
	attempts := map[string]int{}
	for _, e := range effects {
		attempts[e.at("id")], _ = strconv.Atoi(e.at("attempts")) // none is 0
	}
	for path, b := range r.books {
		ids := slices.Collect(maps.Keys(b.effects))
		if len(ids) != 1 || b.requests > attempts[ids[0]] {
			r.report("%s was received %d times from %q, with %d attempts on record", path, b.requests, ids, attempts[ids[0]])
		}
		if unsafeToRepeat(path) {
			if r.counts[unsafeWrites] += b.requests; b.requests > 1 {
				r.report("%s is unsafe to repeat, and was received %d times", path, b.requests)
			}
			continue
		}
		if r.counts[safeRepeats] += b.requests - 1; strings.HasPrefix(path, "/look/") {
			r.counts[readsSent] += b.requests
		} else if r.counts[keyedWrites] += b.requests; len(b.keys) != 1 || b.keys[""] {
			r.report("%s came under the keys %v", path, b.keys)
		}
	}
}

// auditOutcomes requires that a request succeeded if, and only if, the provider carried it out.
func (r *torture) auditOutcomes(effects []fields) {
	booked := r.bookedFor()
	for _, e := range effects {
		b, received := booked[e.at("id")]
		local := slices.Contains([]string{"intent.wait", "tool.timer.schedule", "tool.workflow.start", "tool.workflow.report"}, e.at("intent"))
		want := "failed"
		if local || b.receipt != "" {
			want = "succeeded"
		}
		if e.at("state") != want || want == "failed" && !received && e.at("code") != "reconcile.failed" {
			r.report("the provider's record is %+v, and the effect is %v", b, e)
		}
	}
}

func (r *torture) auditOrders() {
	// Each map goes from an order to what its rows or its run hold.
	heads, timers, receipts := map[string][]string{}, map[string][]string{}, map[string][]string{}
	runs, read := map[string]fields{}, map[string]bool{}
	for _, run := range r.list("/v1/runs", "", "runs") {
		runs[run.at("lineage")] = run
	}
	for _, o := range r.orders {
		if o.head == 0 || read[o.lineage] {
			continue
		}
		read[o.lineage] = true
		for relation, into := range map[string]map[string][]string{"ordered": heads, "waited": timers, "paid": receipts} {
			for _, row := range r.list("/v1/lineages/"+o.lineage+"/facts/"+relation, "", "rows") {
				into[row.at("name")] = append(into[row.at("name")], row.at("head")+row.at("receipt"))
			}
		}
	}
	for _, o := range r.orders {
		if o.head == 0 {
			r.counts[runsFinished]++
			if runs[o.lineage].at("state") != "succeeded" {
				r.report("the run %s was acknowledged, and is %v", o.lineage, runs[o.lineage])
			}
			receipts[o.name] = []string{runs[o.lineage].at("output")}
		} else if !slices.Equal(heads[o.name], []string{strconv.Itoa(o.head)}) || len(timers[o.name]) != 1 {
			r.report("%s was acknowledged at head %d, is at %q, and its timer fired at %q", o.name, o.head, heads[o.name], timers[o.name])
		}
		var paid string
		if b := r.books["/pay/"+o.name]; b != nil {
			paid = b.receipt
		}
		if strings.Join(receipts[o.name], " ") != paid {
			r.report("%s has the receipts %q, and the provider gave %q", o.name, receipts[o.name], paid)
		}
		looked, notified := r.books["/look/"+o.name], r.books["/notify/"+o.name]
		if looked == nil || r.books["/book/"+o.name] == nil {
			r.report("%s was acknowledged, and the provider was not asked about it", o.name)
		} else if notified != nil && looked.first != notified.first && looked.first.killed {
			r.counts[ordersAcrossKills]++
		}
	}
}
