package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

// Committer writes for many lineages at once: whatever arrives while one commit is on its way
// to disk goes into the next, as one frame per lineage.
//
// It has no goroutine. The first to wait for a batch writes it, so a lone caller wakes nobody.
type Committer struct {
	store Store

	mu sync.Mutex
	// next is the batch that is still open, or nil if nothing waits.
	next *batch
	// appends counts the calls that have added to it.
	appends int
	// writing is closed at the end of the commit in progress, and nil if there is none.
	writing <-chan struct{}
	// spare has the buffers of frames that have been written, for new drafts to fill.
	spare [][]byte

	regroup regroup

	// writes is reused by each commit.
	writes []Write
}

// What is kept for reuse is bounded by these.
const (
	maxSpares    = 512
	maxSpareSize = 8 << 10
)

type batch struct {
	drafts []*Draft
	done   chan struct{}
	// ahead is the end of the commit during which it was opened, or nil.
	ahead <-chan struct{}
	// led is true once someone has undertaken to write it, and trailed once someone will if no other does.
	led, trailed atomic.Bool
	// callers counts the calls of Wait.
	callers atomic.Int32
}

// Draft is a frame that is on its way to the store.
type Draft struct {
	log    *Log
	batch  *batch
	data   []byte
	chunks []Chunk
	last   uint64
	status Status
	// refused is why the frame must not be written, and err why it was not.
	refused, err error
}

// Wait returns once the frame, and all before it in its lineage, is on disk. After an error it
// may or may not be, and the Log is broken. A nil Draft has nothing to wait for.
func (d *Draft) Wait() error {
	if d == nil {
		return nil
	}
	d.batch.callers.Add(1)
	return d.land()
}

func (d *Draft) land() error {
	if !d.batch.led.Swap(true) {
		d.log.committer.lead(d.batch)
	}
	<-d.batch.done
	return d.err
}

// Trail is Wait for a caller in no hurry. While commits follow each other closely, its frame may be
// kept back a little for one that is wanted, which then does not queue behind its sync.
func (d *Draft) Trail() error {
	if d == nil {
		return nil
	}
	if b := d.batch; b.ahead != nil && !b.led.Load() {
		if b.trailed.Swap(true) {
			<-b.done
		} else if <-b.ahead; !b.led.Load() {
			waitFor(b.done, longestTrail)
		}
	}
	return d.land()
}

// Log is the writing end of one lineage. There must be only one in use for each.
type Log struct {
	committer *Committer
	name      string

	// Guarded by the committer's mutex.
	tip    Tip
	latest *Draft
	broken error
}

// NewCommitter returns a committer. An embedded store syncs in this process.
func NewCommitter(store Store, embedded bool) *Committer {
	return &Committer{store: store, regroup: regroup{embedded: embedded, back: make(chan struct{}, 1)}}
}

// Log returns the writing end of a lineage that ends at s.Tip.
func (c *Committer) Log(s Summary) *Log { return &Log{committer: c, name: s.Name, tip: s.Tip} }

// Append adds encoded records, which end at head last, and the chunks that they refer to. It keeps
// no hold of data. They are written once someone waits for them.
func (l *Log) Append(data []byte, last uint64, status Status, chunks ...Chunk) *Draft {
	return l.add(data, last, status, chunks, nil)
}

func (l *Log) add(data []byte, last uint64, status Status, chunks []Chunk, refused error) *Draft {
	c := l.committer
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &batch{done: make(chan struct{}), ahead: c.writing}
	}
	if l.latest == nil || l.latest.batch != c.next {
		l.latest = &Draft{log: l, batch: c.next}
		c.next.drafts = append(c.next.drafts, l.latest)
		if last := len(c.spare) - 1; last >= 0 {
			l.latest.data, c.spare = c.spare[last], c.spare[:last]
		}
	}
	c.appends++
	c.regroup.arrive()
	d := l.latest
	d.data, d.last, d.status = append(d.data, data...), last, status
	d.chunks, d.refused = append(d.chunks, chunks...), cmp.Or(d.refused, refused)
	return d
}

// Refuse stands for an Append whose records could not be encoded: it fails as a write does.
func (l *Log) Refuse(cause error) *Draft { return l.add(nil, 0, Status{}, nil, cause) }

// Latest returns the draft of the last Append. Waiting for it makes all that was appended visible.
func (l *Log) Latest() *Draft {
	l.committer.mu.Lock()
	defer l.committer.mu.Unlock()
	return l.latest
}

// Broken reports whether a write has failed. Nothing more lands through a broken Log: its owner
// must drop what it knows of the lineage and read it again.
func (l *Log) Broken() bool {
	l.committer.mu.Lock()
	defer l.committer.mu.Unlock()
	return l.broken != nil
}

func (c *Committer) lead(b *batch) {
	defer func() {
		// A caller that recovered, as an HTTP server does, would leave every other waiting for ever.
		if p := recover(); p != nil {
			go panic(fmt.Sprintf("%v\n\n%s", p, debug.Stack()))
			select {}
		}
	}()
	if b.ahead != nil {
		<-b.ahead
	}
	c.regroup.wait()
	c.mu.Lock()
	appends := c.appends
	c.next, c.appends, c.writing = nil, 0, b.done
	c.mu.Unlock()
	began := time.Now()
	c.commit(b.drafts)
	c.mu.Lock()
	callers := b.callers.Load()
	if c.next != nil {
		callers += c.next.callers.Load()
	}
	c.regroup.expect(appends, c.appends, callers > 1, time.Since(began))
	c.writing = nil
	c.mu.Unlock()
	b.drafts = nil // a Log keeps its latest draft, which must not keep the others
	close(b.done)
}

// commit is the only writer of a Log's tip and broken, so it reads them without the lock.
func (c *Committer) commit(drafts []*Draft) {
	c.writes = slices.Grow(c.writes[:0], len(drafts))
	defer clear(c.writes[:len(drafts)])
	writes := c.writes
	for _, d := range drafts {
		l := d.log
		if d.err = cmp.Or(l.broken, d.refused); len(d.data) > MaxData {
			d.err = diag.New("store.write.too_large", "lineage %q: one commit may add at most %d MiB", l.name, MaxData>>20).
				WithClass(diag.TooLarge).WithHint("append in smaller batches")
		}
		if d.err == nil {
			writes = append(writes, Write{Lineage: l.name, Prev: l.tip, Frame: Seal(l.name, l.tip, d.last, d.data), Status: d.status, Chunks: d.chunks})
		}
	}
	writes, conflict, err := c.write(writes)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range drafts {
		switch {
		case d.err != nil:
		case len(writes) == 0 || writes[0].Lineage != d.log.name:
			d.err = conflict
		default:
			d.err, d.log.tip, writes = err, writes[0].Frame.Tip(), writes[1:]
		}
		d.log.broken = d.err
		if cap(d.data) <= maxSpareSize && len(c.spare) < maxSpares {
			c.spare = append(c.spare, d.data[:0])
		}
		d.data, d.chunks = nil, nil
	}
}

// write leaves out the lineages that are in conflict, so that they fail alone. It returns the rest.
func (c *Committer) write(writes []Write) (rest []Write, conflict, err error) {
	for len(writes) > 0 {
		err = c.store.Append(context.Background(), writes)
		lost, ok := errors.AsType[*ConflictError](err)
		if !ok {
			return writes, conflict, err
		}
		conflict = lost
		writes = slices.DeleteFunc(writes, func(w Write) bool { return slices.Contains(lost.Lineages, w.Lineage) })
	}
	return nil, conflict, nil
}
