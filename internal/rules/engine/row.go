package engine

// flags say when a row is a fact. A step reads a table through a view: the flags that a row must have.
type flags uint8

const (
	// before is for a fact as of the last Settle, and after for one as of this.
	before flags = 1 << iota
	after
	// aged is for a fact of a recursive relation that is not among those that this round follows up.
	aged
	// stored tells a row from a free place.
	stored
	// listed is for a row that is in its table's list of changes.
	listed

	throughout = before | after
)

// row is a window on a table's memory: two words of bookkeeping, then one cell for each column.
// Adding to the table may move it.
type row []uint64

const header = 2

func (r row) cells() []uint64 { return r[header:] }

func (r row) flags() flags { return flags(r[0]) }

func (r row) has(f flags) bool { return flags(r[0])&f == f }

func (r row) mark(f flags) { r[0] |= uint64(f) }

func (r row) unmark(f flags) { r[0] &^= uint64(f) }

// rank is the round in which a row of a recursive relation became a fact. For an input it is its origin.
func (r row) rank() uint64 { return r[0] >> 8 }

func (r row) setRank(rank uint64) { r[0] = rank<<8 | r[0]&0xFF }

// count is how many matches derive the row.
func (r row) count() uint32 { return uint32(r[1]) }

func (r row) setCount(n uint32) { r[1] = r[1]>>32<<32 | uint64(n) }

// support is how many of those matches use only rows of a lower rank.
func (r row) support() uint32 { return uint32(r[1] >> 32) }

func (r row) setSupport(n uint32) { r[1] = uint64(n)<<32 | uint64(uint32(r[1])) }

// position is where the row is in a heap. No row has both a position and support.
func (r row) position() uint32 { return r.support() }

func (r row) setPosition(at uint32) { r.setSupport(at) }

func (r row) equals(cells []uint64) bool {
	r = r[header:][:len(cells)]
	for i, c := range cells {
		if r[i] != c {
			return false
		}
	}
	return true
}

// agrees reports whether the row has the key's cells at these columns.
func (r row) agrees(columns []int, key []uint64) bool {
	for i, c := range columns {
		if r[header+c] != key[i] {
			return false
		}
	}
	return true
}
