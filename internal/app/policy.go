package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const codeConflict = "manifest.key.conflict"

// readPolicies reads an entry's retry and work_queue. The default queue is its resource's.
func (l *loader) readPolicies(entry *manifest.Key, resource string, intent *Intent) {
	readRetry(entry.Get("retry"), intent.Retry)
	l.joinQueue(entry.Get("work_queue"), resource, intent)
}

// readRetry changes p, which has the defaults. A default gives way to what the table sets.
func readRetry(table *manifest.Key, p *effect.RetryPolicy) {
	p.Fixed = table.Get("backoff").Choice("exponential", "fixed") == "fixed"
	p.Jitter = table.Get("jitter").Bool(p.Jitter)
	p.Reconcile = table.Get("on_exhausted").Choice("failed", "reconcile") == "reconcile"

	maxDelay := table.Get("max_delay")
	first, longest := table.Get("initial_delay").Duration(0), maxDelay.Duration(0)
	p.MaxDelay = cmp.Or(longest, max(p.MaxDelay, first))
	p.InitialDelay = cmp.Or(first, min(p.InitialDelay, p.MaxDelay))
	if p.InitialDelay > p.MaxDelay {
		maxDelay.Errorf(codeConflict, "this is less than initial_delay")
	}

	if p.MaxElapsed = table.Get("max_elapsed").Duration(0); p.MaxElapsed > 0 {
		p.MaxAttempts = 0
	}
	p.MaxAttempts = table.Get("max_attempts").Count(p.MaxAttempts)
}

func (l *loader) readQueues(root *manifest.Key) {
	l.Queues, l.queueKeys = map[string]*effect.QueuePolicy{}, map[string]*manifest.Key{}
	for _, entry := range root.Get("work_queues").Entries() {
		if entry.Name == "" {
			entry.Invalid("a queue needs a name")
		}
		l.Queues[entry.Name], l.queueKeys[entry.Name] = readQueue(entry), entry
	}
}

func readQueue(entry *manifest.Key) *effect.QueuePolicy {
	q := effect.DefaultQueue(entry.Name)
	perPartition, priority, rate, burst := entry.Get("partition_concurrency"), entry.Get("priority_by"), entry.Get("rate"), entry.Get("burst")
	q.Concurrency = entry.Get("concurrency").Count(q.Concurrency)
	q.PartitionBy = entry.Get("partition_by").Words()
	q.PartitionConcurrency = perPartition.Count(0)
	q.FIFO = entry.Get("ordering").Choice("none", "fifo") == "fifo"
	q.PriorityBy = priority.Word("")
	q.Lease = entry.Get("lease").Duration(q.Lease)
	q.Rate = readRate(rate)
	q.Burst = burst.Count(q.Burst)
	q.MaxQueued = entry.Get("max_queued").Count(q.MaxQueued)
	q.Backpressure = entry.Get("on_saturation").Choice("wait", "backpressure") == "backpressure"
	if q.Burst > 1 && !rate.Set() {
		burst.Errorf(codeConflict, "a burst needs a rate")
	}
	if q.FIFO {
		if q.PriorityBy != "" {
			priority.Errorf(codeConflict, `ordering = "fifo" starts items in the order of their admission, so there is no priority`)
		}
		if q.PartitionConcurrency > 1 {
			perPartition.Errorf(codeConflict, `ordering = "fifo" runs one item of a partition at a time`)
		}
		q.PartitionConcurrency = 1
	}
	return &q
}

func readRate(key *manifest.Key) effect.Rate {
	return manifest.Parsed(key, effect.Rate{}, "100/s", effect.ParseRate)
}

// joinQueue puts an intent in the queue that key names, or else in its resource's.
func (l *loader) joinQueue(key *manifest.Key, resource string, intent *Intent) {
	name := key.Word(resource)
	entry, declared := l.queueKeys[name]
	if !declared && name != resource {
		key.Errorf("binding.queue.unknown", "no queue %q", name).
			WithHint("declare it as [work_queues.%s] in %s", name, manifestFile).Suggest(name, slices.Collect(maps.Keys(l.queueKeys)))
		return
	}
	if l.Queues[name] == nil {
		l.Queues[name] = new(effect.DefaultQueue(name))
	}
	if intent.Queue = l.Queues[name]; !declared || intent.Relation == nil {
		return
	}
	columns := intent.Relation.Columns
	entry.Get("partition_by").Columns(intent.Name, columns) // reports any that the intent lacks
	if by := intent.Queue.PriorityBy; by != "" {
		priority := entry.Get("priority_by")
		if c := priority.Column(by, intent.Name, columns); c >= 0 && columns[c].Type != value.TypeInt {
			priority.Invalid("a priority is an int, and the column %q of %s is %s", by, intent.Name, columns[c].Type)
		}
	}
}

func (l *loader) readQuotas(root *manifest.Key) {
	l.Quotas = map[string]effect.Quota{}
	for _, tenant := range root.Get("tenants").Entries() {
		if tenant.Name != "*" && (tenant.Name == "" || strings.ContainsAny(tenant.Name, ":*")) {
			tenant.Invalid(`a tenant is a lineage's name up to the first ":", or "*" for each other tenant`)
		}
		egress := tenant.Get("http_egress")
		if !egress.Set() {
			continue
		}
		q := effect.Quota{Rate: readRate(egress.Need("rate")), Burst: 1, Deny: egress.Get("on_exceeded").Choice("pace", "deny") == "deny"}
		if q.Deny {
			q.Burst = q.Rate.Count // or two requests close together would be refused, far below the rate
		}
		q.Burst = egress.Get("burst").Count(q.Burst)
		l.Quotas[tenant.Name] = q
	}
}
