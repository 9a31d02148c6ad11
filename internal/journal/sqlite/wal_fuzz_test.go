package sqlite

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski/internal/diag"
)

func FuzzStatus(f *testing.F) {
	f.Add([]byte("\x02\x04\x06\x08program"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if s, ok := decodeStatus(stored); ok {
			if again, ok := decodeStatus(appendStatus(nil, s)); !ok || again != s {
				t.Fatalf("%+v became %+v", s, again)
			}
		}
	})
}

// The check passes or reports corruption, and counts no more pages than the file has.
func FuzzWAL(f *testing.F) {
	f.Add(uint32(8), []byte("\x00\x00\x00\x01\x00\x00\x00\x01saltsalt checked one page"), make([]byte, 100))
	file := filepath.Join(f.TempDir(), "store.db")
	f.Fuzz(func(t *testing.T, pageSize uint32, frames, shm []byte) {
		// The header's sum is made here, since the fuzzer would never guess it.
		big := binary.BigEndian
		wal := append(big.AppendUint32(big.AppendUint64(nil, walMagic<<32), pageSize), "\x00\x00\x00\x00saltsalt"...)
		sum := walSum{}.add(binary.LittleEndian, wal)
		wal = append(big.AppendUint32(big.AppendUint32(wal, sum[0]), sum[1]), frames...)
		for suffix, content := range map[string][]byte{"-wal": wal, "-shm": shm} {
			if err := os.WriteFile(file+suffix, content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := checkWAL(file); err != nil && diag.Code(err) != "store.corrupt" {
			t.Fatal(err)
		}
		if state, _ := scanWAL(file + "-wal"); int(state.frames)*(walFrameHeader+int(pageSize)) > len(frames) {
			t.Fatalf("%d pages in %d bytes", state.frames, len(frames))
		}
	})
}
