package journal

import (
	"math"
	"strings"
	"unicode/utf8"
)

// The limits of every Store, chosen so that what one backend holds fits all others.
const (
	// MaxName is the longest lineage name or key, in bytes.
	MaxName = 1024
	// MaxData is the largest frame or value, in bytes.
	MaxData = 512 << 20
	// MaxChunk is the largest chunk, in bytes.
	MaxChunk = 1 << 20
)

// CheckWrites refuses a batch that no Store may take. Stores call it before they write anything.
func CheckWrites(writes []Write) error {
	seen := make(map[string]struct{}, len(writes))
	for i := range writes {
		w := &writes[i]
		if err := CheckEntry(w.Lineage, w.Frame.Data); err != nil {
			return err
		}
		if err := CheckChunks(w.Chunks); err != nil {
			return err
		}
		if w.Frame.First != w.Prev.Head+1 || w.Frame.Last <= w.Prev.Head || w.Frame.Last > math.MaxInt64 {
			return invalid("lineage %q: heads %d to %d do not follow head %d", w.Lineage, w.Frame.First, w.Frame.Last, w.Prev.Head)
		}
		if seen[w.Lineage] = struct{}{}; len(seen) <= i {
			return invalid("lineage %q is written twice in one transaction", w.Lineage)
		}
	}
	return nil
}

// CheckEntry refuses a lineage name or key, or the data under it, that no Store may take.
func CheckEntry(name string, data []byte) error {
	switch {
	case name == "" || len(name) > MaxName || !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return invalid("%.80q is not a name: 1 to %d bytes of UTF-8 without NUL", name, MaxName)
	case len(data) > MaxData:
		return invalid("%q: %d bytes in one write, and the limit is %d", name, len(data), MaxData)
	}
	return nil
}

// CheckChunks refuses chunks, or entries beside them, that no Store may take.
func CheckChunks(chunks []Chunk, entries ...Entry) error {
	for _, e := range entries {
		if err := CheckEntry(e.Key, e.Value); err != nil {
			return err
		}
	}
	for _, c := range chunks {
		if len(c.Data) == 0 || len(c.Data) > MaxChunk {
			return invalid("the chunk %x has %d bytes, and must have 1 to %d", c.ID, len(c.Data), MaxChunk)
		}
	}
	return nil
}
