// Package blob owns the blob.put and blob.get capabilities, and the narrow Store through which
// any tool keeps large bytes. It knows nothing of how they are stored, and never sees a log.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

// MaxSize is the largest blob, in bytes.
const MaxSize int64 = 16 << 30

// The codes of a blob that cannot be had.
const (
	CodeInvalid  = "blob.ref.invalid"
	CodeMissing  = "blob.missing"
	CodeTooLarge = "blob.too_large"
)

// TooLarge returns the error for content of more than MaxSize bytes.
func TooLarge() *diag.Error {
	return diag.New(CodeTooLarge, "a blob has at most %d GiB", MaxSize>>30).WithClass(diag.TooLarge)
}

// Store keeps blobs. It is safe for concurrent use, and its memory does not grow with their size.
type Store interface {
	// Put reads content to its end and returns once all of it is durable. If content fails, Put
	// returns that error and makes no blob.
	Put(ctx context.Context, content io.Reader) (Info, error)

	// Open returns a blob's content and size. Every byte is verified before it is handed out, and
	// only a whole blob ends in io.EOF. The reader needs no closing, and fails once ctx is done.
	Open(ctx context.Context, ref Ref) (content io.Reader, size int64, err error)
}

// Ref is the SHA-256 of a blob's content.
type Ref [sha256.Size]byte

const refPrefix = "sha256:"

// ParseRef reads a ref in either letter case, with any space around it.
func ParseRef(text string) (Ref, error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), refPrefix)
	sum, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(sum) != sha256.Size {
		return Ref{}, diag.New(CodeInvalid, "%.100q is not a blob's ref", text).WithHint("a ref is sha256: and 64 hexadecimal digits")
	}
	return Ref(sum), nil
}

func (r Ref) String() string { return refPrefix + hex.EncodeToString(r[:]) }

// Info describes a blob.
type Info struct {
	Ref  Ref
	Size int64
}

// AppendMember appends the member "blob" of a receipt.
func (i Info) AppendMember(b []byte) []byte {
	b = append(append(b, `"blob":{"ref":"`...), i.Ref.String()...)
	return append(strconv.AppendInt(append(b, `","size":`...), i.Size, 10), '}')
}
