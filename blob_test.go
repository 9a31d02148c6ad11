package tarski_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/tarskitest"
)

func TestABlobPastTheLimitOfAToolStreamsInAndOut(t *testing.T) {
	rt, err := tarski.Open(t.Context(), tarski.Config{Store: filepath.Join(t.TempDir(), "store.db")})
	must(t, err)
	defer rt.Close()
	const size = 11 << 20
	in, out := sha256.New(), sha256.New()
	name, err := rt.StoreBlob(t.Context(), io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), in))
	if want := fmt.Sprintf("sha256:%x", in.Sum(nil)); err != nil || name.Ref != want {
		t.Fatalf("got %v and %v, want %s", name, err, want)
	}
	content, told, err := rt.OpenBlob(t.Context(), name)
	if err == nil {
		_, err = io.Copy(out, content)
	}
	if err != nil || told != size || !bytes.Equal(in.Sum(nil), out.Sum(nil)) {
		t.Fatalf("%d other bytes came out, and %v", told, err)
	}
	must(t, rt.Close())
	if _, err := rt.StoreBlob(t.Context(), strings.NewReader("late")); err == nil {
		t.Error("a closed runtime took a blob")
	}
}

func TestStreamsAndToolsShareBlobs(t *testing.T) {
	rt, ctx := tarskitest.Open(t, tarski.Config{}), t.Context()
	name, err := rt.StoreBlob(ctx, strings.NewReader("report"))
	if got, getErr := tarski.GetBlob.InvokeTransient(ctx, rt.Runtime, name); string(got) != "report" {
		t.Errorf("got %q, %v and %v", got, err, getErr)
	}
	broken := errors.New("the pipe broke")
	if _, err := rt.StoreBlob(ctx, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("a reader that fails gives %v", err)
	}
	for ref, code := range map[string]string{fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("half"))): "blob.missing", "report.pdf": "blob.ref.invalid"} {
		if _, _, err := rt.OpenBlob(ctx, tarski.BlobName{Ref: ref}); tarski.ErrorCode(err) != code {
			t.Errorf("%s gives %v, want %s", ref, err, code)
		}
	}
}
