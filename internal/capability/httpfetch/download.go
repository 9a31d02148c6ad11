package httpfetch

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/egress"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// isBlob reports whether the body goes into a blob. That of any other status explains a failure,
// and stays in the receipt.
func (a *answer) isBlob(req *request) bool { return req.toBlob && a.status/100 == 2 }

// download makes the body durable as a blob, with no echo of the credential.
func (a *answer) download(ctx context.Context, blobs blob.Store, body io.Reader) {
	scrubbed := a.secret.ScrubStream(body)
	info, err := blobs.Put(ctx, scrubbed)
	if err == nil {
		a.stored, a.redacted = &info, scrubbed.Redacted()
		return
	}
	var broken bool
	if a.failed, broken = errors.AsType[*egress.Failure](err); broken {
		return
	}
	// The provider has acted and its answer is lost, so only what is safe to repeat goes again.
	problem := diag.From(err)
	a.failed = &egress.Failure{Outcome: effect.Unknown, Code: problem.Code, Detail: "the body could not be stored: " + problem.Message}
	if problem.Code == blob.CodeTooLarge {
		a.failed.Outcome = effect.Done
	}
}

func (a *answer) appendBlob(b []byte) []byte {
	return strconv.AppendBool(append(a.stored.AppendMember(b), `,"redacted":`...), a.redacted)
}
