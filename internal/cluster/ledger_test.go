package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
	_ "github.com/tarski/tarski/internal/seededtest"
)

// sharer is a real scheduler and ledger, whose beats a test takes apart and interleaves.
type sharer struct {
	id        int64
	scheduler *queue.Scheduler
	ledger    ledger
	view      *view
	// written is true between the two halves of a beat.
	written bool
	running []string
}

type simulation struct {
	policy  effect.QueuePolicy
	sharers []*sharer
	stored  []note
	now     time.Time
	starts  []time.Time
	put     int
}

func newSimulation(nodes, concurrency, burst int) *simulation {
	m := &simulation{policy: effect.DefaultQueue("q"), now: time.Unix(1e9, 0)}
	m.policy.Concurrency, m.policy.Burst, m.policy.Lease = concurrency, burst, 0
	if burst > 0 {
		m.policy.Rate = effect.Rate{Count: 10, Per: time.Second}
	}
	for i := range nodes {
		s := &sharer{id: int64(i + 1), scheduler: queue.New(nil)}
		s.scheduler.Share(func(string) bool { return false }, m.now)
		m.sharers, m.stored = append(m.sharers, s), append(m.stored, note{Session: i + 1})
	}
	for _, s := range m.sharers {
		s.view = m.read(s)
	}
	return m
}

func (m *simulation) read(s *sharer) *view {
	v := &view{self: s.id}
	for i, n := range m.stored {
		v.members = append(v.members, &member{Member: journal.Member{ID: int64(i + 1)}, note: n})
	}
	return v
}

func (m *simulation) halfBeat(s *sharer) {
	uses := func() map[string]queue.Use {
		return s.scheduler.Uses(map[string]*effect.QueuePolicy{"q": &m.policy}, m.now)
	}
	if s.written = !s.written; s.written {
		s.scheduler.SetShare("q", s.ledger.offer(s.view, uses())["q"], m.now)
		m.stored[s.id-1].Stakes, m.stored[s.id-1].Turn = s.ledger.stakes(uses()), int(m.now.Unix())
		return
	}
	s.view = m.read(s)
	shares, _ := s.ledger.confirm(s.view)
	s.scheduler.SetShare("q", shares["q"], m.now)
}

func (m *simulation) add(s *sharer, count int) {
	for range count {
		m.put++
		s.scheduler.Put(queue.Item{Effect: fmt.Sprint(m.put), Policy: &m.policy, Order: int64(m.put)}, m.now)
	}
}

func (m *simulation) finish(s *sharer) {
	for _, id := range s.running {
		s.scheduler.Remove(id)
		s.scheduler.Release(id, m.now)
	}
	s.running = nil
}

func (m *simulation) dispatch(t *rapid.T) {
	running := 0
	for _, s := range m.sharers {
		for d, ok := s.scheduler.Next(m.now); ok; d, ok = s.scheduler.Next(m.now) {
			s.running, m.starts = append(s.running, d.Effect), append(m.starts, m.now)
		}
		running += len(s.running)
	}
	if running > m.policy.Concurrency {
		t.Fatalf("%d are running", running)
	}
	for i, at := range m.starts {
		if window := m.now.Sub(at); m.policy.Burst > 0 && len(m.starts)-i > m.policy.Burst+int(window/(100*time.Millisecond)) {
			t.Fatalf("%d started within %v", len(m.starts)-i, window)
		}
	}
}

func TestSharesNeverAddUpToMoreThanTheQueueAndStarveNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newSimulation(rapid.IntRange(1, 4).Draw(t, "nodes"), rapid.IntRange(1, 7).Draw(t, "concurrency"), rapid.IntRange(0, 5).Draw(t, "burst"))
		for range 300 {
			switch s := rapid.SampledFrom(m.sharers).Draw(t, "node"); rapid.IntRange(0, 7).Draw(t, "step") {
			case 0:
				m.add(s, rapid.IntRange(1, 6).Draw(t, "items"))
			case 1, 2:
				m.finish(s)
			case 3:
				m.now = m.now.Add(time.Duration(rapid.IntRange(1, 400).Draw(t, "ms")) * time.Millisecond)
			default:
				m.halfBeat(s)
			}
			m.dispatch(t)
		}

		// Each has more than could finish in the time, so none gets its turn only because another ran out.
		served := make([]bool, len(m.sharers))
		for _, s := range m.sharers {
			m.finish(s)
			m.add(s, 1000)
		}
		for range 100 {
			m.now = m.now.Add(100 * time.Millisecond)
			for i, s := range m.sharers {
				m.halfBeat(s)
				m.dispatch(t)
				served[i] = served[i] || len(s.running) > 0
				m.finish(s)
			}
		}
		if slices.Contains(served, false) {
			t.Fatalf("served in ten seconds: %v", served)
		}
	})
}

func TestAStraysSlotIsKeptUntilItTimesOutOrItsNodeIsBack(t *testing.T) {
	m := &Member{strays: strays{all: map[string]stray{}}}
	m.Reserve(Stray{Effect: "brief", Queue: "q", Session: 1, Left: time.Minute})
	m.Reserve(Stray{Effect: "long", Queue: "q", Session: 2, Left: time.Hour})
	now, back := time.Now(), &view{members: []*member{{note: note{Session: 2}}}}
	got := []int{m.strays.count(&view{}, now)["q"], m.strays.count(&view{}, now.Add(2*time.Minute))["q"], m.strays.count(back, now)["q"]}
	if !slices.Equal(got, []int{2, 1, 0}) {
		t.Errorf("kept at first, after a timeout, and after the return: %v", got)
	}
}

// beats has every sharer make a few whole beats.
func (m *simulation) beats() {
	for i := range 4 * len(m.sharers) {
		m.halfBeat(m.sharers[i%len(m.sharers)])
		m.halfBeat(m.sharers[i%len(m.sharers)])
	}
}

func TestBackpressureCountsTheItemsOfEveryNode(t *testing.T) {
	m := newSimulation(3, 1, 0)
	m.policy.MaxQueued, m.policy.Backpressure = 5, true
	full := func(want bool) {
		t.Helper()
		m.beats()
		for _, s := range m.sharers {
			if s.scheduler.Full("q") != want {
				t.Errorf("node %d: full is not %v", s.id, want)
			}
		}
	}
	m.add(m.sharers[0], 3)
	m.add(m.sharers[1], 1)
	full(false)
	m.add(m.sharers[1], 1)
	full(true)
	m.sharers[0].scheduler.Remove("1")
	full(false)
}

func TestMaxQueuedCountsTheItemsOfEveryNodeAndLeavesEachOnePlace(t *testing.T) {
	m := newSimulation(3, 1, 0)
	m.policy.MaxQueued = 5
	var queued []int
	for _, s := range m.sharers {
		s.scheduler.SetControl("q", queue.Control{Paused: true}, m.now)
		m.add(s, 3)
		for more := true; more; {
			_, more = s.scheduler.Next(m.now)
		}
		m.beats()
		queued = append(queued, s.scheduler.Queues(nil)[0].Queued)
	}
	if !slices.Equal(queued, []int{3, 2, 1}) {
		t.Errorf("queued: %v", queued)
	}
}
