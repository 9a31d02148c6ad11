package queue

import (
	"maps"
	"slices"
	"time"
)

// ages counts a queue's items by the second of their admission, so that the oldest is found without visiting them.
type ages map[int64]int

func (a *ages) add(order int64, by int) {
	if *a == nil {
		*a = ages{}
	}
	second := order / int64(time.Second)
	if count := (*a)[second] + by; count > 0 {
		(*a)[second] = count
	} else {
		delete(*a, second)
	}
}

// Oldest returns, for each queue that has items, the second in which the first was admitted. It takes Order for Unix ns.
func (s *Scheduler) Oldest() map[string]time.Time {
	oldest := map[string]time.Time{}
	for name, q := range s.queues {
		if len(q.ages) > 0 {
			oldest[name] = time.Unix(slices.Min(slices.Collect(maps.Keys(q.ages))), 0)
		}
	}
	return oldest
}
