package sim

import (
	"context"
	"iter"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// storeOf is the disk as one process reaches it, with all that can go wrong on the way.
type storeOf struct {
	journal.Store
	p *process
}

// errKilled is not a passing error, so that what is left of a dead process soon gives up.
var errKilled = journal.Corrupt("the process is dead")

func (s storeOf) reach() error {
	switch {
	case !s.p.step():
		return errKilled
	case time.Now().Before(s.p.cutOffUntil):
		s.p.touch(CutOff)
		return journal.Unavailable("the store cannot be reached")
	}
	return nil
}

// change makes a durable write, or fails before or after it. The process may crash on either side.
func (s storeOf) change(write func() error) error {
	p := s.p
	var stall time.Duration
	if !p.dead() && p.strikes(SlowCommit) {
		stall = 100*time.Millisecond + p.upTo(time.Second)
	}
	before := p.upTo(stall + 2*time.Millisecond)
	p.sleep(before)
	switch err := s.reach(); {
	case err != nil:
		return err
	case time.Now().Before(p.disk.fullUntil):
		p.inject(FullDisk)
		return journal.Full("the disk is full")
	case p.strikes(FailedCommit):
		return journal.Unavailable("the commit failed")
	}
	err := write()
	if stall > before {
		p.sleep(stall - before)
	}
	switch {
	case !p.step():
		return errKilled
	case err == nil && p.strikes(AmbiguousCommit):
		return journal.Unavailable("the commit failed")
	}
	return err
}

func query[T any](s storeOf, read func() (T, error)) (none T, err error) {
	if err := s.reach(); err != nil {
		return none, err
	}
	if s.p.strikes(FailedRead) {
		return none, journal.Unavailable("the read failed")
	}
	found, err := read()
	if s.p.chance(0.2) { // the answer is out of date by the time that it arrives
		s.p.sleep(s.p.upTo(3 * time.Millisecond))
	}
	return found, err
}

func (s storeOf) Append(_ context.Context, writes []journal.Write) error {
	s.p.linger()
	return s.change(func() error { return s.p.disk.commit(s.p, writes) })
}

func (s storeOf) Put(ctx context.Context, key string, value []byte) error {
	s.p.on.emitted.tell(emission{"a setting", value})
	return s.change(func() error { return s.Store.Put(ctx, key, value) })
}

func (s storeOf) PutChunks(ctx context.Context, chunks []journal.Chunk, entries ...journal.Entry) error {
	s.p.disk.chunks = append(s.p.disk.chunks, chunks...)
	return s.change(func() error { return s.Store.PutChunks(ctx, chunks, entries...) })
}

func (s storeOf) Delete(ctx context.Context, deletions []journal.Deletion) error {
	return s.change(func() error { return s.p.disk.delete(ctx, s.p, deletions) })
}

func (s storeOf) Remove(ctx context.Context, keys ...string) error {
	return s.change(func() error { return s.Store.Remove(ctx, keys...) })
}

func (s storeOf) Collect(ctx context.Context, mark func() (map[journal.Hash]bool, error)) (int, error) {
	if err := s.reach(); err != nil {
		return 0, err
	}
	return s.Store.Collect(ctx, mark)
}

func (s storeOf) Get(ctx context.Context, key string) ([]byte, error) {
	return query(s, func() ([]byte, error) { return s.Store.Get(ctx, key) })
}

func (s storeOf) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	return query(s, func() (journal.Summary, error) { return s.Store.Lineage(ctx, name) })
}

func (s storeOf) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	return query(s, func() ([]journal.Summary, error) { return s.Store.Lineages(ctx, q) })
}

func (s storeOf) Frames(ctx context.Context, of journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	frames, err := query(s, func() (iter.Seq2[journal.Frame, error], error) { return s.Store.Frames(ctx, of, after), nil })
	if err != nil {
		return func(yield func(journal.Frame, error) bool) { yield(journal.Frame{}, err) }
	}
	return frames
}

// Close leaves the disk open for the next process.
func (s storeOf) Close() error { return nil }
