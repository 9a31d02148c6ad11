package engine

// Recursion over a large table spends its time waiting for memory, one lookup after another. So it
// takes lookups in batches, and first reads what each will need in a loop that the processor can
// overlap. No result depends on this.

const batchSize = 64

// batch is matches of one rule that are yet to be counted.
type batch struct {
	sink         *roundSink
	cells, ranks []uint64
	hashes       []uint32
	// read takes what is read ahead, so that the compiler does not drop the reading.
	read uint64
}

func (m *machine) postpone(s *roundSink, rank uint64) {
	b := &m.batch
	if b.sink != s || len(b.ranks) == batchSize {
		m.flush()
		b.sink = s
	}
	for _, register := range s.args {
		b.cells = append(b.cells, m.registers[register])
	}
	b.ranks = append(b.ranks, rank)
}

func (m *machine) flush() {
	b := &m.batch
	if len(b.ranks) == 0 {
		return
	}
	t, width := m.tables[b.sink.relation.id], len(b.sink.args)
	b.hashes = b.hashes[:0]
	for i := range b.ranks {
		b.hashes = append(b.hashes, hashCells(b.cells[i*width:][:width]))
	}
	b.warm(t, &t.slots)
	for i, rank := range b.ranks {
		b.sink.count(m, t, b.cells[i*width:][:width], rank)
	}
	b.cells, b.ranks = b.cells[:0], b.ranks[:0]
}

// lookAhead reads what a variant's first join will, for some rows of its trigger.
func (m *machine) lookAhead(v *variant, trigger *table, ids []uint32) {
	join, ok := v.chain.(*joinStep)
	if !ok || len(ids) < batchSize || len(join.key) == 0 {
		return
	}
	b, t := &m.batch, m.tables[join.relation.id]
	if t.end < 4*pageRows {
		return
	}
	b.hashes = b.hashes[:0]
	for _, id := range ids {
		v.unpack.load(m, trigger.row(id))
		b.hashes = append(b.hashes, hashCells(m.gather(join.key)))
	}
	if len(join.key) == len(t.types) {
		b.warm(t, &t.slots)
	} else {
		b.warm(t, &t.index(join.columns).heads)
	}
}

// warm reads the slot of each of the batch's hashes, and then the row that it leads to. It uses up the hashes.
func (b *batch) warm(t *table, s *slots) {
	if s.used == 0 {
		return
	}
	var read uint64
	for _, hash := range b.hashes {
		read += s.entries[s.home(hash)]
	}
	ids := b.hashes[:0]
	for _, hash := range b.hashes {
		if id, _ := s.seek(hash, s.home(hash)); id != none {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		read += t.row(id)[0]
	}
	b.read = read
}
