package httpfetch_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// drain is a blob store that reads all that it is given, and then fails with err.
type drain struct {
	blob.Store
	err error
}

func (d drain) Put(_ context.Context, content io.Reader) (blob.Info, error) {
	if _, err := io.Copy(io.Discard, content); err != nil {
		return blob.Info{}, err
	}
	return blob.Info{}, d.err
}

const toBlob = "response = \"blob\"\n" + post

func TestADownloadThatStallsTimesOut(t *testing.T) {
	p := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(make([]byte, 1<<20))
		<-r.Context().Done()
	})
	expect(t, newApp(t, local(p.URL)+`timeout = "200ms"`, toBlob, httpfetch.Env{Blobs: drain{}}).send("x"), effect.Unknown, "http.timeout")
}

func TestABodyThatIsNotStoredLeavesNoReceipt(t *testing.T) {
	for code, outcome := range map[string]effect.Outcome{"store.full": effect.Unknown, blob.CodeTooLarge: effect.Done} {
		got := newApp(t, local(serve(t, ok).URL), toBlob, httpfetch.Env{Blobs: drain{err: diag.New(code, "no room")}}).send("x")
		if expect(t, got, outcome, code); got.Receipt != nil {
			t.Errorf("%s: got the receipt %s", code, got.Receipt)
		}
	}
}
