//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const shortLease = "2s"

func TestAKilledNodeIsReplacedWithinTenSecondsAndOnlyItsAttemptsPark(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	f.launch()
	victim, attempts := f.victim()
	began := time.Now()
	f.nodes[victim].signal(syscall.SIGKILL).exits(killed)
	f.resume()

	var name string
	f.until("an order taken for the dead node's tenant", func() bool {
		var status int
		name, status = f.order(t.Context(), f.nodes[(victim+1)%3], attempts[0].at("lineage"))
		return status == http.StatusOK
	})
	f.until("that order paid", func() (paid bool) {
		f.locked(func() { paid = f.paid[name] > 0 })
		return paid
	})
	if took := time.Since(began); took > 10*time.Second {
		t.Errorf("failover took %v", took)
	} else {
		t.Logf("failover took %v", took)
	}
	f.awaitSpread(2)
	f.conclude(attempts...)
	f.awaitGauge("tarski_effects_reconcile_required", len(attempts), f.nodes[(victim+1)%3], f.nodes[(victim+2)%3])
	consoleShows(t, f.nodes[(victim+1)%3], attempts)
}

// awaitTakeover waits until the others have parked a silent node's attempts, and gone on with its work.
func (f *fleet) awaitTakeover(attempts []fields) {
	f.t.Helper()
	f.awaitSpread(2)
	f.until("the attempts parked", func() bool { return len(f.parked("id")) >= len(attempts) })
	same(f.t, f.parked("id"), pick(attempts, "id")...)
	same(f.t, slices.Compact(f.parked("code")), "attempt.lease_lost")
	f.awaitMorePaid(backlog)
}

func TestAThawedNodeStartsNothingOfItsOldWorkAndItsLateReceiptsCount(t *testing.T) {
	t.Parallel()
	f := newFleet(t, shortLease)
	f.launch()
	victim, attempts := f.victim()
	f.nodes[victim].signal(syscall.SIGSTOP)
	answer := f.keepOpen(attempts)
	f.resume()
	f.awaitTakeover(attempts)
	f.stall() // the others fill the slots that the frozen node's requests leave, and no more
	if others := f.rows("effects", "list", "--state", "in_flight"); len(others)+len(attempts) != concurrency {
		t.Errorf("%d are in flight beside the frozen node's %d", len(others), len(attempts))
	}
	f.resume()
	answer()
	// The operator is wrong: the provider did pay.
	f.run(fine, "reconcile", "resolve", attempts[0].at("attempt_id"), "--outcome", "failed")

	f.nodes[victim].signal(syscall.SIGCONT)
	f.awaitSpread(3)
	f.until("the late receipt against the resolution", func() bool {
		return slices.Equal(pick(f.rows("effects", "list", "--state", "failed"), "id conflict"), []string{attempts[0].at("id") + " true"})
	})
	f.stall() // those slots are back
	f.resume()
	f.settled = attempts[0].at("identity.name")
	f.conclude()
}

func TestANodeCutOffFromTheDatabaseRefusesWorkAndKeepsItsReceipts(t *testing.T) {
	t.Parallel()
	f := newFleet(t, shortLease)
	var paths []*pgtest.Proxy
	for range f.nodes {
		paths = append(paths, pgtest.NewProxy(t, f.database))
	}
	f.launch(paths[0].URL, paths[1].URL, paths[2].URL)
	victim, attempts := f.victim()
	paths[victim].Silence()
	f.resume()
	f.awaitTakeover(attempts)
	s, lineage := f.nodes[victim], attempts[0].at("lineage")
	s.call(http.StatusServiceUnavailable, "GET", "/healthz", "")
	s.call(http.StatusServiceUnavailable, "GET", "/v1/lineages/"+lineage+"/facts/ordered", "")
	if _, status := f.order(t.Context(), s, lineage); status != http.StatusServiceUnavailable {
		t.Errorf("an order was answered with %d", status)
	}

	paths[victim].Resume()
	f.awaitSpread(3)
	f.until("the receipts recorded", func() bool { return len(f.parked("id")) == 0 })
	f.conclude()
}

// It is not parallel, since every test's database is on the server that it crashes.
func TestNodesResumeByThemselvesAfterTheDatabaseCrashesOrIsLostToAll(t *testing.T) {
	f := newFleet(t, shortLease)
	path := pgtest.NewProxy(t, f.database)
	f.launch(path.URL, path.URL, path.URL)
	members := pick(f.rows("cluster", "status"), "node")
	pgtest.Restart(t)
	f.awaitMorePaid(backlog)

	f.stall()
	path.Silence()
	f.resume()
	for _, s := range f.nodes {
		f.until("a lease run out", func() bool { return s.try(t.Context(), "GET", "/healthz", "") == http.StatusServiceUnavailable })
	}
	time.Sleep(time.Second) // the outage lasts well beyond every lease
	path.Resume()
	f.awaitMorePaid(backlog)
	same(t, pick(f.rows("cluster", "status"), "node"), members...)
	f.conclude()
}

func TestARollingDeployParksNothingAndNoLineageGoesBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, shortLease)
	f.launch()
	f.write("ontology/more.dh", "relation known(name: text)\nrule known(name) :- ordered(name).\n")
	for i, s := range f.nodes {
		s.signal(syscall.SIGTERM).exits(fine)
		f.awaitMorePaid(20)
		f.admit(i, f.start("serve", "--listen", "127.0.0.1:0"))
		f.awaitSpread(3)
		if states := pick(f.rows("cluster", "status"), "state"); strings.Count(fmt.Sprint(states), "outdated") != 2-i {
			t.Errorf("with %d replaced, the nodes are %q", i+1, states)
		}
	}
	f.conclude()
	for _, name := range pick(f.rows("lineage", "list"), "name") {
		log := f.nodes[0].call(http.StatusOK, "GET", "/v1/lineages/"+name+"/log", "")
		if strings.Count(log, `"runtime.activated"`) > 2 || strings.Contains(log, "attempt.lease_lost") {
			t.Errorf("%s went back to the old app, or lost an attempt:\n%s", name, log)
		} else if !strings.Contains(log, `"runtime.activated"`) {
			t.Fatalf("%s shows no activation:\n%s", name, log)
		}
	}
}

// crashed returns an app whose only server, which had the given lease, has just been killed with an order in flight.
func crashed(t *testing.T, lease string) *app {
	p := newProvider(t, hang)
	a := newApp(t, "orders", p)
	a.env = append(a.env, "TARSKI_STORE="+pgtest.URL(t), "TARSKI_TOKEN="+fleetToken, "TARSKI_LEASE="+lease)
	s := a.start("serve", "--listen", "127.0.0.1:0")
	s.await(loopbackURL)
	a.append(observation("order", fields{"name": "first"}))
	p.await(1)
	if said := a.run(fine, "reconcile", "inspect").output(); strings.Contains(said, "silent") {
		t.Errorf("of a server that is well: %s", said)
	}
	s.signal(syscall.SIGKILL).exits(killed)
	return a
}

func TestReconcileTellsOfAttemptsOnANodeThatHasJustDied(t *testing.T) {
	t.Parallel()
	crashed(t, "20s").run(fine, "reconcile", "inspect").says("cluster.node.silent", "1 attempt in flight")
}

func TestACommandWaitsOutACrashedServersLeaseThoughItsOwnIsShorter(t *testing.T) {
	t.Parallel()
	a := crashed(t, "6s")
	a.env = append(a.env, "TARSKI_LEASE="+shortLease)
	a.append(observation("order", fields{"name": "second"}))
	same(t, a.facts("ordered", "name"), "first", "second")
}

func TestAMovedStoreKeepsItsRatesAndQuotasAfterACleanStopOrACrash(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]string{"rate": `rate = "1/h"`, "quota": "[tenants.\"*\".http_egress]\nrate = \"1/h\"\non_exceeded = \"pace\""} {
		for _, stop := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(name+" "+stop.String(), func(t *testing.T) {
				p, url := newProvider(t, accept), pgtest.URL(t)
				a := newApp(t, "orders", p)
				a.editManifest("rate = \"100/s\"\nburst = 6", limit)
				s := a.serve()
				a.append(observation("order", fields{"name": "first"}), observation("order", fields{"name": "second"}))
				a.awaitSucceeded(1)
				s.signal(stop).status()
				a.run(fine, "store", "move", url)
				a.run(fine, "run", "--wait", "1s", "--store", url)
				if paths := p.paths(); len(paths) != 1 {
					t.Errorf("within the hour: %q", paths)
				}
			})
		}
	}
}
