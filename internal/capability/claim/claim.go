// Package claim owns the claim check: a large output goes to a blob, and its receipt keeps only the
// way to it. It never sees a log.
package claim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const (
	// DefaultAbove is the largest output that a receipt holds itself, in bytes.
	DefaultAbove = 256 << 10
	maxDigest    = 4 << 10
	refPath      = "claim.ref"
)

// Options are what a program may set.
type Options struct {
	// Above is 0 for DefaultAbove, and negative to claim nothing.
	Above int
	// Digests has, by tool, what makes the JSON summary of an output.
	Digests map[string]func(output []byte) ([]byte, error)
}

// Check claims outputs and redeems them.
type Check struct {
	Options
	Blobs interface {
		blob.Store
		// PutFor is Put for a blob that may go when a lineage does.
		PutFor(ctx context.Context, lineage string, content io.Reader) (blob.Info, error)
	}
}

// In returns the blob that a receipt claims, if any.
func In(receipt []byte) (blob.Ref, bool) {
	text := gjson.GetBytes(receipt, refPath).Str
	if text == "" {
		return blob.Ref{}, false
	}
	ref, err := blob.ParseRef(text)
	return ref, err == nil
}

// claim is the member "claim" of a receipt. What a tool returns is under "output", so it is never taken for one.
type claim struct {
	Ref         string          `json:"ref"`
	Size        int64           `json:"size"`
	Digest      json.RawMessage `json:"digest,omitempty"`
	DigestError string          `json:"digest_error,omitempty"`
}

// Middleware claims outputs. It must be the outermost, so that all others see them whole.
func (c Check) Middleware(next effect.Handler) effect.Handler {
	above := c.Above
	if above < 0 {
		return next
	} else if above == 0 {
		above = DefaultAbove
	}
	return func(ctx context.Context, call effect.Call) effect.Result {
		result := next(ctx, call)
		// Mappers read the receipt itself, and a blob is neither encrypted nor masked.
		stays := call.Seam == effect.Ambient || call.Mapped || max(call.Class, result.Class) != classify.Public
		if stays || len(result.Receipt) <= above || result.Outcome != effect.Done || result.Code != "" {
			return result
		}
		output := effect.ReturnedOutput(result)
		if len(output) <= above {
			return result
		}
		// The tool has acted, so if the blob cannot be stored the output stays in the receipt.
		if info, err := c.Blobs.PutFor(ctx, call.Lineage, bytes.NewReader(output)); err == nil {
			made := claim{Ref: info.Ref.String(), Size: info.Size}
			if made.Digest, err = c.digest(call.Request.Tool, output); err != nil {
				made.DigestError = fmt.Sprintf("%.200s", err)
			}
			result.Receipt, _ = json.Marshal(map[string]claim{"claim": made}) // its digest is JSON
		}
		return result
	}
}

func (c Check) digest(tool string, output []byte) (digest []byte, err error) {
	summarise := c.Digests[tool]
	if summarise == nil {
		return nil, nil
	}
	defer func() {
		if p := recover(); p != nil {
			digest, err = nil, fmt.Errorf("the function panicked with a %T", p)
		}
	}()
	if digest, err = summarise(output); len(digest) > maxDigest {
		return nil, fmt.Errorf("the digest has %d bytes, and the limit is %d", len(digest), maxDigest)
	}
	return digest, err
}

// Redeeming returns a Callable's Output that also takes a receipt with a claim.
func (c Check) Redeeming(output func(receipt []byte) ([]byte, error)) func([]byte) ([]byte, error) {
	return func(receipt []byte) ([]byte, error) {
		if !bytes.Contains(receipt, []byte(`"claim"`)) { // which is far quicker than parsing
			return output(receipt)
		}
		ref := gjson.GetBytes(receipt, refPath)
		if !ref.Exists() {
			return output(receipt)
		}
		whole, err := c.read(ref.Str)
		if err != nil {
			// The class keeps a client from taking it for a call that should be sent afresh.
			return nil, diag.New("claim.unavailable", "the call succeeded, and its output cannot be read: %s", diag.From(err).Message).
				WithClass(diag.Conflict).WithHint("put the blob back with tarski blobs put")
		}
		return output(effect.Returned(whole).Receipt)
	}
}

func (c Check) read(text string) ([]byte, error) {
	ref, err := blob.ParseRef(text)
	if err != nil {
		return nil, err
	}
	content, _, err := c.Blobs.Open(context.Background(), ref)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
