package lineage

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// codec writes a snapshot or reads one. Each function takes a pointer and goes either way, so one
// list of fields serves both, and the two cannot disagree.
type codec struct {
	// b is what has been written, or what is left to read.
	b       []byte
	reading bool
	// sorted has equal states written as equal bytes, which takes longer.
	sorted bool
	// bad is true once reading has failed. All that is read after that is zero.
	bad   bool
	terms []record.Shared
}

func (c *codec) fail() { c.b, c.bad = nil, true }

func number[T ~int | ~int64 | ~uint64 | ~uint8](c *codec, n *T) {
	if !c.reading {
		c.b = binary.AppendUvarint(roomFor(c.b, binary.MaxVarintLen64), uint64(*n))
		return
	}
	read, size := binary.Uvarint(c.b)
	if size <= 0 {
		c.fail()
		return
	}
	*n, c.b = T(read), c.b[size:]
}

// count carries the number of things that follow, each of at least a byte.
func (c *codec) count(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.b)) {
		c.fail()
		return 0
	}
	return n
}

// given carries whether something follows.
func (c *codec) given(is bool) bool {
	var n uint8
	if is {
		n = 1
	}
	number(c, &n)
	return n == 1
}

func (c *codec) flag(b *bool) { *b = c.given(*b) }

// window carries bytes. Those that it reads are part of the snapshot, and must not be kept.
func (c *codec) window(b []byte) []byte {
	n := c.count(len(b))
	if c.reading {
		b, c.b = c.b[:n], c.b[n:]
	} else {
		c.b = append(roomFor(c.b, n), b...)
	}
	return b
}

func (c *codec) bytes(b *[]byte) {
	if !c.given(*b != nil) {
		return
	}
	if read := c.window(*b); c.reading {
		*b = append([]byte{}, read...)
	}
}

func (c *codec) text(s *string) {
	if c.reading {
		*s = string(c.window(nil))
	} else {
		c.count(len(*s))
		c.b = append(c.b, *s...)
	}
}

func (c *codec) row(r *value.Row) {
	if !c.reading {
		c.window(r.AppendKey(make([]byte, 0, 256)))
	} else if r.UnmarshalBinary(c.window(nil)) != nil {
		c.fail()
	}
}

// whole carries a part of a record in the log's own encoding, and so with any field that it gains.
func whole[T any](c *codec, part *T) {
	if !c.reading {
		c.window(record.EncodePart(part))
	} else if record.DecodePart(c.window(nil), part) != nil {
		c.fail()
	}
}

// stored is whole, for a part that may be nil.
func stored[T any](c *codec, part **T) { optional(c, part, func(part *T) { whole(c, part) }) }

// shared carries terms: whole at their first use, and later by number.
func (c *codec) shared(terms *record.Shared) {
	i := slices.Index(c.terms, *terms) + 1
	if number(c, &i); i == 0 {
		whole(c, terms)
		c.terms = append(c.terms, *terms)
	} else if i < 0 || i > len(c.terms) {
		c.fail()
	} else if c.reading {
		*terms = c.terms[i-1]
	}
}

// optional carries what a pointer leads to, unless it is nil.
func optional[T any](c *codec, p **T, fields func(*T)) {
	if c.given(*p != nil) {
		if c.reading {
			*p = new(T)
		}
		fields(*p)
	}
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	if n := c.count(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}

func table[V any](c *codec, m *map[string]V, each func(*V)) {
	n := c.count(len(*m))
	if n == 0 {
		return
	}
	var v, zero V
	if c.reading {
		*m = make(map[string]V, n)
		for range n {
			var key string
			c.text(&key)
			each(&v)
			(*m)[key], v = v, zero
		}
		return
	}
	keys := maps.Keys(*m)
	if c.sorted {
		keys = slices.Values(slices.Sorted(keys))
	}
	for key := range keys {
		c.text(&key)
		v = (*m)[key]
		each(&v)
	}
}
