package sqlite

import (
	"context"
	"database/sql"
	"hash/crc32"
	"sync"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// names has every name that is indexed or has a tombstone. It alone says that a name is new: a page
// that has lost a row passes every checksum, so finding none proves nothing. Only the writer changes
// it, after a commit, so the writer reads it without the mutex.
type names struct {
	// sum is that of the table of names, and damaged is whether the table failed it.
	sum     int64
	damaged bool

	mu  sync.RWMutex
	set *nameSet
	// doubt, if set, is why the set may lack some.
	doubt error
}

// mayBeUsed is false only if it is certain that a name is neither indexed nor deleted.
func (s *Store) mayBeUsed(name string) (bool, error) {
	hash := hashOf(name)
	s.names.mu.RLock()
	found, maybe := s.names.set.search(hash)
	found = found || s.names.doubt != nil
	s.names.mu.RUnlock()
	if found || maybe == nil {
		return found, nil
	}
	return s.searchBlocks(maybe, hash)
}

// searchBlocks reads the whole table of names in the place of a block that is damaged.
func (s *Store) searchBlocks(blocks []block, hash nameHash) (found bool, err error) {
	search := func(hashes []byte) { found = found || position(hashes, hash[:]) >= 0 }
	for _, b := range blocks {
		var intact bool
		err := each(s.readers.nameBlock, []any{b.id}, func(rows *sql.Rows) (bool, error) {
			var hashes sql.RawBytes
			err := scan(rows, &hashes)
			if intact = crc32.Checksum(hashes, castagnoli) == b.sum; intact {
				search(hashes)
			}
			return false, err
		})
		if err != nil || !intact {
			err = s.readNames(context.Background(), search)
			return found, err
		}
	}
	return found, nil
}

// lost returns the error for a name that may be used, and yet has no row.
func (n *names) lost(name string) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.doubt != nil {
		return journal.Corrupt("lineage %q: it may have been lost, as %s", name, diag.From(n.doubt).Message)
	}
	return journal.Corrupt("lineage %q: the name has been used, and the store has lost its summary or its tombstone", name)
}

// enrolment is what a transaction has added to the tables of names and of their blocks.
type enrolment struct {
	hashes []byte
	sum    int64
	blocks int
}

// enrol adds names in the open transaction. One that is there already does no harm.
func (s *Store) enrol(fresh []string) (e enrolment, err error) {
	n := &s.names
	e = enrolment{hashes: make([]byte, 0, len(fresh)*hashSize)}
	for _, name := range fresh {
		hash := hashOf(name)
		e.hashes = append(e.hashes, hash[:]...)
	}
	if e.sum, err = s.writer.insertNames(n.sum, e.hashes); err != nil || n.damaged {
		return e, err // blocks must follow from the table
	}
	e.blocks = len(n.set.unstored)
	return e, s.writer.insert(&s.writer.nameBlocks, e.blocks, func(args []any, i int) []any {
		return append(args, int64(n.set.stored+i), n.set.unstored[i])
	})
}

// enrolled follows an enrolment that has landed. Its names must not have left the tail yet.
func (n *names) enrolled(e enrolment) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if e.blocks > 0 {
		n.set.stored, n.set.unstored = n.set.stored+e.blocks, nil
	}
	n.set.add(e.hashes)
	n.sum = e.sum
}

// enrolling runs a transaction that ends with enrol.
func (s *Store) enrolling(fn func() (enrolment, error)) error {
	var e enrolment
	err := s.writer.transact(func() (err error) {
		e, err = fn()
		return err
	})
	if err != nil {
		s.tail.stale.Store(true) // only the file knows whether it landed
		return err
	}
	s.names.enrolled(e)
	return nil
}
