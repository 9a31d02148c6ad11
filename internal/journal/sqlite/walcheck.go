package sqlite

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tarski/tarski/internal/journal"
)

// The layouts are those of https://www.sqlite.org/fileformat.html#the_write_ahead_log and https://www.sqlite.org/walformat.html.
const (
	walMagic       = 0x377f0682 // plus 1 if checksums read words as big-endian
	walHeaderSize  = 32
	walFrameHeader = 24
	shmHeaderSize  = 48
)

// checkWAL refuses a WAL that has lost commits. SQLite takes its first bad frame for a write that a
// crash cut short, and drops the rest without a word: attempts that were made would be made again.
func checkWAL(file string) error {
	wal, err := scanWAL(file + "-wal")
	if err != nil {
		return err
	}
	shm, err := readSHM(file + "-shm")
	if err != nil {
		return err
	}
	switch {
	case wal.salt == nil && shm.frames > shm.copied:
		return journal.Corrupt("its latest commits were in %s-wal, which is missing or empty", file).
			WithHint("put that file back; if this is another copy of the store, delete %s-shm", file)
	case bytes.Equal(wal.salt, shm.salt) && wal.frames < shm.frames && wal.salt != nil:
		return journal.Corrupt("%s-wal is truncated or damaged: %d of its %d pages can be read", file, wal.frames, shm.frames)
	}
	return nil
}

// walState is what a WAL holds, or what its index says that it held.
type walState struct {
	// salt tells this use of the file from earlier ones. It is nil if there is no header.
	salt []byte
	// frames counts those that are intact from the start, and copied those that the store's file has too.
	frames, copied uint32
}

// scanWAL fails if a commit was followed by another write, and so had been synced, and cannot be reached.
func scanWAL(path string) (state walState, err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	} else if err != nil {
		return state, err
	}
	defer f.Close()
	r := bufio.NewReaderSize(f, 1<<18)
	header := make([]byte, walHeaderSize)
	// The header is synced before any frame is written, so with none after it, it may be torn.
	if _, err := r.Peek(walHeaderSize + 1); err != nil {
		return state, unlessEnd(err)
	}
	if _, err := io.ReadFull(r, header); err != nil {
		return state, err
	}
	magic, order := binary.BigEndian.Uint32(header), binary.ByteOrder(binary.LittleEndian)
	if magic&1 == 1 {
		order = binary.BigEndian
	}
	sum := storedSum(binary.BigEndian, header[24:])
	size := binary.BigEndian.Uint32(header[8:])
	if magic&^1 != walMagic || size > 1<<16 || sum != (walSum{}).add(order, header[:24]) {
		return state, journal.Corrupt("the header of %s is damaged", path)
	}
	state.salt = header[16:24]
	frame := make([]byte, walFrameHeader+size)
	for n, afterCommit := uint32(0), false; ; n++ {
		if _, err := io.ReadFull(r, frame); err != nil {
			return state, unlessEnd(err)
		}
		// Each checksum goes on from the one before, so a frame can be checked though an earlier one is bad.
		stored, current := storedSum(binary.BigEndian, frame[16:]), bytes.Equal(frame[8:16], state.salt)
		if current && stored == sum.add(order, frame[:8]).add(order, frame[walFrameHeader:]) {
			if n == state.frames {
				state.frames++
			} else if afterCommit {
				return state, journal.Corrupt("page %d of %s is damaged, and there are commits after it", state.frames+1, path)
			}
		}
		sum, afterCommit = stored, current && binary.BigEndian.Uint32(frame[4:]) != 0
	}
}

// readSHM returns what the WAL's index last said, or nothing if it is not intact. The index is written
// after each commit's sync and is never synced itself, so it may say too little but not too much.
func readSHM(path string) (state walState, err error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	} else if err != nil {
		return state, err
	}
	defer f.Close()
	header, order := make([]byte, 2*shmHeaderSize+4), binary.NativeEndian
	if _, err := io.ReadFull(f, header); err != nil {
		return state, unlessEnd(err)
	}
	if storedSum(order, header[40:]) != (walSum{}).add(order, header[:40]) {
		return state, nil
	}
	return walState{salt: header[32:40], frames: order.Uint32(header[16:]), copied: order.Uint32(header[2*shmHeaderSize:])}, nil
}

func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// walSum is SQLite's running checksum.
type walSum [2]uint32

func storedSum(order binary.ByteOrder, b []byte) walSum {
	return walSum{order.Uint32(b), order.Uint32(b[4:])}
}

func (s walSum) add(order binary.ByteOrder, b []byte) walSum {
	for ; len(b) >= 8; b = b[8:] {
		s[0] += order.Uint32(b) + s[1]
		s[1] += order.Uint32(b[4:]) + s[0]
	}
	return s
}
