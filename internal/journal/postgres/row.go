package postgres

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// The checksums here are those that the third migration has the database compute.

const sumSize = 8

const (
	selectSummaries  = "SELECT name, head, hash, wake, time, open, flags, program, shard, sum FROM "
	selectTombstones = "SELECT name, time, actor, sum FROM tarski.tombstones"
	selectEntries    = "SELECT key, value, sum FROM tarski.entries"
)

// stored is the columns of a summary.
type stored struct {
	name, hash, program    []byte
	head, wake, time, open int64
	flags, shard           int16
}

func storedOf(s journal.Summary) stored {
	return stored{
		name: []byte(s.Name), hash: s.Tip.Hash[:], program: []byte(s.Status.Program),
		head: int64(s.Tip.Head), wake: s.Status.Wake, time: s.Status.Time, open: int64(s.Status.Open),
		flags: int16(s.Status.Flags()), shard: int16(journal.ShardOf(s.Name)),
	}
}

func (r *stored) checksum() []byte {
	b := make([]byte, 0, 256)
	for _, n := range [...]int64{r.head, r.wake, r.time, r.open} {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	b = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(b, uint16(r.flags)), uint16(r.shard))
	b = append(append(b, r.name...), 0)
	sum := sha256.Sum256(append(append(b, r.hash...), r.program...))
	return sum[:sumSize]
}

// row is a summary as it was read, which is not to be believed if it has a fault.
type row struct {
	journal.Summary
	fault error
}

// outrun is the head with which tarski.look_up says that a name has frames that no summary accounts for.
const outrun = -1

func scanRow(from pgx.CollectableRow) (r row, err error) {
	var c stored
	var sum []byte
	if err := from.Scan(&c.name, &c.head, &c.hash, &c.wake, &c.time, &c.open, &c.flags, &c.program, &c.shard, &sum); err != nil {
		return r, err
	}
	r.Name, r.Tip.Head = string(c.name), uint64(c.head)
	copy(r.Tip.Hash[:], c.hash)
	r.Status = journal.Status{Wake: c.wake, Time: c.time, Open: int(c.open), Program: string(c.program)}
	r.Status.SetFlags(int64(c.flags))
	if c.head == outrun {
		r.fault = journal.Corrupt("lineage %q: its summary is missing, or ends before its log does", r.Name)
	} else if !bytes.Equal(sum, c.checksum()) {
		r.fault = journal.Corrupt("lineage %q: its summary fails its checksum", r.Name)
	}
	return r, nil
}

func scanSummary(from pgx.CollectableRow) (journal.Summary, error) {
	r, err := scanRow(from)
	if err == nil {
		err = r.fault
	}
	return r.Summary, err
}

func scanTombstone(from pgx.CollectableRow) (journal.Tombstone, error) {
	var c stored
	var sum []byte
	err := from.Scan(&c.name, &c.time, &c.program, &sum)
	if err == nil && !bytes.Equal(sum, c.checksum()) {
		err = journal.Corrupt("the tombstone of %q fails its checksum", c.name)
	}
	return journal.Tombstone{Lineage: string(c.name), Time: c.time, Actor: string(c.program)}, err
}

func scanEntry(from pgx.CollectableRow) (e journal.Entry, err error) {
	var key, sum []byte
	if err := from.Scan(&key, &e.Value, &sum); err != nil {
		return e, err
	}
	e.Key = string(key)
	h := sha256.New()
	h.Write(append(key, 0))
	h.Write(e.Value)
	if !bytes.Equal(sum, h.Sum(nil)[:sumSize]) {
		return e, journal.Corrupt("the value of %q fails its checksum", e.Key)
	}
	return e, nil
}
