package cli_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/app/apptest"
)

// blobApp is the folder of an empty app.
type blobApp string

func newBlobApp(t *testing.T) blobApp {
	return blobApp(apptest.Folder(t, map[string]string{"tarski.toml": ""}))
}

func (a blobApp) process(args ...string) cli.Process {
	return cli.Process{Args: append(args, "--app", string(a)), Getenv: noEnvironment}
}

// blobs runs a command that must end with the status, and say what is wanted on standard error.
func (a blobApp) blobs(t *testing.T, in io.Reader, status int, want string, args ...string) []byte {
	t.Helper()
	p := a.process(append([]string{"blobs"}, args...)...)
	p.Stdin = in
	stdout, stderr := runTo(t, status, p)
	wantText(t, stderr, want)
	return []byte(stdout)
}

func (a blobApp) withAndWithoutAServer(t *testing.T, test func(t *testing.T)) {
	t.Run("in process", test)
	stop := serving(t, a.process())
	defer stop()
	t.Run("served", test)
}

func blobOf(size int) (content []byte, ref string) {
	content = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	copy(content, "\xef\xbb\xbf\r\n") // what a reader of text would change
	return content, fmt.Sprintf("sha256:%x", sha256.Sum256(content))
}

func TestBlobsGoInAndOutUnchanged(t *testing.T) {
	a := newBlobApp(t)
	a.withAndWithoutAServer(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "copy")
		for _, size := range []int{0, 5, 256 << 10, 1<<20 + 1} {
			content, ref := blobOf(size)
			printed := a.blobs(t, bytes.NewReader(content), 0, "", "put", "-")
			a.blobs(t, nil, 0, "", "get", ref, "-o", file)
			again := a.blobs(t, nil, 0, "", "put", file, "--json")
			if string(printed) != ref+"\n" || string(again) != fmt.Sprintf("{\"ref\":%q,\"size\":%d}\n", ref, size) {
				t.Errorf("%d bytes: got %s and %s", size, printed, again)
			}
			if !bytes.Equal(a.blobs(t, nil, 0, "", "get", ref), content) {
				t.Errorf("%d bytes: the content differs", size)
			}
		}
		half, ref := blobOf(600_000)
		a.blobs(t, io.MultiReader(bytes.NewReader(half), iotest.ErrReader(io.ErrUnexpectedEOF)), 2, "file.unreadable", "put", "-")
		a.blobs(t, nil, 2, "blob.missing", "get", ref)
		a.blobs(t, nil, 2, "blob.ref.invalid", "get", "sha256:12")
		a.blobs(t, nil, 2, "file.unreadable", "put", t.TempDir())
	})
}

func TestADownloadThatMeetsDamageFailsAndLeavesNoFile(t *testing.T) {
	a := newBlobApp(t)
	content, ref := blobOf(1 << 20)
	a.blobs(t, bytes.NewReader(content), 0, "", "put", "-")
	db, err := sql.Open("sqlite", filepath.Join(string(a), ".tarski", "store.db"))
	if err == nil {
		_, err = db.Exec("UPDATE chunks SET data = x'00' WHERE rowid = 200")
		db.Close()
	}
	must(t, err)
	a.withAndWithoutAServer(t, func(t *testing.T) {
		if got := a.blobs(t, nil, 1, "store.corrupt", "get", ref); len(got) == 0 || !bytes.HasPrefix(content, got) {
			t.Errorf("the %d bytes before the damage are not the blob's start", len(got))
		}
		dir := t.TempDir()
		a.blobs(t, nil, 1, "store.corrupt", "get", ref, "-o", filepath.Join(dir, "copy"))
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}
