package engine

import (
	"math/bits"
	"math/rand/v2"
)

// none is the id of no row and no text.
const none = ^uint32(0)

// The seed keeps outside data from being chosen to collide. No result depends on it.
var cellSeed = rand.Uint64()

func mix(h, cell uint64) uint64 {
	high, low := bits.Mul64(h^cell, 0x9E3779B97F4A7C15)
	return high ^ low
}

func finish(h uint64) uint32 { return uint32(h * 0xD6E8FEB86659FD93 >> 32) }

func hashCells(cells []uint64) uint32 {
	h := cellSeed
	for _, c := range cells {
		h = mix(h, c)
	}
	return finish(h)
}

// slots is a hash set of ids, with linear probing. What an id stands for is the caller's to compare.
// An entry is a hash above id+1, so that growing and removing never look at the keys.
type slots struct {
	entries []uint64
	used    uint32
	shift   uint8
}

// home is where the search for a hash starts.
func (s *slots) home(hash uint32) uint32 { return hash >> (s.shift & 31) }

// seek returns the first id with this hash at or after a place, and where it is; or none.
func (s *slots) seek(hash, from uint32) (id, at uint32) {
	if s.used == 0 {
		return none, 0
	}
	mask := uint32(len(s.entries) - 1)
	for at = from & mask; ; at = (at + 1) & mask {
		if e := s.entries[at]; e == 0 || uint32(e>>32) == hash {
			return uint32(e) - 1, at
		}
	}
}

// place returns where an id is, which must be there.
func (s *slots) place(hash, id uint32) uint32 {
	found, at := s.seek(hash, s.home(hash))
	for found != id {
		found, at = s.seek(hash, at+1)
	}
	return at
}

func (s *slots) set(at, hash, id uint32) { s.entries[at] = uint64(hash)<<32 | uint64(id+1) }

func (s *slots) add(hash, id uint32) {
	if s.used++; int(s.used)*4 > len(s.entries)*3 {
		s.reserve(int(s.used))
	}
	s.set(s.vacancy(hash), hash, id)
}

func (s *slots) vacancy(hash uint32) uint32 {
	at := s.home(hash)
	for s.entries[at] != 0 {
		at = (at + 1) & uint32(len(s.entries)-1)
	}
	return at
}

// reserve makes room for so many ids in all.
func (s *slots) reserve(ids int) {
	if ids*4 <= len(s.entries)*3 {
		return
	}
	old := s.entries
	s.entries = make([]uint64, max(16, 1<<bits.Len(uint(ids*4/3))))
	s.shift = uint8(32 - bits.TrailingZeros(uint(len(s.entries))))
	for _, e := range old {
		if e != 0 {
			s.entries[s.vacancy(uint32(e>>32))] = e
		}
	}
}

// remove closes the gap by moving later entries back, so that churn leaves no tombstones.
func (s *slots) remove(hash, id uint32) {
	mask := uint32(len(s.entries) - 1)
	gap := s.place(hash, id)
	for at := (gap + 1) & mask; s.entries[at] != 0; at = (at + 1) & mask {
		if e := s.entries[at]; (at-s.home(uint32(e>>32)))&mask >= (at-gap)&mask {
			s.entries[gap], gap = e, at
		}
	}
	s.entries[gap] = 0
	s.used--
}
