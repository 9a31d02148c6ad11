package journal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

// Committer writes for many lineages at once: whatever arrives while one commit is on its way
// to disk goes into the next, as one frame per lineage.
type Committer struct {
	store Store

	mu sync.Mutex
	// next is the batch that is still open, or nil if nothing waits.
	next *batch
	// appends counts the calls that have added to it.
	appends int
	// opened gets each batch that is opened. There is one open at a time.
	opened chan *batch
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
	// wanted is closed once someone waits for it in earnest.
	wanted chan struct{}
	want   sync.Once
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
	if d != nil {
		d.batch.want.Do(func() { close(d.batch.wanted) })
	}
	return d.Trail()
}

// Trail is Wait for a caller in no hurry. While commits follow each other closely, its frame may be
// kept back a little for one that is wanted, which then does not queue behind its sync.
func (d *Draft) Trail() error {
	if d == nil {
		return nil
	}
	<-d.batch.done
	return d.err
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

// NewCommitter returns a committer, which runs until Close. An embedded store syncs in this process.
func NewCommitter(store Store, embedded bool) *Committer {
	c := &Committer{store: store, opened: make(chan *batch, 1), regroup: regroup{embedded: embedded, back: make(chan struct{}, 1)}}
	go c.run()
	return c
}

// Close ends the committer. Nothing may be appended from then on.
func (c *Committer) Close() { close(c.opened) }

// Log returns the writing end of a lineage that ends at s.Tip.
func (c *Committer) Log(s Summary) *Log { return &Log{committer: c, name: s.Name, tip: s.Tip} }

// Append adds encoded records, which end at head last, and the chunks that they refer to. It keeps
// no hold of data.
func (l *Log) Append(data []byte, last uint64, status Status, chunks ...Chunk) *Draft {
	return l.add(data, last, status, chunks, nil)
}

func (l *Log) add(data []byte, last uint64, status Status, chunks []Chunk, refused error) *Draft {
	c := l.committer
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &batch{done: make(chan struct{}), wanted: make(chan struct{})}
		c.opened <- c.next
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

func (c *Committer) run() {
	for b := range c.opened {
		c.regroup.wait(b.wanted)
		c.mu.Lock()
		appends := c.appends
		c.next, c.appends = nil, 0
		c.mu.Unlock()
		began := time.Now()
		c.commit(b.drafts)
		c.mu.Lock()
		c.regroup.expect(appends, c.appends, time.Since(began))
		c.mu.Unlock()
		b.drafts = nil // a Log keeps its latest draft, which must not keep the others
		close(b.done)
	}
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
