//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

// placedOrder is one that its caller was told is on disk.
type placedOrder struct {
	name, lineage string
	// head is 0 for a workflow's run.
	head int
}

// load starts a caller for each of some tenants, so that one whose owner is dead holds up no other.
// Stopping lets each finish the order that it is placing.
func (r *torture) load() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var callers sync.WaitGroup
	for tenant := range 18 {
		random := rand.New(rand.NewPCG(r.seed, uint64(1000+tenant)))
		callers.Go(func() {
			for n := 0; ctx.Err() == nil && !r.t.Failed(); n++ {
				name, lineage := fmt.Sprintf("order-%d-%d", tenant, n), fmt.Sprintf("tenant%d:%d", tenant, n/50)
				o := []func(name, lineage string) placedOrder{r.appendOrder, r.deliverOrder, r.runOrder}[(tenant+n)%3](name, lineage)
				r.locked(func() { r.orders = append(r.orders, o) })
				time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
			}
		})
	}
	return func() { cancel(); callers.Wait() }
}

func (r *torture) appendOrder(name, lineage string) placedOrder {
	body := fields{"id": name, "kind": "order", "payload": fields{"name": name}}
	return placedOrder{name, lineage, r.insist("/v1/lineages/"+lineage+"/observations", "", body)}
}

func (r *torture) deliverOrder(name, lineage string) placedOrder {
	lineage = strings.Replace(lineage, ":", "-", 1)
	return placedOrder{name, "hooks-" + lineage, r.insist("/hooks/orders", name, fields{"name": name, "lineage": lineage})}
}

func (r *torture) runOrder(name, lineage string) placedOrder {
	run := lineage + "-" + name
	r.insist("/v1/workflows/checkout/start", "", fields{"lineage": run, "input": fields{"name": name}})
	r.insist("/v1/runs/"+run+"/signal", "", fields{"name": "packed", "id": name, "payload": fields{}})
	return placedOrder{name: name, lineage: run}
}

// insist posts until it is acknowledged, and returns the head that the answer names. A caller that
// is refused gives up, and that is a finding.
func (r *torture) insist(path, key string, body fields) (head int) {
	var answer struct{ Head int }
	for deadline := time.Now().Add(2 * patience); !r.t.Failed(); time.Sleep(10 * time.Millisecond) {
		status, text := r.request("POST", path, key, body)
		switch {
		case status/100 == 2 && json.Unmarshal(text, &answer) == nil:
			r.locked(func() { r.counts[observationsAcknowledged]++ })
			return answer.Head
		case status/100 == 4 && status != http.StatusUnauthorized, time.Now().After(deadline):
			r.report("POST %s was answered with %d: %s", path, status, text)
			return 0
		case status != nobodyServes:
			r.locked(func() { r.counts[callsRepeated]++ })
		}
	}
	return 0
}

// The statuses of a request that got no answer.
const (
	nobodyServes = -1
	cutShort     = 0
)

// request calls any node, once.
func (r *torture) request(method, path, key string, body fields) (status int, answer []byte) {
	var url string
	if r.locked(func() { url = r.serving[rand.IntN(r.nodes)] }); url == "" {
		return nobodyServes, nil
	}
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // it holds only text and maps
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, url+path, strings.NewReader(string(text)))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer "+r.secret)
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		answer, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return cutShort, []byte(err.Error())
	}
	return response.StatusCode, answer
}

// booking is the provider's own record of one path, /VERB/ORDER.
type booking struct {
	requests int
	// effects and keys have the different values of those headers.
	effects, keys map[string]bool
	// receipt is empty unless the provider did what was asked.
	receipt string
	// first is the process that asked first.
	first *life
}

func unsafeToRepeat(path string) bool {
	return strings.HasPrefix(path, "/pay/") || strings.HasPrefix(path, "/notify/")
}

// provide declines one unsafe write in ten, and takes up to 60 ms to answer.
func (r *torture) provide(w http.ResponseWriter, got request) {
	path := got.URL.Path
	luck := crc32.ChecksumIEEE(fmt.Append(nil, r.seed, path))
	var from *life
	var receipt string
	r.locked(func() {
		from = r.lives[strings.TrimPrefix(got.Header.Get("Authorization"), "Bearer ")]
		from.open++
		if from.requests++; from.requests == 1 {
			close(from.working)
		}
		b := r.books[path]
		if b == nil {
			b = &booking{effects: map[string]bool{}, keys: map[string]bool{}, first: from}
			if r.books[path] = b; !unsafeToRepeat(path) || luck%10 != 0 {
				b.receipt = fmt.Sprint("receipt-", len(r.books))
			}
		}
		b.requests++
		b.effects[got.Header.Get("Effect")], b.keys[got.Header.Get("Idempotency-Key")] = true, true
		receipt = b.receipt
	})
	defer r.locked(func() { from.open-- })
	if fromRules := !got.Close; fromRules && strings.HasPrefix(path, "/pay/") && from.doomed.Load() {
		r.kill(from)
		return
	}
	time.Sleep(time.Duration(luck/10%60) * time.Millisecond)
	if receipt == "" {
		w.WriteHeader(http.StatusPaymentRequired)
	}
	fmt.Fprintf(w, `{"receipt": %q}`, receipt)
}
