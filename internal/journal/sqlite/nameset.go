package sqlite

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

const (
	hashSize   = 8
	printSize  = 2
	bucketBits = 12
	// blockLength is how many hashes a block has.
	blockLength = 64
)

// nameHash stands for a name. It is cryptographic so that nobody can choose a name that keeps another from being used.
type nameHash [hashSize]byte

func hashOf(name string) nameHash {
	var short [128]byte
	sum := sha256.Sum256(append(short[:0], name...))
	return nameHash(sum[:])
}

// nameSet is a set of hashes that keeps only two bytes of most, their prints, in memory. The rest is
// in blocks in the file, of which a search reads those that have the print: for a hash that is not
// there, one in 270 searches for each million that are. The order of adding decides the blocks.
type nameSet struct {
	buckets [1 << bucketBits]bucket
	// sums has the CRC-32C of each block, by id.
	sums []uint32
	// The blocks with ids below stored are in the file, and those from there on in unstored.
	stored   int
	unstored [][]byte
}

// bucket has the hashes that start with the same bits.
type bucket struct {
	// open has those that do not fill a block yet, and prints those of the blocks, in order.
	open, prints []byte
	blocks       []uint32
}

func (s *nameSet) bucket(hash []byte) *bucket {
	return &s.buckets[binary.BigEndian.Uint16(hash)>>(16-bucketBits)]
}

// add takes any number of hashes, end to end.
func (s *nameSet) add(hashes []byte) {
	for ; len(hashes) >= hashSize; hashes = hashes[hashSize:] {
		b := s.bucket(hashes)
		if b.open = append(b.open, hashes[:hashSize]...); len(b.open) == blockLength*hashSize {
			s.seal(b)
		}
	}
}

func (s *nameSet) seal(b *bucket) {
	for hash := range slices.Chunk(b.open, hashSize) {
		b.prints = append(b.prints, hash[hashSize-printSize:]...)
	}
	id := len(s.sums)
	b.blocks, s.sums = append(b.blocks, uint32(id)), append(s.sums, crc32.Checksum(b.open, castagnoli))
	if id >= s.stored {
		s.unstored = append(s.unstored, slices.Clone(b.open))
	}
	b.open = b.open[:0]
}

// block is one in the file, with the sum that it must have.
type block struct {
	id  int
	sum uint32
}

// search reports whether memory has a hash, and if not, which blocks in the file may.
func (s *nameSet) search(hash nameHash) (found bool, maybe []block) {
	b := s.bucket(hash[:])
	if position(b.open, hash[:]) >= 0 {
		return true, nil
	}
	for next := 0; ; next++ {
		at := position(b.prints[next*blockLength*printSize:], hash[hashSize-printSize:])
		if at < 0 {
			return false, maybe
		}
		next += at / blockLength
		if id := int(b.blocks[next]); id < s.stored {
			maybe = append(maybe, block{id, s.sums[id]})
		} else if position(s.unstored[id-s.stored], hash[:]) >= 0 {
			return true, nil
		}
	}
}

// position returns the place of an item among others of its length that lie end to end, or -1.
func position(items, item []byte) int {
	for from := 0; ; from++ {
		at := bytes.Index(items[from:], item)
		if at < 0 {
			return -1
		}
		if from += at; from%len(item) == 0 {
			return from / len(item)
		}
	}
}
