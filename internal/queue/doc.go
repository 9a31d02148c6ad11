// Package queue decides which admitted attempt may start now. It owns concurrency, order, fairness,
// leases, rates, saturation and tenant quotas. It does no I/O, reads no clock, takes no lock and
// draws no random number: the same calls give the same directives.
//
// An item starts when its queue as a whole is within the item's own frozen limits. So where
// policies are mixed, the strictest items go only when the others leave room, or once a Control
// gives them all one capacity.
//
// scheduler.go has the calls, and item.go what goes in and comes out. An item becomes an entry
// (entry.go), which is grouped by terms (queue.go) and by tenant and partition (partition.go), and
// waits in one line (line.go) at a time. dispatch.go chooses the next to start.
//
// What can hold one back has a file each: fifo.go, saturation.go, quota.go, lease.go, and in a
// cluster share.go and handover.go. Rates are in bucket.go, token.go and pacing.go. status.go,
// inspect.go and oldest.go only report.
package queue
